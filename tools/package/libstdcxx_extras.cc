// What GCC 14's code needs of libstdc++ that GCC 12's lacks.
#include <cxxabi.h>

#include <exception>
#include <string>

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming): the ABI's name
extern "C" [[noreturn]] void __cxa_call_terminate(void* exception) noexcept {
  if (exception != nullptr) abi::__cxa_begin_catch(exception);
  std::terminate();
}

// NOLINTNEXTLINE(bugprone-std-namespace-modification)
template void std::string::_M_replace_cold(char*, std::size_t, const char*, std::size_t, std::size_t);
