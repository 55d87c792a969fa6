#pragma once

#include <memory>

#include "kernels/gpu/device.h"

namespace flatrun::kernels::gpu {

// From the library that FLATRUN_CUDA_LIBRARY names, or else libflatrun_cuda.so: the one beside the program or library
// that holds this code, or the one on the system's search path.
std::unique_ptr<Device> open_cuda_device(int ordinal);

}  // namespace flatrun::kernels::gpu
