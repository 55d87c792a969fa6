// Writes the SameDiff graphs that the tests need and cannot make from Python, into the current folder.
#include "flatrun/flatrun.h"
#include "tests/support/services.h"

int main() {  // NOLINT(bugprone-exception-escape)
  using flatrun::DType;
  flatrun::test::counting_loop().save("loop.fb");
  const flatrun::OpArguments arguments{.ints = {1, -2}, .floats = {0.5}, .bools = {true}, .dtypes = {DType::kInt8}};
  flatrun::GraphBuilder graph;
  graph.input("x", DType::kFloat32).op(flatrun::test::copying_op(), {"x"}, {"y"}, arguments);
  graph.build().save("copy.fb");
}
