#include "kernels/gpu/loader.h"

#include <dlfcn.h>
#include <link.h>

#include <cstdlib>
#include <filesystem>
#include <string>

#include "graph/base/check.h"
#include "kernels/gpu/guarded_device.h"
#include "kernels/gpu/interface_digest.h"

namespace flatrun::kernels::gpu {
namespace {

constexpr const char* kLibraryName = "libflatrun_cuda.so";

std::filesystem::path own_file() {
  Dl_info info;
  link_map* module = nullptr;
  dladdr1(kLibraryName, &info, reinterpret_cast<void**>(&module), RTLD_DL_LINKMAP);
  const bool is_library = module != nullptr && module->l_name[0] != '\0';
  std::error_code unknown;
  return std::filesystem::canonical(is_library ? module->l_name : "/proc/self/exe", unknown);
}

std::string library_path() {
  if (const char* chosen = std::getenv("FLATRUN_CUDA_LIBRARY"); chosen != nullptr && *chosen != '\0') return chosen;
  const std::filesystem::path neighbour = own_file().replace_filename(kLibraryName);
  std::error_code unreadable;
  return std::filesystem::exists(neighbour, unreadable) ? neighbour.string() : kLibraryName;
}

template <class Function>
Function* find_symbol(void* library, const char* name) {
  return reinterpret_cast<Function*>(dlsym(library, name));
}

}  // namespace

std::unique_ptr<Device> open_cuda_device(int ordinal) {
  const std::string path = library_path();
  // Never closed: memory that it handed out is freed by its code, perhaps after the last device has gone.
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) fail(ErrorKind::kDevice, "cannot load the CUDA back end: {}", std::string(dlerror()));
  const auto interface = find_symbol<decltype(flatrun_device_interface)>(library, "flatrun_device_interface");
  const auto open = find_symbol<decltype(flatrun_open_device)>(library, "flatrun_open_device");
  if (interface == nullptr || open == nullptr || std::string_view(interface()) != FLATRUN_GPU_INTERFACE) {
    fail(ErrorKind::kDevice, "{} is not the CUDA back end of this build of flatrun", path);
  }
  return open_guarded([&] { return open(ordinal); });
}

}  // namespace flatrun::kernels::gpu
