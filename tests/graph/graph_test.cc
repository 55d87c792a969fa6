#include "graph/graph.h"

#include "tests/support/tensors.h"

namespace flatrun::test {

TEST_CASE("tensors are found by name as a graph grows, and no name is taken twice") {
  graph::Graph graph;
  CHECK(graph.find("0") == graph::kNone);
  constexpr graph::TensorId kCount = 1000;
  for (graph::TensorId tensor = 0; tensor < kCount; ++tensor) {
    const std::string name = std::to_string(tensor);
    REQUIRE(graph.find(name) == graph::kNone);
    REQUIRE(graph.add(graph::Variable{.name = name}) == tensor);
  }
  check_error([&] { graph.add(graph::Variable{.name = "7"}); }, "two tensors are named '7'",
              ErrorKind::kInvalidArgument);
  for (graph::TensorId tensor = 0; tensor < kCount; ++tensor) REQUIRE(graph.find(std::to_string(tensor)) == tensor);
}

}  // namespace flatrun::test
