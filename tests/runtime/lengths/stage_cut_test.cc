#include "graph/tensor/shape.h"
#include "tests/support/services.h"
#include "tests/support/tensors.h"

namespace flatrun::test {

TEST_CASE("what follows the last use of one length is planned for the other alone") {
  int lowerings = 0;
  CustomOp watcher = copying_op();
  watcher.infer = [&](const CustomNode&, const std::vector<TensorType>& inputs) {
    ++lowerings;
    return inputs;
  };
  // The reshape reads data, so the product starts a second stage.
  GraphBuilder graph;
  graph.input("alignment", DType::kFloat32).input("flat", DType::kFloat32).input("shape", DType::kInt64);
  graph.op("reshape", {"flat", "shape"}, {"letters"}).op("matmul", {"alignment", "letters"}, {"0"});
  for (int i = 0; i < 4; ++i) graph.op("add", {std::to_string(i), std::to_string(i)}, {std::to_string(i + 1)});
  const Model model = graph.op(watcher, {"4"}, {"y"}).build();

  const auto check_run = [&](Int letters, Int frames) {
    const auto ones = [](const Shape& shape) { return Tensor::of(shape, std::vector(element_count(shape), 1.F)); };
    const NamedTensors inputs{{"alignment", ones({frames, letters})},
                              {"flat", ones({2 * letters})},
                              {"shape", Tensor::of<Int>({2}, {letters, 2})}};
    check_equal(model.run(inputs).at("y"),
                Tensor::of({frames, 2}, std::vector(2 * frames, 16.F * static_cast<float>(letters))));
  };
  check_run(3, 5);
  check_run(4, 9);
  const int before = lowerings;
  check_run(6, 9);
  check_run(3, 9);
  CHECK(lowerings == before);
  check_run(4, 1);
  check_run(3, 5);
}

}  // namespace flatrun::test
