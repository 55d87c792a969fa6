#include "tests/support/tensors.h"

namespace flatrun::test {

using enum DType;

TEST_CASE("check_numerics passes finite values on, and otherwise fails with its message") {
  const Tensor message = Tensor::of<std::string>({}, {"in the loss"});
  check_equal(op("check_numerics", {f32({2}, {1, -2}), message}), f32({2}, {1, -2}));
  check_equal(op("check_numerics", {f32({0}, {}), message}), f32({0}, {}));
  check_refused("check_numerics", {f32({2}, {1, kNan}), message}, {}, "NaN or infinity: in the loss");
  check_refused("check_numerics", {tensor(kFloat16, {}, {-kInf})}, {}, "NaN or infinity");
}

TEST_CASE("expose passes each input on, and print_variable gives 0") {
  check_equal(evaluate("expose", {f32({}, {1}), i32({1}, {2})}).at(1), i32({1}, {2}));
  check_equal(op("print_variable", {f32({}, {1})}), i32({}, {0}));
}

}  // namespace flatrun::test
