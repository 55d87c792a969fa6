#include "graph/spelling.h"

#include "tests/support/tensors.h"

namespace flatrun::test {
namespace {

std::string suggestion(std::string_view typed, const std::vector<std::string>& names) {
  graph::Speller speller(typed);
  for (const std::string& name : names) speller.consider(name);
  return speller.suggestion();
}

TEST_CASE("a letter may be missing, extra, wrong, swapped or of another case") {
  for (const char* typed : {"imge", "images", "imege", "imgae", "IMAGE"}) {
    CHECK(suggestion(typed, {"mask", "image"}) == "; did you mean 'image'?");
  }
}

TEST_CASE("the closest name wins, and a distant one is not offered") {
  CHECK(suggestion("input_id", {"input_idxs", "input_ids", "input_idx"}) == "; did you mean 'input_ids'?");
  CHECK(suggestion("x", {"y"}).empty());
  CHECK(suggestion("labels", {"logits"}).empty());
  CHECK(suggestion(std::string(500, 'a'), {std::string(501, 'a')}).empty());
}

}  // namespace
}  // namespace flatrun::test
