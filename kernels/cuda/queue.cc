#include "kernels/cuda/queue.h"

#include <mutex>

#include "kernels/cuda/launch.h"
#include "kernels/cuda/scopes.h"

namespace flatrun::kernels::cuda {
namespace {

// Null if the capture failed. Launching the same work directly then succeeds, or says what is wrong with it.
std::shared_ptr<CUgraph_st> capture(cudaStream_t stream, const std::function<void()>& work) {
  const std::shared_lock lock(recording_mutex());
  // Thread-local mode leaves other threads, the host program's too, free to call CUDA meanwhile.
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal), "start recording");
  bool whole = true;
  try {
    work();
  } catch (...) {
    whole = false;
  }
  cudaGraph_t graph = nullptr;
  if (cudaStreamEndCapture(stream, &graph) != cudaSuccess || graph == nullptr) return nullptr;
  const std::shared_ptr<CUgraph_st> owned(graph, cudaGraphDestroy);
  return whole ? owned : nullptr;
}

}  // namespace

Queue::Queue(int ordinal) : ordinal_(ordinal) {
  const DeviceScope scope(ordinal);
  // Non-blocking, so that it neither waits for the default stream nor holds it up.
  stream_ =
      on_device(ordinal, own("make a stream", cudaStreamDestroy, cudaStreamCreateWithFlags, cudaStreamNonBlocking));
}

void Queue::copy(void* to, const void* from, std::size_t size) {
  const DeviceScope scope(ordinal_);
  check(cudaMemcpyAsync(to, from, size, cudaMemcpyDefault, stream()), "copy");
}

void Queue::launch(int kind, const void* job, const gpu::Grid& grid, const gpu::Operands& operands) {
  const DeviceScope scope(ordinal_);
  check(launch_job(kind, job, grid, operands, stream()), "launch a kernel");
}

gpu::Queue::Recording Queue::record(const std::function<void()>& work) {
  const DeviceScope scope(ordinal_);
  const std::shared_ptr<CUgraph_st> graph = capture(stream(), work);
  cudaGraphExec_t made = nullptr;
  if (!graph || cudaGraphInstantiateWithFlags(&made, graph.get(), 0) != cudaSuccess) {
    cudaGetLastError();
    return {};
  }
  return [this, executable = on_device(ordinal_, std::shared_ptr<CUgraphExec_st>(made, cudaGraphExecDestroy))] {
    const DeviceScope replay_scope(ordinal_);
    check(cudaGraphLaunch(executable.get(), stream()), "replay a graph");
  };
}

void Queue::wait() {
  const DeviceScope scope(ordinal_);
  check(cudaStreamSynchronize(stream()), "finish its work");
}

cudnnHandle_t Queue::cudnn() {
  if (!cudnn_) {
    auto handle = make_cudnn_handle(ordinal_);
    check(cudnnSetStream(handle.get(), stream()), "use a stream");
    cudnn_ = std::move(handle);
  }
  return cudnn_.get();
}

std::shared_ptr<cudnnContext> make_cudnn_handle(int ordinal) {
  std::unique_lock lock(recording_mutex());
  auto handle = own("start", cudnnDestroy, cudnnCreate);
  lock.unlock();
  return on_device(ordinal, std::move(handle));
}

}  // namespace flatrun::kernels::cuda
