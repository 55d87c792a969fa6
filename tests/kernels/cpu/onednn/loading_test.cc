// A program of its own, since the library is never unloaded.
#include "tests/support/files.h"

namespace flatrun::test {
namespace {

bool is_loaded() { return read_file("/proc/self/maps").find("libdnnl") != std::string::npos; }

}  // namespace

TEST_CASE("oneDNN is loaded only when a kernel needs it") {
  Random random(1);
  GraphBuilder graph;
  graph.input("a", DType::kFloat32).constant("b", random.f32({256, 256})).op("matmul", {"a", "b"}, {"y"});
  const Model model = graph.build();
  const Tensor a = random.f32({256, 256});
  model.run({{"a", a}});
  CHECK_FALSE(is_loaded());
  model.run({{"a", a}, {"b", a}});
  CHECK(is_loaded());
}

}  // namespace flatrun::test
