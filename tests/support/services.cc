#include "tests/support/services.h"

#include <cstring>
#include <filesystem>

#include "tests/support/tensors.h"

namespace flatrun::test {

Model network(const ModelOptions& options) {
  GraphBuilder graph;
  graph.input("x", DType::kFloat32).constant("w", Random(7).f32({kNetworkWidth, kNetworkWidth}));
  graph.op("matmul", {"x", "w"}, {"a"}).op("tanh", {"a"}, {"b"}).op("matmul", {"b", "w"}, {"c"});
  return graph.op("softmax", {"c"}, {"y"}, {.ints = {-1}}).output("y").build(options);
}

Model counting_loop(const ModelOptions& options) {
  GraphBuilder graph;
  graph.input("n", DType::kInt32).constant("zero", f64({}, {0})).constant("one", f64({}, {1}));
  graph.op("enter", {"zero"}, {"start"}, {.ints = {1}}).op("merge", {"start", "next"}, {"i"});
  graph.op("not_equals", {"i", "n"}, {"holds"}).op("loop_cond", {"holds"}, {"go"});
  graph.op("switch", {"i", "go"}, {"done", "body"}).op("exit", {"done"}, {"count"});
  graph.op("add", {"body", "one"}, {"i+1"}).op("next_iteration", {"i+1"}, {"next"});
  return graph.output("count").build(options);
}

CustomOp copying_op() {
  return {.name = "copy",
          .infer = [](const CustomNode&, const std::vector<TensorType>& inputs) { return inputs; },
          .compute =
              [](const CustomNode&, std::span<const Tensor> inputs, std::span<Tensor> outputs) {
                std::memcpy(outputs[0].data(), inputs[0].data(), inputs[0].byte_size());
              }};
}

std::ptrdiff_t thread_count() { return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {}); }

}  // namespace flatrun::test
