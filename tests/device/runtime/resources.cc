// What a model asks of a device, and what it does when that is refused.
#include <catch2/generators/catch_generators.hpp>
#include <latch>
#include <numeric>
#include <ranges>
#include <thread>

#include "tests/device/runtime/test_device.h"
#include "tests/device/support/network.h"
#include "tests/support/programs.h"

namespace flatrun::test {
namespace {

constexpr long kWeightBytes = (3 * 3 * 4 * 8 + 128 * Network::kClasses) * sizeof(float);
constexpr long kImageBytes = 8 * 8 * 4 * sizeof(float);
constexpr long kResultBytes = Network::kClasses * sizeof(float);
constexpr long kQueueBytes = kWaitBytes;  // uploaded to clear a new queue's fault

}  // namespace

TEST_CASE("weights are uploaded once for all shapes, and only the result comes back") {
  Network network;
  const Model model = network.build({.device = "cuda", .optimize = GENERATE(true, false)});
  CHECK(usage_of([&] { network.check(model, 8); }).uploaded == kWeightBytes + 8 * kImageBytes + kQueueBytes);
  for (const int batch : {1, 3, 7, 1}) {
    const Usage usage = usage_of([&] { network.check(model, batch); });
    CHECK(usage.uploaded == batch * kImageBytes);
    CHECK(usage.downloaded == batch * kResultBytes + kWaitBytes);
  }
}

TEST_CASE("runners on their own threads each have a queue, and share the weights") {
  constexpr int kThreads = 4;
  constexpr int kRuns = 5;
  Network network;
  const Model model = network.build();
  std::vector<Tensor> inputs;
  for (int i = 0; i < kThreads; ++i) inputs.push_back(network.input(1 + i % 2));
  std::vector<Tensor> outputs(kThreads);
  const Usage usage = usage_of([&] {
    std::latch start(kThreads);
    std::vector<std::jthread> threads;
    for (int i = 0; i < kThreads; ++i) {
      threads.emplace_back([&, i] {
        Runner runner = model.runner({"x"}, {"y"});
        start.arrive_and_wait();
        for (int run = 0; run < kRuns; ++run) runner.run({&inputs[i], 1}, {&outputs[i], 1});
      });
    }
  });
  CHECK(usage.queues == kThreads);
  CHECK(usage.uploaded == kWeightBytes + kThreads * kQueueBytes + kRuns * (1 + 2 + 1 + 2) * kImageBytes);
  for (int i = 0; i < kThreads; ++i) check_close(outputs[i], network.expected(inputs[i]));
}

TEST_CASE("a plan is launched, then recorded, then replayed, until its arena moves") {
  Network network;
  const Model model = network.build();
  const auto run = [&](int batch) {
    const Usage usage = usage_of([&] { network.check(model, batch); });
    return std::vector<long>{usage.launches > 0, usage.recordings, usage.replays};
  };
  const std::vector<long> launched{1, 0, 0};
  const std::vector<long> recorded{0, 1, 1};
  const std::vector<long> replayed{0, 0, 1};
  for (const int batch : {4, 2}) {
    for (const auto& expected : {launched, recorded, replayed, replayed}) CHECK(run(batch) == expected);
  }
  CHECK(run(4) == replayed);
  CHECK(run(50) == launched);
  for (const auto& expected : {launched, recorded, replayed}) CHECK(run(4) == expected);
}

TEST_CASE("the arena serves every shape that fits, and holds only what is live") {
  Network network;
  const Model model = network.build();
  network.check(model, 9);
  for (const int batch : {9, 2, 5}) CHECK(usage_of([&] { network.check(model, batch); }).allocations == 0);

  GraphBuilder graph;
  graph.input("0", DType::kFloat32);
  for (int i = 0; i < 20; ++i) graph.op("matmul", {std::to_string(i), "0"}, {std::to_string(i + 1)});
  const Tensor x = Random(1).f32({32, 32});
  const long before = counters().live_bytes;
  const Model powers = graph.build({.device = "cuda"});
  powers.run({{"0", x}});
  CHECK(counters().live_bytes - before < static_cast<long>(5 * x.byte_size()));
}

TEST_CASE("a model and its runners leave no device memory behind") {
  const long before = counters().live_bytes;
  Network network;
  std::optional<Model> model = network.build();
  for (const int batch : {1, 1, 1, 3}) network.check(*model, batch);
  std::optional<Runner> runner = model->runner({"x"}, {"y"});
  model.reset();
  const Tensor x = network.input(2);
  Tensor y;
  runner->run({&x, 1}, {&y, 1});
  CHECK(counters().live_bytes > before + kWeightBytes);
  runner.reset();
  CHECK(counters().live_bytes == before);
  check_close(y, network.expected(x));
}

TEST_CASE("transfers may be larger than the pinned memory that they pass through") {
  constexpr Int kCount = (Int{9} << 20) + 3;
  Tensor x(DType::kUInt32, {kCount});
  std::iota(x.values<std::uint32_t>().begin(), x.values<std::uint32_t>().end(), 0);
  const Model model =
      GraphBuilder().input("x", x.dtype()).op("reverse", {"x"}, {"r"}, {.ints = {0}}).build({.device = "cuda"});
  Tensor y;
  CHECK(usage_of([&] { y = model.run({{"x", x}}, {"r"}).at("r"); }).downloaded > 4 * kCount);
  CHECK(std::ranges::equal(y.values<std::uint32_t>(), std::views::reverse(x.values<std::uint32_t>())));
}

TEST_CASE("where recordings are refused, every run launches its kernels") {
  const Setting refusal("FLATRUN_TEST_DEVICE_REFUSES", "recordings");
  Network network;
  const Model model = network.build();
  for (int run = 0; run < 4; ++run) CHECK(usage_of([&] { network.check(model, 2); }).launches > 0);
}

TEST_CASE("a model still works after the device has run out of memory") {
  Network network;
  const Model model = network.build();
  {
    const Setting limit("FLATRUN_TEST_DEVICE_MEMORY", "1000");
    check_error([&] { network.check(model, 1); }, "could not allocate", ErrorKind::kOutOfMemory);
  }
  const Setting limit("FLATRUN_TEST_DEVICE_MEMORY", "100000");
  for (int turn = 0; turn < 2; ++turn) {
    for (int run = 0; run < 3; ++run) network.check(model, 1);
    check_error([&] { network.check(model, 100); }, "could not allocate", ErrorKind::kOutOfMemory);
  }
}

TEST_CASE("device memory counts against the memory limit") {
  constexpr int kBatch = 100;
  constexpr std::size_t kLimit = 100'000;
  static_assert(kBatch * kResultBytes + kWeightBytes < kLimit, "it is the arena that must not fit");
  Network network;
  const Model model = network.build({.device = "cuda", .memory_limit = kLimit});
  for (int turn = 0; turn < 2; ++turn) {
    check_error([&] { network.check(model, kBatch); }, "limit", ErrorKind::kOutOfMemory);
    for (int run = 0; run < 3; ++run) network.check(model, 1);
  }
}

TEST_CASE("a device that cannot be had is an error that names the cause") {
  const Network network;
  const auto check = [&](const ModelOptions& options, const std::string& words, ErrorKind kind) {
    check_error([&] { network.build(options); }, words, kind);
  };
  check({.device = "cuda:1"}, "device 'cuda:1' is not available: there is no GPU 1", ErrorKind::kDevice);
  for (const char* device : {"gpu", "cuda:", "cuda:-1", "cuda:0x", "cuda:99999999999"}) {
    check({.device = device}, "must be cpu or cuda[:N]", ErrorKind::kInvalidArgument);
  }
  check({.precision = Precision::kTf32}, "needs the device cuda", ErrorKind::kUnsupported);
  {
    const Setting library("FLATRUN_CUDA_LIBRARY", scratch_path("absent.so"));
    check({.device = "cuda"}, "cannot load the CUDA back end: " + scratch_path("absent.so"), ErrorKind::kDevice);
  }
  const Setting library("FLATRUN_CUDA_LIBRARY", "libm.so.6");
  check({.device = "cuda"}, "libm.so.6 is not the CUDA back end", ErrorKind::kDevice);
}

}  // namespace flatrun::test
