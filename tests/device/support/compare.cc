#include "tests/device/support/compare.h"

#include <algorithm>
#include <array>

#include "tests/support/layers.h"

namespace flatrun::test {
namespace {

using namespace ops;

// A plain one is of the kind that cuDNN pools with.
Window window_for_device(Random& random, bool plain) {
  Window window;
  for (Int axes = random.integer(1, 3); axes > 0; --axes) {
    window.size.push_back(random.integer(1, 3));
    window.strides.push_back(random.integer(1, 3));
    window.dilations.push_back(plain ? 1 : random.integer(1, 2));
    window.before.push_back(random.integer(0, plain ? window.size.back() - 1 : 3));
    window.after.push_back(plain ? window.before.back() : random.integer(0, 3));
  }
  return window;
}

}  // namespace

Outcome check_on_device(const Formula& formula, const std::vector<Tensor>& inputs, const Comparison& how, Place place) {
  const Outcome plain = run_formula(formula, inputs, {.threads = 1, .optimize = false}, how.first_constant);
  Outcome found = run_formula(formula, inputs, {.device = "cuda", .optimize = how.optimize, .precision = how.precision},
                              how.first_constant);
  CAPTURE(found.kernels);
  CHECK(found.count("gpu:") + found.count("transfer:") == std::ssize(found.kernels));
  for (std::size_t output = 0; output < plain.results.size(); ++output) {
    CAPTURE(output);
    check_close(found.results[output], plain.results[output], how.tolerance, place);
  }
  return found;
}

Formula just(const Primitive& primitive) {
  return [primitive](const Values& inputs) { return inputs[0].program().emit(primitive, inputs); };
}

bool accepts(const Primitive& primitive, const Types& inputs) try {
  primitive.infer(inputs);
  return true;
} catch (const Error&) {
  return false;
}

std::vector<DType> arithmetic_dtypes() {
  std::vector<DType> dtypes = numeric_dtypes();
  std::erase_if(dtypes, [](DType dtype) { return is_float(dtype) && size_of(dtype) == 2; });
  return dtypes;
}

Tensor random_tensor(Random& random, DType dtype, const Shape& shape) {
  return is_integer(dtype) ? random.tensor(DType::kInt64, shape, -101, 101).to(dtype) : random.tensor(dtype, shape);
}

double tolerance_for(DType dtype, double of_float32) {
  if (!is_float(dtype)) return 0;
  return dtype == DType::kFloat64 ? of_float32 * 1e-7 : of_float32;
}

template <class Product>
Outcome check_product(Random& random, Product product, DType dtype, const Shape& x, const Shape& weights) {
  using enum UnaryOp;
  constexpr std::array kActivations{kIdentity, kRelu, kClip, kGelu, kLeakyRelu};
  const Shape result = product.infer({{dtype, x}, {dtype, weights}}).shape;
  const Epilogue epilogue{
      random.coin(), random.coin(), {kActivations[is_float(dtype) ? random.integer(0, 4) : 0], -0.25, 0.75}};
  product.epilogue = epilogue;
  const bool constant_weights = random.coin();
  CAPTURE(to_string(dtype), x, weights, constant_weights, epilogue.bias, epilogue.residual,
          name_of(epilogue.activation.op));
  const Formula formula = [&](const Values& given) {
    Values inputs{given[0], given[2]};
    if (epilogue.bias) inputs.push_back(given[3]);
    if (epilogue.residual) inputs.push_back(given[1]);
    return Values{emit(product, inputs)};
  };
  std::vector<Tensor> inputs;
  for (const Shape& shape : {x, result, weights, {result.back()}}) {
    inputs.push_back(random_tensor(random, dtype, shape));
  }
  // TF32 would be off by some 1e-3.
  return check_on_device(formula, inputs,
                         {.tolerance = tolerance_for(dtype, std::is_same_v<Product, Conv> ? 1e-4 : 2e-5),
                          .first_constant = constant_weights ? 2 : SIZE_MAX});
}

template Outcome check_product(Random&, MatMul, DType, const Shape&, const Shape&);
template Outcome check_product(Random&, Conv, DType, const Shape&, const Shape&);

Outcome check_random_matmul(Random& random, DType dtype) {
  const MatMul matmul{random.coin(), random.coin(), is_float(dtype) && random.coin() ? 0.3 : 1};
  Shape sizes = random.shape(3, random.coin() ? 4 : 70);
  if (!is_float(dtype)) sizes[0] += kSmallConstant;
  const Shape batch = random.shape(random.integer(0, 2), 3);
  const auto factor = [&](const Ints& axes) {
    Shape shape(batch.begin() + (random.coin() ? 0 : random.integer(0, std::ssize(batch))), batch.end());
    for (Int& extent : shape) extent = random.integer(0, 3) == 0 ? 1 : extent;
    return join(shape, pick(sizes, axes));
  };
  const Shape a = factor(matmul.transpose_a ? Ints{1, 0} : Ints{0, 1});
  const Shape b = factor(matmul.transpose_b ? Ints{2, 1} : Ints{1, 2});
  CAPTURE(matmul.transpose_a, matmul.transpose_b, matmul.scale);
  return check_product(random, matmul, dtype, a, b);
}

Outcome check_random_conv(Random& random, DType dtype, Int groups, Int depth, Int filters_of_group) {
  const Window window = window_for_device(random, random.coin());
  const Shape image = random_image(random, window, groups * depth);
  CAPTURE(window.strides, window.dilations, window.before, window.after, groups);
  return check_product(random, Conv{window, groups}, dtype, image,
                       join({groups * filters_of_group, depth}, window.size));
}

Outcome check_random_pool(Random& random, DType dtype, PoolOp op) {
  Pool pool{op, window_for_device(random, random.coin())};
  if (random.integer(0, 3) == 0) pool.overhang = pool.window.after;
  const Shape image = random_image(random, pool.window, random.integer(1, 9));
  const auto& [size, strides, dilations, before, after] = pool.window;
  CAPTURE(to_string(dtype), op, image, size, strides, dilations, before, after, pool.overhang);
  return check_on_device(just(pool), {random.tensor(dtype, image)}, {.tolerance = tolerance_for(dtype, 4e-6)});
}

}  // namespace flatrun::test
