#include "kernels/cuda/scopes.h"

#include <mutex>

#include "graph/base/check.h"
#include "kernels/cuda/status.h"

namespace flatrun::kernels::cuda {
namespace {

// Through the runtime, so that this library loads where there is no driver, and can say so.
template <class Function>
Function* driver_function(const char* name) {
  constexpr unsigned kVersion = 12000;
  void* function = nullptr;
  check(cudaGetDriverEntryPointByVersion(name, &function, kVersion, cudaEnableDefault), "reach the driver");
  if (function == nullptr) fail(ErrorKind::kDevice, "the NVIDIA driver has no {}", std::string_view(name));
  return reinterpret_cast<Function*>(function);
}

// Going back by cudaSetDevice would make a context on device 0 for a thread that had none.
struct Contexts {
  decltype(cuCtxGetCurrent)* get = driver_function<decltype(cuCtxGetCurrent)>("cuCtxGetCurrent");
  decltype(cuCtxSetCurrent)* set = driver_function<decltype(cuCtxSetCurrent)>("cuCtxSetCurrent");
};

const Contexts& contexts() {
  static const Contexts functions;
  return functions;
}

}  // namespace

DeviceScope::DeviceScope(int ordinal) : restore_(contexts().set) {
  contexts().get(&outer_);
  check(cudaSetDevice(ordinal), "use the device");
}

DeviceScope::~DeviceScope() { restore_(outer_); }

std::shared_mutex& recording_mutex() {
  static auto* const mutex = new std::shared_mutex;  // a model in a static variable may need it during exit
  return *mutex;
}

std::shared_ptr<void> release_on(int ordinal, std::shared_ptr<void> object) {
  void* address = object.get();
  return {address, [ordinal, object = std::move(object)](void*) mutable {
            const std::scoped_lock lock(recording_mutex());
            try {
              const DeviceScope scope(ordinal);
              object.reset();
            } catch (const Error&) {
              // The device is lost, or the process is ending and the libraries would crash. So the object is leaked.
              new std::shared_ptr<void>(std::move(object));
            }
          }};
}

}  // namespace flatrun::kernels::cuda
