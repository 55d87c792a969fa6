// The only code that nvcc compiles: a kernel around each job.
#include <array>

#include "kernels/cuda/launch.h"
#include "kernels/gpu/jobs/all.h"

namespace flatrun::kernels::cuda {
namespace {

using gpu::kBlock;
using gpu::kWarp;

struct Team {
  template <class T>
  struct PerLane {
    FLATRUN_PORTABLE T& operator[](int /*lane*/) { return mine; }
    T mine;
  };

  template <class Phase>
  FLATRUN_PORTABLE void each([[maybe_unused]] const Phase& phase) const {
#ifdef __CUDA_ARCH__
    phase(lane);
    if (size == kBlock) __syncthreads();
    if (size == kWarp) __syncwarp();
#endif
  }

  int size;
  int lane;
  void* memory;
};

// The bounds allow 128 registers, so that none is spilled.
// A block holds a whole number of teams, and a team that has no item leaves together. __grid_constant__ lets a job
// index its own arrays without first copying them to the stack.
template <class Job>
__global__ void __launch_bounds__(kBlock, 2)
    run_job(const __grid_constant__ Job job, const gpu::Grid grid, const __grid_constant__ gpu::Operands operands) {
  if constexpr (gpu::jobs::Solitary<Job>) {
    const auto item = static_cast<gpu::Index>(blockIdx.x * kBlock + threadIdx.x);
    if (item < grid.items) job(operands, item);
  } else {
    extern __shared__ __align__(16) char memory[];
    const auto team = static_cast<int>(threadIdx.x) / grid.team;
    const auto item = static_cast<gpu::Index>(blockIdx.x) * (kBlock / grid.team) + team;
    if (item >= grid.items) return;
    job(Team{grid.team, static_cast<int>(threadIdx.x) % grid.team, memory + team * grid.shared_bytes}, operands, item);
  }
}

struct Entry {
  const void* kernel;
  int shared_bytes;  // of a job that states them
};

template <class Job>
Entry entry_of() {
  static_assert(sizeof(Job) + sizeof(gpu::Grid) + sizeof(gpu::Operands) <= 4096, "too large for a kernel's arguments");
  Entry entry{reinterpret_cast<const void*>(&run_job<Job>), 0};
  if constexpr (requires { typename Job::Shared; }) entry.shared_bytes = sizeof(typename Job::Shared);
  return entry;
}

template <class... Jobs>
const auto& entries(gpu::jobs::List<Jobs...>) {
  static const std::array table{entry_of<Jobs>()...};
  return table;
}

}  // namespace

cudaError_t launch_job(int kind, const void* job, const gpu::Grid& grid, const gpu::Operands& operands,
                       cudaStream_t stream) {
  const int teams = kBlock / grid.team;
  std::array<const void*, 3> arguments{job, &grid, &operands};
  return cudaLaunchKernel(entries(gpu::jobs::All())[kind].kernel, dim3((grid.items + teams - 1) / teams), dim3(kBlock),
                          const_cast<void**>(arguments.data()), teams * grid.shared_bytes, stream);
}

cudaError_t set_up_jobs() {
  for (const Entry& entry : entries(gpu::jobs::All())) {
    if (entry.shared_bytes == 0) continue;
    const cudaError_t status =
        cudaFuncSetAttribute(entry.kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, entry.shared_bytes);
    if (status != cudaSuccess) return status;
  }
  return cudaSuccess;
}

}  // namespace flatrun::kernels::cuda
