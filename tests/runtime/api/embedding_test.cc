// What a service needs of a model, besides its answers.
#include <unistd.h>

#include <array>
#include <thread>

#include "tests/support/files.h"
#include "tests/support/services.h"

namespace flatrun::test {
namespace {

std::span<const std::byte> bytes_of(const std::string& content) { return std::as_bytes(std::span(content)); }

Model doubling(std::optional<Shape> shape = Shape{-1, 2}, const ModelOptions& options = {}) {
  GraphBuilder graph;
  graph.input("x", DType::kFloat32, std::move(shape))
      .op("add", {"x", "x"}, {"y"})
      .constant("-1", f32({}, {-1}))
      .op("multiply", {"y", "-1"}, {"z"});
  return graph.build(options);
}

TEST_CASE("a model from memory keeps its own copy of the weights") {
  const Model original = network();
  const Tensor x = Random(1).f32({3, kNetworkWidth});
  std::vector<std::byte> content = original.to_bytes();
  const Model copy = Model::from_bytes(content);
  std::ranges::fill(content, std::byte{0xff});
  // The second plan reads the weights again, after the first has let go of them.
  for (const Tensor& input : {x, x.reshaped({1, 3, kNetworkWidth})}) {
    check_equal(copy.run({{"x", input}}).at("y"), original.run({{"x", input}}).at("y"));
  }
  check_equal(copy.run({}, {"w"}).at("w"), original.run({}, {"w"}).at("w"));
}

TEST_CASE("a model's bytes are those of its file, and may lie at any address") {
  const std::string path = scratch_path("model.fb");
  doubling().save(path);
  const std::string content = read_file(path);
  CHECK(std::ranges::equal(doubling().to_bytes(), bytes_of(content)));
  const std::string shifted = "." + content;
  check_equal(Model::from_bytes(bytes_of(shifted).subspan(1)).run({{"x", f32({1, 2}, {1, 2})}}).at("z"),
              f32({1, 2}, {-2, -4}));
  check_error([] { Model::from_bytes({}); }, "the model in memory: the file is empty", ErrorKind::kInvalidFile);
  check_error([&] { Model::from_bytes(bytes_of(content).first(40)); }, "the model in memory", ErrorKind::kInvalidFile);
}

TEST_CASE("run_into writes the caller's memory, even if that is an input") {
  const Model model = doubling();
  std::array<float, 2> memory{1, 2};
  const Tensor lent = Tensor::borrow(DType::kFloat32, {1, 2}, memory.data());
  NamedTensors outputs{{"y", lent}, {"z", {}}};
  model.run_into({{"x", f32({1, 2}, {3, 4})}}, outputs);
  CHECK(memory == std::array<float, 2>{6, 8});
  check_equal(outputs["z"], f32({1, 2}, {-6, -8}));
  model.run_into({{"x", lent}}, outputs);
  CHECK(memory == std::array<float, 2>{12, 16});
  check_equal(outputs["z"], f32({1, 2}, {-12, -16}));
}

TEST_CASE("run_into refuses tensors that cannot hold the results") {
  const auto run = [](NamedTensors outputs) { doubling().run_into({{"x", f32({1, 2}, {3, 4})}}, outputs); };
  const Tensor row = f32({1, 2}, {0, 0});
  check_error([&] { run({{"y", f32({2}, {0, 0})}}); },
              "'y' is float32[1, 2], and the tensor given for it is float32[2]");
  check_error([&] { run({{"y", row}, {"z", row}}); }, "output 'z' overlaps another");
  check_error([&] { run({}); }, "no output is named");
}

TEST_CASE("warming up makes the plan that a later run uses") {
  std::vector<Shape> planned;
  CustomOp watcher = copying_op();
  watcher.infer = [&](const CustomNode&, const std::vector<TensorType>& inputs) {
    planned.push_back(inputs[0].shape);
    return inputs;
  };
  GraphBuilder graph;
  const Model model = graph.input("x", DType::kFloat32, Shape{-1, 2}).op(watcher, {"x"}, {"y"}).build();
  model.warm_up();
  model.warm_up({{"x", {3, 2}}});
  model.run({{"x", Random(1).f32({1, 2})}});
  model.run({{"x", Random(1).f32({3, 2})}});
  CHECK(planned == std::vector<Shape>{{1, 2}, {3, 2}});
}

TEST_CASE("warming up says what it lacks") {
  check_error([] { doubling(std::nullopt).warm_up(); }, "input 'x' declares no shape");
  check_error([] { doubling().warm_up({{"nope", {1}}}); }, "nope");
  check_error([] { doubling(Shape{1 << 20, 1 << 20}, {.memory_limit = 1 << 20}).warm_up(); }, "memory limit",
              ErrorKind::kOutOfMemory);
}

TEST_CASE("trimming gives back what a large run left") {
  const auto resident_bytes = [] {
    const std::string pages = read_file("/proc/self/statm");
    return std::stoll(pages.substr(pages.find(' '))) * getpagesize();
  };
  const Model model = network({.threads = 1});
  const NamedTensors inputs{{"x", Tensor(DType::kFloat32, {8192, kNetworkWidth})}};
  const NamedTensors results = model.run(inputs);
  const std::int64_t before = resident_bytes();
  model.trim();
  CHECK(std::cmp_greater(before - resident_bytes(), inputs.at("x").byte_size() / 2));
  check_equal(model.run({{"x", Random(1).f32({2, kNetworkWidth})}}).at("y"),
              network({.threads = 1}).run({{"x", Random(1).f32({2, kNetworkWidth})}}).at("y"));
}

TEST_CASE("a repeated run gives the same bits") {
  const Model model = network({.threads = 3});
  const NamedTensors inputs{{"x", Random(1).f32({50, kNetworkWidth})}};
  const std::vector<double> first = numbers(model.run(inputs).at("y"));
  for (int turn = 0; turn < 20; ++turn) CHECK(numbers(model.run(inputs).at("y")) == first);
}

TEST_CASE("cancelling and deadlines stop an endless loop, and harm no later run") {
  const Model model = counting_loop();
  int asked = 0;
  check_error([&] { model.run({{"n", i32({}, {-1})}}, {}, {.is_cancelled = [&] { return ++asked == 500; }}); },
              "the run was cancelled", ErrorKind::kCancelled);
  CHECK(asked == 500);
  check_error([&] { model.run({{"n", i32({}, {-1})}}, {}, {.timeout = std::chrono::milliseconds(5)}); }, "timeout",
              ErrorKind::kTimeout);
  check_equal(model.run({{"n", i32({}, {7})}}, {}, {.is_cancelled = [] { return false; }}).at("count"), f64({}, {7}));
}

TEST_CASE("a run outlives the last handle to its model") {
  std::optional<Model> model = counting_loop();
  const RunOptions dropping{.is_cancelled = [&] {
    model.reset();
    return false;
  }};
  check_equal(model.value().run({{"n", i32({}, {9})}}, {}, dropping).at("count"), f64({}, {9}));
}

TEST_CASE("models share one pool, which ends with the last of them") {
  const std::ptrdiff_t before = thread_count();
  {
    const Model first = doubling(Shape{2}, {.threads = 5});
    CHECK(thread_count() == before + 4);
    const Model second = network({.threads = 5});
    CHECK(thread_count() == before + 4);
  }
  while (thread_count() > before) std::this_thread::yield();  // a joined thread leaves the list a moment later
}

}  // namespace
}  // namespace flatrun::test
