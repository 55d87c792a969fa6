#include "graph/formats/flatgraph/codes.h"
#include "graph/formats/flatgraph/writer.h"
#include "tests/support/tensors.h"

namespace flatrun::test {
namespace {

void check_unsupported(graph::Node node, const std::string& message) {
  graph::Graph graph;
  node.name = "n";
  node.outputs = {graph.add(graph::Variable{.name = "y"})};
  graph.add(node);
  check_error([&] { Model::from_bytes(graph::flatgraph_bytes(graph)); }, "unsupported op: " + message,
              ErrorKind::kUnsupported);
}

}  // namespace

TEST_CASE("an op that is left out is refused by name and with the reason, however the file names it") {
  check_unsupported({.op = "TestOp2i2o"}, "TestOp2i2o (node 'n'; it exists only for libnd4j's own tests)");
  check_unsupported({.op = "print_affinity"}, "print_affinity (node 'n'; it prints");
  check_unsupported({.number = graph::op_hash("firas_sparse")}, "firas_sparse (node 'n'; it is an experiment");
  check_unsupported({.number = graph::op_hash("encode_bitmap")}, "encode_bitmap (node 'n'; it compresses gradients");
  check_unsupported({.family = graph::OpFamily::kLogic, .number = 20}, "Conditional (node 'n'; SameDiff abandoned");
  check_unsupported({.op = "ExternalErrorsFn", .family = graph::OpFamily::kLogic}, "ExternalErrorsFn (node 'n')");
}

}  // namespace flatrun::test
