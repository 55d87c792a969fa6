#include "runtime/plan/arena_guard.h"
#include "tests/support/services.h"
#include "tests/support/tensors.h"

namespace flatrun::test {
namespace {

// Gives x times its float argument, and the number of x's elements.
CustomOp scaling_op(const std::string& name = "scale") {
  return {.name = name,
          .infer =
              [](const CustomNode&, const std::vector<TensorType>& inputs) {
                return std::vector<TensorType>{inputs.at(0), {DType::kInt64, {}}};
              },
          .compute =
              [](const CustomNode& node, std::span<const Tensor> inputs, std::span<Tensor> outputs) {
                std::ranges::transform(inputs[0].values<float>(), outputs[0].values<float>().begin(),
                                       [&](float x) { return x * node.arguments.floats.at(0); });
                outputs[1].values<std::int64_t>()[0] = std::ssize(inputs[0].values<float>());
              }};
}

Model around(const CustomOp& op, const ModelOptions& options = {}) {
  GraphBuilder graph;
  graph.input("x", DType::kFloat32)
      .constant("-1", f32({}, {-1}))
      .op("multiply", {"x", "-1"}, {"a"})
      .op(op, {"a"}, {"b", "size"}, {.floats = {3}});
  return graph.op("cube", {"b"}, {"y"}).build(options);
}

NamedTensors run(const Model& model) { return model.run({{"x", f32({2}, {1, 2})}}); }

TEST_CASE("a custom op runs between built-in ones, for any shape") {
  for (const bool optimize : {false, true}) {
    const Model model = around(scaling_op(), {.optimize = optimize});
    check_equal(run(model).at("y"), f32({2}, {-27, -216}));
    check_equal(model.run({{"x", f32({0, 3}, {})}}).at("size"), i64({}, {0}));
  }
}

#ifdef __SANITIZE_ADDRESS__
TEST_CASE("the sanitizer sees where a tensor in the arena ends") {
  CustomOp op = scaling_op();
  std::vector<int> closed;
  op.compute = [&](const CustomNode& node, std::span<const Tensor> inputs, std::span<Tensor> outputs) {
    for (const int index : {0, 1, 2})
      closed.push_back(__asan_address_is_poisoned(outputs[0].values<float>().data() + index));
    scaling_op().compute(node, inputs, outputs);
  };
  run(around(op));
  CHECK(closed == std::vector{0, 0, 1});
}
#endif

TEST_CASE("a saved model needs its custom op again") {
  const std::vector<std::byte> content = around(scaling_op()).to_bytes();
  check_error([&] { Model::from_bytes(content); }, "unsupported op: scale", ErrorKind::kUnsupported);
  check_equal(run(Model::from_bytes(content, {.custom_ops = {scaling_op()}})).at("y"), f32({2}, {-27, -216}));
}

TEST_CASE("a custom op takes the place of a built-in one, in its own model only") {
  CustomOp copy = copying_op();
  copy.name = "cube";
  check_equal(run(around(scaling_op(), {.custom_ops = {copy}})).at("y"), f32({2}, {-3, -6}));
  check_equal(run(around(scaling_op())).at("y"), f32({2}, {-27, -216}));
}

TEST_CASE("a custom op is called on every run, even on constants, and sees 16-bit floats as they are") {
  std::vector<DType> seen;
  CustomOp op = copying_op();
  op.compute = [&](const CustomNode& node, std::span<const Tensor> inputs, std::span<Tensor> outputs) {
    seen.push_back(inputs[0].dtype());
    copying_op().compute(node, inputs, outputs);
  };
  const Tensor value = tensor(DType::kFloat16, {2}, {1, 2});
  GraphBuilder graph;
  const Model model = graph.constant("c", value).op(op, {"c"}, {"y"}).build();
  for (int turn = 0; turn < 2; ++turn) check_equal(model.run({}).at("y"), value);
  CHECK(seen == std::vector{DType::kFloat16, DType::kFloat16});
}

TEST_CASE("what a custom op throws or gets wrong fails the run, naming the node") {
  CustomOp op = scaling_op();
  const auto check_fails = [&](const std::string& words, ErrorKind kind) {
    check_error([&] { run(around(op)); }, words, kind);
  };
  op.compute = [](auto&&...) { throw Error(ErrorKind::kIo, "no table"); };
  check_fails("node 'b' (scale): no table", ErrorKind::kIo);
  op.compute = [](auto&&...) { throw 1; };
  check_fails("not a std::exception", ErrorKind::kInternal);
  op.compute = [](const CustomNode&, auto inputs, auto outputs) { outputs[0] = inputs[0]; };
  check_fails("replaced an output", ErrorKind::kInvalidArgument);
  op.infer = [](auto&&...) { return std::vector<TensorType>{{DType::kFloat32, {-1}}, {}}; };
  check_fails("node 'b' (scale) on float32[2]", ErrorKind::kInvalidArgument);
  op.infer = [](auto&&...) { return std::vector<TensorType>(); };
  check_fails("it has 0 results", ErrorKind::kInvalidArgument);
  op.infer = [](auto&&...) { return std::vector<TensorType>{{DType::kString, {1}}, {}}; };
  check_fails("cannot take or make strings", ErrorKind::kUnsupported);
}

TEST_CASE("incomplete and ambiguous custom ops are refused at load") {
  check_error([] { around({.name = "scale"}); }, "'scale' needs both infer and compute");
  check_error([] { around(scaling_op(), {.custom_ops = {scaling_op("")}}); }, "needs a name");
  check_error([] { around(scaling_op(), {.custom_ops = {copying_op(), copying_op()}}); }, "two custom ops are named");
}

}  // namespace
}  // namespace flatrun::test
