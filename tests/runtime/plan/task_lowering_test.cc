#include "graph/formats/flatgraph/writer.h"
#include "tests/support/tensors.h"

namespace flatrun::test {
namespace {

using enum DType;

graph::Node onnx_node(const std::string& op, std::vector<graph::TensorId> inputs = {}, graph::TensorId output = 0) {
  return {.op = op, .dialect = graph::Dialect::kOnnx, .opset = 21, .inputs = std::move(inputs), .outputs = {output}};
}

graph::TensorId add_x(graph::Graph& graph) {
  return graph.add(graph::Variable{.name = "x", .role = graph::Role::kPlaceholder, .dtype = kFloat32});
}

// Runs the node on a float32 input, with a result that is declared as this dtype. The op "copy" is a custom one.
Tensor run_declared(graph::Node node, DType declared) {
  graph::Graph graph;
  node.inputs = {add_x(graph)};
  node.outputs = {graph.add(graph::Variable{.name = "y", .dtype = declared})};
  graph.add(node);
  const CustomOp copy{
      .name = "copy",
      .infer = [](const CustomNode&, const std::vector<TensorType>& types) { return types; },
      .compute = [](const CustomNode&, std::span<const Tensor> inputs,
                    std::span<Tensor> outputs) { outputs[0].values<float>()[0] = inputs[0].values<float>()[0]; }};
  return Model::from_bytes(graph::flatgraph_bytes(graph), {.custom_ops = {copy}}).run({{"x", f32({}, {2})}}).at("y");
}

}  // namespace

TEST_CASE("the dialect decides whether a result takes its declared dtype, also for a custom op") {
  check_equal(run_declared({.op = "identity"}, kInt32), i32({}, {2}));
  check_equal(run_declared({.op = "copy"}, kInt32), i32({}, {2}));
  check_equal(run_declared(onnx_node("onnx.Identity"), kInt32), f32({}, {2}));
  check_equal(run_declared(onnx_node("copy"), kInt32), f32({}, {2}));
}

TEST_CASE("a computed number that is declared as a string is refused") {
  check_error([] { run_declared({.op = "identity"}, kString); }, "its result is float32, and 'y' is declared as string",
              ErrorKind::kUnsupported);
}

TEST_CASE("a dequantised weight is a constant to the proof that rows are independent") {
  graph::Graph graph;
  const auto constant = [&](const std::string& name, const Tensor& value) {
    return graph.add(graph::Variable{
        .name = name, .role = graph::Role::kConstant, .dtype = value.dtype(), .value = graph::store(value)});
  };
  const graph::TensorId weights = graph.add(graph::Variable{.name = "weights"});
  graph.add(onnx_node("onnx.DequantizeLinear",
                      {constant("q", counting(kInt8, {10, 10})), constant("scale", f32({}, {0.5}))}, weights));
  graph.add(onnx_node("onnx.MatMul", {add_x(graph), weights}, graph.add(graph::Variable{.name = "y"})));
  CHECK(Model::from_bytes(graph::flatgraph_bytes(graph)).treats_rows_alone({{"x", {3, 10}}}));
}

TEST_CASE("a branch on data does not end a stage if it lies on a branch that is not taken") {
  GraphBuilder graph;
  graph.input("x", kFloat32, Shape{3}).input("p", kBool, Shape{}).constant("yes", Tensor::of<bool>({}, {true}));
  graph.op("switch", {"x", "yes"}, {"dead", "live"}).op("switch", {"dead", "p"}, {"a", "b"});
  const Model model = graph.op("merge", {"a", "live"}, {"y"}).output("y").build();
  CHECK(model.plan({}).stops_at.empty());
  check_equal(model.run({{"x", f32({3}, {1, 2, 3})}, {"p", Tensor::of<bool>({}, {false})}}).at("y"),
              f32({3}, {1, 2, 3}));
}

}  // namespace flatrun::test
