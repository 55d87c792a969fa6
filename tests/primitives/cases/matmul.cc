#include "tests/primitives/case.h"
#include "tests/support/layers.h"

namespace flatrun::test {
namespace {

using namespace ops;

constexpr double kTolerance = 2e-5;  // TF32 would be off by some 1e-3

// With weights that the SIMD kernel packs.
void add_packed(Cases& cases, Random& random, Int rows, Int depth, Int columns, const std::vector<int>& threads) {
  const MatMul matmul{false, random.coin(), random.coin() ? 1 : -0.75, random_epilogue(random)};
  const Shape b = matmul.transpose_b ? Shape{columns, depth} : Shape{depth, columns};
  cases.add(matmul, layer_inputs(matmul, floats({rows, depth}), constant(weights(b, depth))),
            {.tolerance = kTolerance, .tuned = "simd:matmul", .threads = threads});
}

std::string tuned_kernel(const MatMul& matmul, const Input& a, const Input& b) {
  if (a.type.dtype != DType::kFloat32 || element_count(a.type.shape) == 0) return "plain";
  if (b.is_constant && !matmul.transpose_a && element_count(batch_of(b.type.shape)) == 1) return "simd:matmul";
  const Int columns = b.type.shape.end()[matmul.transpose_b ? -2 : -1];
  if (!matmul.transpose_a && std::min(a.type.shape.end()[-2], columns) >= 6) return "simd:small_matmul";
  return matmul.scale != 1 && matmul.epilogue.bias ? "plain" : "onednn";  // it would add the bias before it scales
}

void add_product(Cases& cases, Random& random, MatMul matmul, const Input& a, const Input& b, const char* gpu) {
  matmul.epilogue = random_epilogue(random);
  if (!is_float(a.type.dtype)) matmul.epilogue.activation = {};
  cases.add(matmul, layer_inputs(matmul, a, b),
            {.tolerance = kTolerance, .tuned = tuned_kernel(matmul, a, b), .gpu = gpu});
}

void add_any_product(Cases& cases, Random& random, DType dtype, const char* gpu) {
  const MatMul matmul{random.coin(), random.coin(), is_float(dtype) && random.integer(0, 2) == 0 ? 0.3 : 1};
  const Shape sizes = random.shape(3, random.coin() ? 5 : 70);
  const Shape batch = random.shape(random.integer(0, 2), 3);
  const auto factor = [&](const Ints& axes) {
    return any_values(dtype, join(broadcasting_to(random, batch), pick(sizes, axes)));
  };
  const Input a = factor(matmul.transpose_a ? Ints{1, 0} : Ints{0, 1});
  const Input b = factor(matmul.transpose_b ? Ints{2, 1} : Ints{1, 2});
  add_product(cases, random, matmul, a, constant(b, random.coin()), gpu);
}

CASES("the epilogue follows the scale") {
  const MatMul matmul{.transpose_b = true, .scale = 2, .epilogue = {true, true, {UnaryOp::kRelu}}};
  cases.add(matmul, {f32({1, 2}, {1, 2}), constant(f32({2, 2}, {3, 4, -5, 1})), f32({2}, {1, 2}), f32({1, 2}, {-3, 1})},
            {.expected = {f32({1, 2}, {20, 0})}, .tuned = "simd:matmul", .gpu = "gpu:cublaslt"});
}

CASES("every remainder of rows and columns") {
  for (Int rows = 1; rows <= 13; ++rows) {
    for (Int columns = 1; columns <= 66; ++columns) {
      add_packed(cases, random, rows, random.integer(1, 20), columns, {1});
    }
  }
}

CASES("a sum of several passes gets its scale and its epilogue once") {
  for (const Int depth : {512, 513, 1024, 1100}) {
    for (const Int rows : {1, 6, 7, 20, 31}) add_packed(cases, random, rows, depth, random.integer(1, 80), {2});
  }
}

CASES("threads share out rows or panels or both") {
  for (const std::vector<int>& threads : {std::vector{2, 3}, {4, 7}}) {
    add_packed(cases, random, 500, 40, 9, threads);
    add_packed(cases, random, 2, 200, 700, threads);
    add_packed(cases, random, 13, 600, 30, threads);  // one of three shares of these rows is empty
    add_packed(cases, random, 12, 200, 250, threads);
  }
}

CASES("weights that do not stay in cache meet the rows in tall blocks") {
  add_packed(cases, random, 250, 100, 1400, {1});
}

CASES("a few rows sweep large weights") {
  for (const Int rows : {1, 2, 3}) {
    for (const Int columns : {448, 455, 477}) add_packed(cases, random, rows, 300 + columns % 2, columns, {1, 3});
  }
}

CASES("any transposition and batch and epilogue") {
  add_product(cases, random, {}, floats({2, 3, 5, 7}), constant(floats({7, 9})), "gpu:cublaslt");
  add_product(cases, random, {}, floats({5, 7}), constant(floats({1, 1, 7, 9})), "gpu:cublaslt");
  add_product(cases, random, {}, floats({2, 5, 7}), constant(floats({2, 7, 9})), "gpu:cublaslt");
  for (int trial = 0; trial < 160; ++trial) add_any_product(cases, random, DType::kFloat32, "gpu:cublaslt");
  for (int trial = 0; trial < 30; ++trial) add_any_product(cases, random, DType::kFloat64, "gpu:cublaslt");
}

CASES("threads share out small matrices or the parts of one") {
  for (const Int batch : {1, 5}) {
    for (const bool transpose_b : {false, true}) {
      add_product(cases, random, {.transpose_b = transpose_b}, floats({batch, 31, 90}), floats({batch, 90, 90}),
                  "gpu:cublaslt");
    }
  }
}

CASES("integers and empty sums and very many matrices") {
  for (const DType dtype : arithmetic_dtypes()) {
    for (int trial = 0; trial < 3 && is_integer(dtype); ++trial) {
      add_any_product(cases, random, dtype, "gpu:direct_matmul");
    }
  }
  for (const DType dtype : kFloats) {
    add_product(cases, random, {}, uniform(dtype, {2, 5, 0}), uniform(dtype, {0, 7}), "gpu:direct_matmul");
    add_product(cases, random, {.transpose_b = true, .scale = 0.3}, uniform(dtype, {300, 1, 1, 3}),
                uniform(dtype, {220, 2, 3}), "gpu:direct_matmul");
  }
}

// Libraries choose tensor cores for sizes like these.
CASES("as exact as the precision says") {
  for (const Precision precision : {Precision::kFloat32, Precision::kTf32, Precision::kFloat16}) {
    for (const DType dtype : kFloats) {
      for (const bool is_constant : {false, true}) {
        const auto add = [&](const auto& layer, const Shape& x, const Shape& w, const char* gpu) {
          const bool rounds = dtype == DType::kFloat32 && precision != Precision::kFloat32;
          cases.add(layer, {uniform(dtype, x), constant(uniform(dtype, w), is_constant)},
                    {.tolerance = 1e-4,
                     .tuned = kAnyKernel,
                     .gpu = gpu,
                     .gpu_tolerance = rounds ? 2e-2 : 1e-4,
                     .precision = precision});
        };
        add(MatMul{}, {128, 64}, {64, 128}, "gpu:cublaslt");
        add(MatMul{.transpose_a = true}, {2, 1, 33, 7}, {3, 33, 5}, "gpu:cublaslt");
        add(Conv{square_window(1)}, {2, 8, 8, 64}, {32, 64, 1, 1}, "gpu:cublaslt");
        add(Conv{square_window(3, 1)}, {2, 16, 16, 16}, {32, 16, 3, 3}, "gpu:cudnn_conv");
        add(Conv{{{3, 3}, {1, 1}, {1, 1}, {0, 2}, {1, 1}}}, {1, 9, 7, 3}, {5, 3, 3, 3}, "gpu:cudnn_conv");
      }
    }
  }
}

}  // namespace
}  // namespace flatrun::test
