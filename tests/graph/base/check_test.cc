#include "graph/base/check.h"

#include <string>

#include "tests/support/tensors.h"

namespace flatrun::test {
namespace {

std::string message_about(const std::string& name, const Shape& values) {
  try {
    try {
      fail(ErrorKind::kUnsupported, "found {}", values);
    } catch (...) {
      rethrow_in(text("node '{}'", name));
    }
  } catch (const Error& error) {
    return error.what();
  }
}

TEST_CASE("a long list in a message shows its start and its length") {
  CHECK(message_about("n", {2, -1}) == "node 'n': found [2, -1]");
  CHECK(message_about("n", Shape(100'000, 7)) == "node 'n': found [7, 7, 7, 7, 7, 7, 7, 7, ... (100000 entries)]");
}

TEST_CASE("a long message loses its middle, and no part of a character") {
  for (const std::string margin : {"", "x", "xx"}) {
    std::string name = margin;
    for (int i = 0; i < 10'000; ++i) name += "€";
    const std::string message = message_about(name + margin, {3});
    CHECK(message.size() <= 2000);
    CHECK(message.starts_with("node '" + margin + "€"));
    CHECK(message.find("€ ... €") != std::string::npos);
    CHECK(message.ends_with("€" + margin + "': found [3]"));
  }
}

}  // namespace
}  // namespace flatrun::test
