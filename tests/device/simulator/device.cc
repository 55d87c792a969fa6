// A device that runs on the CPU, and is as strict as a GPU. It does no work until it is waited for, so a host that
// looks too early, or reuses pinned memory too soon, gets a wrong answer.
//
// FLATRUN_TEST_DEVICE_REFUSES may name what it should turn down: routines, epilogues or recordings.
// FLATRUN_TEST_DEVICE_FAILURE may name a file. While that holds the word "passing" or "fatal", waits fail in that way.
#include "kernels/gpu/device.h"

#include <cstdlib>
#include <cstring>
#include <fstream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "graph/base/check.h"
#include "kernels/gpu/interface_digest.h"
#include "tests/device/simulator/counters.h"
#include "tests/device/simulator/jobs.h"
#include "tests/device/simulator/memory.h"
#include "tests/device/simulator/routines.h"

namespace flatrun::test::simulator {
namespace {

namespace gpu = kernels::gpu;
using Work = std::vector<std::function<void()>>;

Counters counters;

bool refuses(std::string_view what) {
  const char* refused = std::getenv("FLATRUN_TEST_DEVICE_REFUSES");
  return refused != nullptr && refused == what;
}

void fail_if_asked() {
  const char* file = std::getenv("FLATRUN_TEST_DEVICE_FAILURE");
  std::string failure;
  if (file != nullptr) std::ifstream(file) >> failure;
  if (failure == "fatal") throw gpu::FatalError("the test device has a fatal error");
  if (failure == "passing") fail(ErrorKind::kDevice, "the test device has a passing error");
}

void count_copy(const void* to, const void* from, std::size_t size) {
  if (!is_in(Space::kDevice, from)) counters.uploaded_bytes += static_cast<long>(size);
  if (!is_in(Space::kDevice, to)) counters.downloaded_bytes += static_cast<long>(size);
}

class Queue final : public gpu::Queue {
 public:
  void copy(void* to, const void* from, std::size_t size) override {
    expect(!recording_, "nothing but launches is recorded");
    pending_.emplace_back([=] {
      for (const void* side : {static_cast<const void*>(to), from}) {
        expect(is_in(Space::kDevice, side, size) || is_in(Space::kPinned, side, size), "a copy is of its own memory");
      }
      count_copy(to, from, size);
      std::memcpy(to, from, size);
    });
  }

  void launch(int kind, const void* job, const gpu::Grid& grid, const gpu::Operands& operands) override {
    add(operands, bind_job(kind, job, grid, operands));
  }

  Recording record(const std::function<void()>& work) override {
    if (refuses("recordings")) return {};
    ++counters.recordings;
    Work earlier = std::exchange(pending_, {});
    recording_ = true;
    work();
    recording_ = false;
    return [this, recorded = std::exchange(pending_, std::move(earlier))] {
      ++counters.replays;
      pending_.insert(pending_.end(), recorded.begin(), recorded.end());
    };
  }

  void wait() override {
    expect(!recording_, "nothing but launches is recorded");
    with_access([this] {
      for (const auto& piece : std::exchange(pending_, {})) piece();
    });
    fail_if_asked();
  }

  void add(const gpu::Operands& operands, const std::function<void()>& piece) {
    if (!recording_) ++counters.launches;
    pending_.emplace_back([=] {
      for (const void* address : operands.addresses) {
        expect(address == nullptr || is_in(Space::kDevice, address), "a launch is given only live device memory");
      }
      piece();
    });
  }

 private:
  Work pending_;
  bool recording_ = false;
};

template <class Description>
std::optional<gpu::Routine> routine(const char* name, const Description& description) {
  if (refuses("routines")) return std::nullopt;
  constexpr std::size_t kWorkspace = 1000;
  return gpu::Routine{name, kWorkspace, [=](gpu::Queue& queue, const gpu::Operands& data, void* workspace) {
                        static_cast<Queue&>(queue).add(data, [=] {
                          expect(is_in(Space::kDevice, workspace, kWorkspace), "a routine has its workspace");
                          std::memset(workspace, 0xFF, kWorkspace);
                          compute(description, data);
                        });
                      }};
}

class Device final : public gpu::Device {
 public:
  std::shared_ptr<void> allocate(std::size_t size) override {
    std::shared_ptr<void> block = simulator::allocate(Space::kDevice, size);
    ++counters.allocations;
    counters.live_bytes += static_cast<long>(size);
    return {block.get(), [block, size](void*) mutable {
              block.reset();
              counters.live_bytes -= static_cast<long>(size);
            }};
  }

  std::shared_ptr<void> allocate_pinned(std::size_t size) override { return simulator::allocate(Space::kPinned, size); }

  void copy_now(void* to, const void* from, std::size_t size) override {
    expect(is_in(Space::kDevice, to, size) != is_in(Space::kDevice, from, size), "one side of a transfer is its own");
    count_copy(to, from, size);
    with_access([=] { std::memcpy(to, from, size); });
  }

  std::unique_ptr<gpu::Queue> make_queue() override {
    ++counters.queues;
    return std::make_unique<Queue>();
  }

  // Named as the real ones, so that the same tests can ask for them.
  std::optional<gpu::Routine> prepare(const gpu::Gemm& gemm) override {
    return refuses("epilogues") && (gemm.bias || gemm.c || gemm.relu) ? std::nullopt : routine("cublaslt", gemm);
  }
  std::optional<gpu::Routine> prepare(const gpu::Convolution& convolution) override {
    return routine("cudnn_conv", convolution);
  }
  std::optional<gpu::Routine> prepare(const gpu::Pooling& pooling) override { return routine("cudnn_pool", pooling); }
};

}  // namespace

Counters* flatrun_test_device_counters() { return &counters; }

}  // namespace flatrun::test::simulator

const char* flatrun::kernels::gpu::flatrun_device_interface() { return FLATRUN_GPU_INTERFACE; }

flatrun::kernels::gpu::Device* flatrun::kernels::gpu::flatrun_open_device(int ordinal) {
  if (ordinal > 0) fail(ErrorKind::kDevice, "there is no GPU {}: the test device is GPU 0", ordinal);
  return new test::simulator::Device;
}
