#include "flatrun/model.h"
#include "kernels/gpu/health.h"

namespace flatrun {

std::string fatal_device_error() { return kernels::gpu::why_unusable(); }

}  // namespace flatrun
