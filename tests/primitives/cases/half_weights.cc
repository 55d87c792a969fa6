// Large float32 weights whose values fit into 16 bits, and so are packed that way.
#include "ops/primitives/recurrent.h"
#include "ops/primitives/tied_gather.h"
#include "tests/primitives/case.h"
#include "tests/support/layers.h"

namespace flatrun::test {
namespace {

using namespace ops;

constexpr std::array kHalves{DType::kFloat16, DType::kBFloat16};

Input half_weights(DType half, const Shape& shape, Int depth) {
  const Input wide = weights(shape, depth);
  return {wide.type, [=](Random& random) { return wide.fill(random).to(half).to(DType::kFloat32); }};
}

void add_matmul(Cases& cases, Random& random, DType half, Int rows, Int depth, Int columns) {
  const MatMul matmul{false, random.coin(), random.coin() ? 1 : -0.75, random_epilogue(random)};
  const Shape b = matmul.transpose_b ? Shape{columns, depth} : Shape{depth, columns};
  cases.add(matmul, layer_inputs(matmul, floats({rows, depth}), constant(half_weights(half, b, depth))),
            {.tolerance = 2e-5, .holds_in_float64 = false, .tuned = "simd:matmul"});
}

void add_conv(Cases& cases, Random& random, const Window& window, const Input& image, const Input& filters,
              const char* kernel) {
  const Conv conv{.window = window, .epilogue = random_epilogue(random)};
  cases.add(conv, layer_inputs(conv, image, constant(filters)),
            {.tolerance = 2e-5, .holds_in_float64 = false, .tuned = kernel});
}

CASES("16-bit weights are widened in registers or by panels") {
  for (const DType half : kHalves) {
    for (const Int rows : {1, 2, 3, 4, 5, 6, 7, 18, 19, 61}) add_matmul(cases, random, half, rows, 331, 99 + rows);
    for (const Int columns : {7, 20, 40, 64}) add_matmul(cases, random, half, 20, 4700, columns);
  }
}

CASES("a few rows sweep 16-bit weights") {
  for (const DType half : kHalves) {
    for (const Int rows : {1, 2, 3}) add_matmul(cases, random, half, rows, 300 + rows, 440 + 11 * rows);
  }
}

CASES("one weight that does not fit into 16 bits keeps them all in float32") {
  for (const double odd : {1 + 0x1p-12, 0x1.01p-30, 65536.5, kInf, kNan}) {
    const Input b = with_value(half_weights(DType::kFloat16, {3, 11000}, 3), odd, {32999});
    cases.add(MatMul{}, {f32({1, 3}, {0, 0, 1}), constant(b)}, {.holds_in_float64 = false, .tuned = "simd:matmul"});
  }
}

CASES("filters of 16 bits") {
  for (const DType half : kHalves) {
    const auto filters = [&](Int count, Int channels, Int side) {
      return half_weights(half, {count, channels, side, side}, channels * side * side);
    };
    add_conv(cases, random, square_window(1), floats({1, 5, 5, 200}), filters(170, 200, 1), "simd:pointwise_conv");
    add_conv(cases, random, square_window(5, 2), floats({1, 5, 6, 41}), filters(35, 41, 5), "simd:conv");
    add_conv(cases, random, square_window(3, 1), floats({7, 2, 2, 131}), filters(133, 131, 3), "simd:winograd_2x2");
    // The tile with the large pixel is summed directly.
    add_conv(cases, random, square_window(3, 1), with_value(floats({7, 4, 4, 83}), 1e9, {0}), filters(90, 83, 3),
             "simd:winograd_4x4");
  }
}

CASES("recurrent weights of 16 bits") {
  // The larger has more rows than are widened at once.
  for (const auto& [half, units, batch] : {std::tuple<DType, Int, Int>{kHalves[0], 107, 2}, {kHalves[1], 515, 19}}) {
    cases.add(Gru{.reset_first = batch == 2},
              {floats({2, batch, 3 * units}), constant(half_weights(half, {units, 3 * units}, units)),
               floats({batch, units}), integers(DType::kBool, {2, batch}, 0, 4), floats({units})},
              {.tolerance = 2e-5, .holds_in_float64 = false, .tuned = "simd:gru", .threads = {1}});
  }
}

CASES("rows of a packed table") {
  const Checks tuned{.tuned = "simd:tied_gather"};
  const Tensor table = f32({3, 2}, {1, 2, 3, 4, 5, 6});
  cases.add(TiedGather{Negatives::kWrap}, {i64({2}, {-1, 0}), constant(table)},
            {.expected = {f32({2, 2}, {5, 6, 1, 2})}, .tuned = "simd:tied_gather"});
  cases.add(TiedGather{}, {i64({}, {-1}), constant(table)},
            {.error = "index -1 is out of range", .tuned = "simd:tied_gather"});
  cases.add(TiedGather{}, {i64({1}, {0}), floats({3})}, {.error = "must be a float32 matrix"});
  const Input indices = with_value(integers(DType::kInt64, {4, 50}, 0, 900), 900, {0});
  cases.add(TiedGather{}, {indices, constant(floats({901, 37}))}, tuned);
  for (const DType half : kHalves)
    cases.add(TiedGather{}, {indices, constant(half_weights(half, {901, 37}, 1))}, tuned);
}

}  // namespace
}  // namespace flatrun::test
