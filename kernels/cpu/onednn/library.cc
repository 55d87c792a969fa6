#include "kernels/cpu/onednn/library.h"

#include <dlfcn.h>

#include "graph/base/check.h"
#include "graph/base/fork.h"

namespace flatrun::kernels::cpu::onednn {
namespace {

// From the run path, like a linked library. Never closed. A package gives its copy a name of its own, since the host
// may have loaded another build.
void* open_library() {
  constexpr int kHow = RTLD_NOW | RTLD_LOCAL;
  void* library = dlopen(text("libdnnl-flatrun.so.{}", DNNL_VERSION_MAJOR).c_str(), kHow);
  if (library == nullptr) library = dlopen(text("libdnnl.so.{}", DNNL_VERSION_MAJOR).c_str(), kHow);
  if (library == nullptr) fail(ErrorKind::kIo, "cannot load oneDNN: {}", std::string(dlerror()));
  return library;
}

}  // namespace

void* find_function(const char* name, std::atomic<void*>& found) {
  if (void* function = found) return function;
  const ForkGuard guard;
  static void* const library = open_library();
  void* function = dlsym(library, name);
  if (function == nullptr) fail(ErrorKind::kIo, "this oneDNN has no {}; flatrun needs its threadpool build", name);
  return found = function;
}

}  // namespace flatrun::kernels::cpu::onednn
