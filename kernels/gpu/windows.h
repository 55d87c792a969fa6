#pragma once

#include "kernels/gpu/jobs/windows.h"
#include "kernels/kernel.h"
#include "ops/primitives/layers.h"

namespace flatrun::kernels::gpu {

// Whether a job can slide this window over this image.
bool suits(const ops::Window& window, const Shape& image);

// Over input 0.
jobs::Window window_job(const ops::Window& window, const Request& request, const ops::Pool* pool = nullptr);

}  // namespace flatrun::kernels::gpu
