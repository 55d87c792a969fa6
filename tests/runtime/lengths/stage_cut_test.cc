#include "runtime/lengths/stage_cut.h"

#include "graph/formats/model_file.h"
#include "runtime/plan/task_lowering.h"
#include "tests/support/tensors.h"

namespace flatrun::test {
namespace {

// The reshape reads data, so the product starts a second stage, unless its letters are fed.
Model aligner() {
  GraphBuilder graph;
  graph.input("alignment", DType::kFloat32).input("flat", DType::kFloat32).input("shape", DType::kInt64);
  graph.op("reshape", {"flat", "shape"}, {"letters"}).op("matmul", {"alignment", "letters"}, {"0"});
  for (int i = 0; i < 4; ++i) graph.op("add", {std::to_string(i), std::to_string(i)}, {std::to_string(i + 1)});
  return graph.build();
}

TEST_CASE("a stage is cut after the last use of a length that it is soon done with") {
  const runtime::BoundGraph graph(graph::read_model(aligner().to_bytes()));
  const graph::TensorId alignment = graph.source().id_of("alignment");
  const graph::TensorId letters = graph.source().id_of("letters");
  const runtime::Schedule schedule(graph, {alignment, letters}, {graph.source().id_of("4")});
  const runtime::Backend backend({});
  const runtime::Slots slots = slots_without_data(schedule, {{DType::kFloat32, {5, 3}}, {DType::kFloat32, {3, 2}}});
  const runtime::StageSite site{graph, schedule, 0, backend};
  CHECK(find_cut(site, slots, {{alignment, 1}, {letters, 0}}) == 1);
  CHECK(!find_cut(site, slots, {{alignment, 0}}));
}

TEST_CASE("a stage with two lengths is right as both change") {
  const Model model = aligner();
  const auto ones = [](const Shape& shape) { return Tensor::of(shape, std::vector(element_count(shape), 1.F)); };
  for (const auto& [letters, frames] : {std::pair<Int, Int>{3, 5}, {4, 9}, {6, 9}, {3, 12}, {4, 1}, {5, 20}, {3, 5}}) {
    const NamedTensors inputs{{"alignment", ones({frames, letters})},
                              {"flat", ones({2 * letters})},
                              {"shape", Tensor::of<Int>({2}, {letters, 2})}};
    check_equal(model.run(inputs).at("4"),
                Tensor::of({frames, 2}, std::vector(2 * frames, 16.F * static_cast<float>(letters))));
  }
}

}  // namespace
}  // namespace flatrun::test
