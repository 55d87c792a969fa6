// Each of these would take hours if it could not be interrupted.
#include <chrono>

#include "tests/support/tensors.h"

namespace flatrun::test {
namespace {

using enum DType;

// The last of the results is the one that is asked for.
void check_times_out(const std::string& name, const std::vector<Tensor>& inputs, const OpArguments& arguments,
                     const std::vector<std::string>& results) {
  GraphBuilder builder;
  std::vector<std::string> names;
  NamedTensors feeds;
  for (const Tensor& input : inputs) {
    builder.input(names.emplace_back("x" + std::to_string(names.size())), input.dtype());
    feeds.emplace(names.back(), input);
  }
  const Model model = builder.op(name, names, results, arguments).build();
  check_error([&] { model.run(feeds, {results.back()}, {.timeout = std::chrono::milliseconds(500)}); }, "timeout",
              ErrorKind::kTimeout);
}

Tensor zeros(DType dtype, const Shape& shape) { return op("zeros_as", {Tensor(dtype, shape)}); }

}  // namespace

TEST_CASE("a timeout ends negative sampling") {
  const Tensor none = f32({0}, {});
  const Tensor words = zeros(kInt32, {1 << 16});
  const Tensor table = zeros(kFloat32, {4, 4096});
  check_times_out("skipgram",
                  {words, words, i32({0}, {}), none, table, none, table, f32({2}, {0.5, 0.5}), f32({2}, {1, 2}),
                   f64({}, {0.01}), i64({}, {1}), none},
                  {.ints = {1, 1 << 16}}, {"words", "targets", "path", "codes", "vectors"});
}

TEST_CASE("a timeout ends the suppression of boxes that never overlap") {
  constexpr int kBoxes = 1 << 21;
  check_times_out("non_max_suppression", {zeros(kFloat32, {kBoxes, 4}), zeros(kFloat32, {kBoxes})}, {.ints = {kBoxes}},
                  {"kept"});
}

}  // namespace flatrun::test
