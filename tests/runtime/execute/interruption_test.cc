// Ending a run in the middle of a kernel or of planning.
#include <thread>

#include "graph/base/interruption_source.h"
#include "kernels/thread_pool.h"
#include "tests/support/services.h"
#include "tests/support/tensors.h"

namespace flatrun::test {
namespace {

struct LongOp {
  std::string name;
  std::vector<Tensor> inputs;
  OpArguments arguments;
  bool has_weights = false;  // the second input is a constant
};

Tensor well_conditioned(std::int64_t n) {
  Tensor x = Random(1).f64({n, n});
  const std::span values = x.values<double>();
  for (std::int64_t i = 0; i < n; ++i) values[i * n + i] = static_cast<double>(n);
  return x;
}

std::vector<LongOp> long_ops() {
  Random random(1);
  const Tensor square = well_conditioned(700);
  const Tensor large = random.f32({2200, 2200});
  const Tensor row = random.f32({1 << 21});
  return {
      {"matmul", {large, large}},
      {"matmul", {large, large}, {}, true},
      {"matmul", {random.f64({1100, 1100}), random.f64({1100, 1100})}},
      {"matmul", {square.to(DType::kInt32), square.to(DType::kInt32)}},
      {"cholesky", {square}},
      {"matrix_inverse", {square}},
      {"matrix_determinant", {square}},
      {"triangular_solve", {square, square}, {.bools = {true, false}}},
      {"qr", {square}},
      {"svd", {square}, {.ints = {0, 1, 16}}},
      {"svd", {square.to(DType::kFloat32)}, {.ints = {0, 0, 16}}},
      {"sqrtm", {square}},
      {"top_k", {row}, {.ints = {1 << 21}}},
      {"conv2d", {random.f32({1, 300, 300, 64}), random.f32({5, 5, 64, 64})}, {.ints = {5, 5, 1, 1, 0, 0, 1, 1, 0, 1}}},
      {"conv2d",
       {random.f32({1, 300, 300, 64}), random.f32({5, 5, 64, 64})},
       {.ints = {5, 5, 1, 1, 0, 0, 1, 1, 0, 1}},
       true},
      {"conv2d",
       {random.f32({1, 300, 300, 64}), random.f32({3, 3, 64, 256})},
       {.ints = {3, 3, 1, 1, 0, 0, 1, 1, 0, 1}},
       true},
  };
}

TEST_CASE("cancelling ends a long kernel") {
  for (const LongOp& each : long_ops()) {
    // This runs first, and so tells the questions of planning from those of the kernels.
    std::optional<int> questions;
    CustomOp marker = copying_op();
    marker.compute = [&, copy = marker.compute](const CustomNode& node, auto inputs, auto outputs) {
      copy(node, inputs, outputs);
      questions = 0;
    };
    GraphBuilder graph;
    NamedTensors inputs{{"x", each.inputs[0]}};
    graph.input("x", each.inputs[0].dtype()).op(marker, {"x"}, {"a"});
    std::vector<std::string> names{"a"};
    if (each.inputs.size() > 1) {
      names.emplace_back("b");
      each.has_weights ? graph.constant("b", each.inputs[1]) : graph.input("b", (inputs["b"] = each.inputs[1]).dtype());
    }
    graph.op(each.name, names, {"y"}, each.arguments);
    for (const bool optimize : {true, false}) {
      CAPTURE(each.name, each.has_weights, to_string(each.inputs[0].type()), optimize);
      const Model model = graph.build({.threads = 1, .optimize = optimize});
      std::vector<StepProfile> done;
      questions.reset();
      // One question comes before each kernel, so any more than that came from inside one.
      const auto is_inside_a_kernel = [&] { return questions && std::cmp_greater(++*questions, done.size() + 1); };
      check_error([&] { model.run(inputs, {"y"}, {.profile = &done, .is_cancelled = is_inside_a_kernel}); },
                  "the run was cancelled", ErrorKind::kCancelled);
    }
  }
}

TEST_CASE("cancelling ends planning, and waiting for another caller's planning") {
  int lowered = 0;
  std::function<void()> while_planning = [] {};
  CustomOp watcher = copying_op();
  watcher.infer = [&](const CustomNode&, const std::vector<TensorType>& inputs) {
    ++lowered;
    while_planning();
    return inputs;
  };
  GraphBuilder graph;
  graph.input("0", DType::kFloat32);
  for (int i = 0; i < 10; ++i) graph.op(watcher, {std::to_string(i)}, {std::to_string(i + 1)});
  const Model model = graph.build();
  const NamedTensors inputs{{"0", f32({1}, {4})}};
  check_error([&] { model.run(inputs, {}, {.is_cancelled = [&] { return lowered == 3; }}); }, "cancelled",
              ErrorKind::kCancelled);
  CHECK(lowered == 3);

  while_planning = [&] {
    std::jthread([&] {
      check_error([&] { model.run(inputs, {}, {.timeout = std::chrono::milliseconds(2)}); }, "timeout",
                  ErrorKind::kTimeout);
    }).join();
  };
  check_equal(model.run(inputs).at("10"), f32({1}, {4}));
}

TEST_CASE("a worker learns of a cancellation, which only the caller asks about") {
  kernels::ThreadPool pool(2);
  const std::thread::id caller = std::this_thread::get_id();
  std::atomic<bool> worker_is_busy = false;
  std::atomic<bool> asked_elsewhere = false;
  const std::function<bool()> is_cancelled = [&] {
    if (std::this_thread::get_id() != caller) asked_elsewhere = true;
    return worker_is_busy.load();
  };
  Interruption interruption({}, is_cancelled);
  const Interruption::Scope scope(&interruption);
  const auto task = [&](Int) {
    if (std::this_thread::get_id() == caller) {
      while (!worker_is_busy) std::this_thread::yield();
      return;
    }
    for (worker_is_busy = true;;) note_work(1000);
  };
  check_error([&] { pool.run(2, task); }, "cancelled", ErrorKind::kCancelled);
  CHECK(!asked_elsewhere);
}

TEST_CASE("a long range is covered once, in calls between which it can be interrupted") {
  kernels::ThreadPool pool(3);
  const std::function<bool()> never = [] { return false; };
  Interruption interruption({}, never);
  const Interruption::Scope scope(&interruption);
  for (const auto cut : {kernels::ThreadPool::Cut::kIfLong, kernels::ThreadPool::Cut::kNever}) {
    std::vector<int> visits(1000);
    std::atomic<int> calls = 0;
    const auto visit = [&](Int begin, Int end) {
      ++calls;
      for (Int i = begin; i < end; ++i) ++visits[i];
    };
    pool.for_ranges(1000, 1 << 20, visit, cut);
    CHECK(visits == std::vector(1000, 1));
    CHECK((cut == kernels::ThreadPool::Cut::kNever ? calls == 3 : calls > 50));
  }
}

}  // namespace
}  // namespace flatrun::test
