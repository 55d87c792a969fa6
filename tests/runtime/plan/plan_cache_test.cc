// What a model keeps from run to run, and when it lets go.
#include <unistd.h>

#include <algorithm>

#include "tests/support/files.h"
#include "tests/support/services.h"
#include "tests/support/tensors.h"

namespace flatrun::test {
namespace {

constexpr std::int64_t kRows = 400;
constexpr std::int64_t kWidth = 1024;
constexpr std::size_t kTableBytes = kRows * kWidth * sizeof(float);

// y = x + table[:len(x)], whose slice is folded for each length. `plans` counts how often it is planned.
Model positions(int& plans, const ModelOptions& options = {}) {
  CustomOp watcher = copying_op();
  watcher.infer = [&](const CustomNode&, const std::vector<TensorType>& inputs) {
    ++plans;
    return inputs;
  };
  GraphBuilder graph;
  graph.input("x", DType::kFloat32, Shape{-1, kWidth})
      .constant("table", counting(DType::kFloat32, {kRows, kWidth}))
      .constant("corner", i64({2}, {0, 0}))
      .op("shape_of", {"x"}, {"shape"})
      .op("slice", {"table", "corner", "shape"}, {"part"})
      .op("add", {"x", "part"}, {"sum"})
      .op(watcher, {"sum"}, {"y"});
  return graph.build(options);
}

void run_length(const Model& model, std::int64_t rows) {
  Tensor x(DType::kFloat32, {rows, kWidth});
  std::ranges::fill(x.values<float>(), 1.F);
  const Tensor y = model.run({{"x", x}}).at("y");
  REQUIRE(y.values<float>().back() == static_cast<float>(rows * kWidth));
}

TEST_CASE("plans are dropped by the bytes that they hold, the least recently used first") {
  int plans = 0;
  const Model model = positions(plans);
  // 100 plans are few, but hold 140 MB.
  for (std::int64_t rows = kRows - 99; rows <= kRows; ++rows) {
    run_length(model, rows);
    run_length(model, 7);
  }
  CHECK(plans == 101);
  for (std::int64_t rows = kRows - 10; rows <= kRows; ++rows) run_length(model, rows);
  CHECK(plans == 101);
  run_length(model, kRows - 50);
  CHECK(plans == 102);
}

TEST_CASE("plans give way before the memory limit refuses a run") {
  int plans = 0;
  // Room for the longest run, which needs the slice, the sum and the result, and for little more.
  const Model model = positions(plans, {.memory_limit = 3 * kTableBytes + kTableBytes / 8});
  for (std::int64_t rows = 10; rows <= kRows; rows += 10) run_length(model, rows);
  for (std::int64_t rows = kRows; rows > 0; rows -= 10) run_length(model, rows);
  check_error([&] { run_length(positions(plans, {.memory_limit = 2 * kTableBytes}), kRows); }, "memory limit",
              ErrorKind::kOutOfMemory);
}

TEST_CASE("an arena that an earlier run left gives way to a later run's results") {
  GraphBuilder graph;
  graph.input("x", DType::kFloat32).input("z", DType::kFloat32);
  graph.op("cumsum", {"x"}, {"sums"}, {.ints = {0, 0, 0}}).op("reduce_max", {"sums"}, {"y"}).op("tanh", {"z"}, {"w"});
  const Model model = graph.build({.memory_limit = 5 << 20});
  const Tensor large = Random(1).f32({1 << 20});
  const Tensor small = f32({1}, {2});
  Runner runner = model.runner({"x", "z"}, {"y", "w"});
  for (int turn = 0; turn < 2; ++turn) {
    std::array<Tensor, 2> results;
    runner.run(std::array{large, small}, results);
    runner.run(std::array{small, large}, results);
    check_equal(results[0], f32({}, {2}));
  }
}

TEST_CASE("trimming drops the plans and what they hold") {
  const auto resident_bytes = [] {
    const std::string pages = read_file("/proc/self/statm");
    return std::stoll(pages.substr(pages.find(' '))) * getpagesize();
  };
  int plans = 0;
  const Model model = positions(plans);
  for (std::int64_t rows = kRows - 9; rows <= kRows; ++rows) run_length(model, rows);
  [[maybe_unused]] const std::int64_t before = resident_bytes();
  model.trim();
#ifndef __SANITIZE_ADDRESS__  // which holds on to what is freed
  CHECK(std::cmp_greater(before - resident_bytes(), 5 * kTableBytes));
#endif
  run_length(model, kRows);
  CHECK(plans == 11);
}

TEST_CASE("planning folds no chain of doublings") {
  GraphBuilder graph;
  graph.input("x", DType::kFloat32, Shape{1}).constant("c0", counting(DType::kFloat32, {1000}));
  constexpr int kDoublings = 22;
  for (int i = 0; i < kDoublings; ++i) {
    const std::string name = "c" + std::to_string(i);
    graph.op("tanh", {name}, {"t" + name})
        .op("concat", {name, "t" + name}, {"c" + std::to_string(i + 1)}, {.ints = {0}});
  }
  graph.op("add", {"x", "c" + std::to_string(kDoublings)}, {"y"});
  CHECK(graph.build({.memory_limit = 8 << 20}).plan().result_bytes == (sizeof(float) * 1000) << kDoublings);
}

TEST_CASE("of many outputs, those that share memory are replaced and the others written in place") {
  constexpr std::int64_t kCount = 300;
  GraphBuilder graph;
  graph.input("x", DType::kFloat32);
  std::vector<std::string> names;
  for (std::int64_t i = 0; i < kCount; ++i) {
    names.push_back("y" + std::to_string(i));
    graph.constant("c" + names.back(), f32({}, {static_cast<double>(i)}))
        .op("add", {"x", "c" + names.back()}, {names.back()});
  }
  Runner runner = graph.build().runner({"x"}, names);
  Random random(5);
  for (int trial = 0; trial < 10; ++trial) {
    std::vector<float> memory(8 * kCount, 0.5F);
    std::vector<std::int64_t> starts;
    std::vector<Tensor> tensors;  // the outputs, then the input
    for (std::int64_t i = 0; i <= kCount; ++i) {
      starts.push_back(random.integer(0, std::ssize(memory) - 2));
      tensors.push_back(Tensor::borrow(DType::kFloat32, {2}, &memory[starts.back()]));
    }
    runner.run({&tensors.back(), 1}, std::span(tensors).first(kCount));
    for (std::int64_t i = 0; i < kCount; ++i) {
      const bool is_alone =
          std::ranges::count_if(starts, [&](auto start) { return std::abs(start - starts[i]) < 2; }) == 1;
      CHECK((tensors[i].data() == &memory[starts[i]]) == is_alone);
      CHECK(numbers(tensors[i]) == std::vector<double>(2, static_cast<double>(i) + 0.5));
    }
  }
}

}  // namespace
}  // namespace flatrun::test
