#include "kernels/cpu/onednn/library.h"

#include <dlfcn.h>

#include "graph/check.h"

namespace flatrun::kernels::cpu::onednn {
namespace {

// From the run path, like a linked library. Never closed.
void* open_library() {
  void* library = dlopen(text("libdnnl.so.{}", DNNL_VERSION_MAJOR).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) fail(ErrorKind::kIo, "cannot load oneDNN: {}", std::string(dlerror()));
  return library;
}

}  // namespace

void* find_function(const char* name) {
  static void* const library = open_library();
  void* function = dlsym(library, name);
  if (function == nullptr) fail(ErrorKind::kIo, "this oneDNN has no {}; flatrun needs its threadpool build", name);
  return function;
}

}  // namespace flatrun::kernels::cpu::onednn
