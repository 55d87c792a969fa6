// Gathers from packed tables. Every case compares its results with the unoptimised program's.
#include "ops/primitives/packing.h"

#include "tests/support/programs.h"

namespace flatrun::test {
namespace {

using namespace ops;

// Of a table [40, width], which `finish` changes with the help of factors of this shape.
int unpacked_while_running(int bits, Int width, const Shape& factors, const std::function<Value(Value, Value)>& finish,
                           Int axis = 0) {
  Random random(1);
  const std::vector inputs{i64({2, 3}, {0, -1, 5, 5, 2, 1}),
                           random.tensor(DType::kUInt8, {1, 5 * width * bits}, 0, 255), random.f32({1 << bits}),
                           random.f32(factors)};
  const Formula formula = [&](const Values& x) {
    const Value table = reshape(emit(Unpack{bits, 40 * width}, {x[1], x[2]}), {40, width});
    return Values{gather(finish(table, x[3]), x[0], axis, Negatives::kWrap)};
  };
  return check_against_plain(formula, inputs, 1).count("unpack");
}

Value product(Value table, Value factors) { return table * factors; }

}  // namespace

TEST_CASE("only the gathered rows are unpacked and scaled") {
  for (const int bits : {2, 4, 8}) {
    for (const Shape& scales : {Shape{}, Shape{40, 1}, Shape{40}}) {
      CHECK(unpacked_while_running(bits, 40, scales, product) == 1);
    }
  }
  const auto by_blocks = [](Value table, Value scales) {
    return cast(reshape(reshape(table, {40, 3, 4}) * scales, {40, 12}), DType::kFloat64);
  };
  CHECK(unpacked_while_running(4, 12, {40, 3, 1}, by_blocks) == 1);
}

TEST_CASE("a table is unpacked as a whole if its rows are not runs of bytes") {
  CHECK(unpacked_while_running(4, 7, {}, product) == 0);
  CHECK(unpacked_while_running(8, 8, {}, product, 1) == 0);
  CHECK(unpacked_while_running(8, 40, {}, [](Value table, Value) { return transposed(table); }) == 0);
}

}  // namespace flatrun::test
