// Recurrences and attention.
#include <algorithm>
#include <array>
#include <optional>
#include <span>

#include "ops/expr/attention.h"
#include "ops/primitives/attention.h"
#include "ops/primitives/recurrent.h"
#include "tests/device/support/compare.h"

namespace flatrun::test {
namespace {

using namespace ops;
using enum Attention::Zeros;

template <class P>
void check_recurrence(Random& random, const P& primitive, Int gates, DType dtype, Int steps) {
  const Int batch = random.integer(1, 9);
  const Int units = random.integer(1, 40);
  CAPTURE(P::kName, to_string(dtype), steps, batch, units, primitive.reverse);
  std::vector inputs{random.tensor(dtype, {steps, batch, gates * units}),
                     random.tensor(dtype, {units, gates * units}, -0.3, 0.3), random.tensor(dtype, {batch, units}),
                     random.tensor(DType::kInt32, {steps, batch}, 0, 5).to(DType::kBool)};
  if (std::is_same_v<P, Lstm>) {
    inputs.insert(inputs.end(), {random.tensor(dtype, {batch, units}), random.tensor(dtype, {3 * units})});
  }
  if (std::is_same_v<P, Gru>) inputs.push_back(random.tensor(dtype, {units}));
  const Comparison how{tolerance_for(dtype, 2e-5), random.coin() ? 1 : SIZE_MAX};
  CHECK(check_on_device(just(primitive), inputs, how).count("gpu:" + std::string(P::kName)) == 1);
}

Values spelled_out(const Attention& attention, const Values& x) {
  Value scores = emit(MatMul{.transpose_b = true, .scale = attention.scale}, {x[0], x[1]});
  if (x.size() > Attention::kMask) scores = scores + x[Attention::kMask];
  Value weights = attention.zeros == kWithoutKeys ? weights_or_zeros(scores) : softmax(scores, -1);
  if (attention.zeros == kAll) weights = unary(UnaryOp::kReplaceNan, weights);
  const Value result = matmul(weights, x[2]);
  return {attention.heads_inside ? transpose(result, {0, 2, 1, 3}) : result};
}

struct Sizes {
  Shape heads;  // [batch, heads]
  Int queries;
  Int keys;
  Int depth;
  Int value_depth;
};

void check_attention(Random& random, Attention attention, const Sizes& sizes, const std::optional<Tensor>& mask) {
  const auto& [heads, queries, keys, depth, value_depth] = sizes;
  CAPTURE(heads, queries, keys, depth, value_depth, mask.has_value(), attention.zeros);
  std::vector<Tensor> inputs;
  for (const Shape& matrix : {Shape{queries, depth}, {keys, depth}, {keys, value_depth}}) {
    const Shape shape = join(heads, matrix);
    attention.views[inputs.size()] = {shape, row_major_strides(shape)};
    inputs.push_back(random.f32(shape));
  }
  if (mask) inputs.push_back(*mask);
  const Outcome outcome = check_on_device(just(attention), inputs, {1e-5});
  CHECK(outcome.count("gpu:attention") == 1);
  const Formula formula = [&](const Values& x) { return spelled_out(attention, x); };
  check_close(outcome.results[0], run_formula(formula, inputs, {.optimize = false}).results[0], 1e-5);
}

}  // namespace

TEST_CASE("recurrences agree in both directions, with steps left out") {
  using enum UnaryOp;
  Random random(1);
  for (const DType dtype : kFloats) {
    for (const Int steps : {0, 1, 2, 5, 6}) {
      const bool reverse = steps % 2 == 1;
      check_recurrence(random, Rnn{reverse}, 1, dtype, steps);
      check_recurrence(random, Gru{reverse}, 3, dtype, steps);
      check_recurrence(random, Lstm{.reverse = reverse}, 4, dtype, steps);
      const Activations unusual{{kHardSigmoid, 0.2, 0.5}, {kSoftsign}, {kScaledTanh, 0.5, 2}, 0.7};
      check_recurrence(random, Rnn{!reverse, unusual}, 1, dtype, steps);
      check_recurrence(random, Gru{!reverse, unusual, /*reset_first=*/true}, 3, dtype, steps);
      check_recurrence(random, Lstm{!reverse, unusual, 0.4, /*coupled=*/steps == 5, /*keeps_cells=*/true}, 4, dtype,
                       steps);
    }
  }
}

TEST_CASE("attention agrees for sizes on both sides of a tile's, and any broadcast of the mask") {
  Random random(2);
  const auto one_of = [&](const Ints& choices) { return choices[random.integer(0, std::ssize(choices) - 1)]; };
  const Ints depths{1, 3, 32, 64, 65, 128};
  for (int trial = 0; trial < 40; ++trial) {
    const Sizes sizes{random.shape(2, 3), one_of({1, 15, 16, 17, 50}), one_of({1, 7, 64, 65, 150}), one_of(depths),
                      one_of(depths)};
    Shape mask = join(sizes.heads, {sizes.queries, sizes.keys});
    for (Int& extent : mask) extent = random.coin() ? 1 : extent;
    mask.erase(mask.begin(), mask.begin() + random.integer(0, 2));
    check_attention(random, {.scale = 0.3, .heads_inside = random.coin()}, sizes,
                    trial % 4 == 0 ? std::nullopt : std::optional(random.tensor(DType::kFloat32, mask, -4, 4)));
  }
}

TEST_CASE("attention agrees in the tall tiles that many queries get") {
  Random random(3);
  check_attention(random, {.scale = 0.5}, {{2, 62}, 133, 70, 9, 6}, random.f32({133, 70}));
  check_attention(random, {.scale = 0.2, .heads_inside = true}, {{3, 41}, 134, 66, 66, 67}, random.f32({134, 66}));
}

TEST_CASE("attention survives masks that hide whole tiles, or all of a query's keys") {
  constexpr Int kKeys = 150;
  Random random(4);
  for (const double hidden : {-kInf, static_cast<double>(std::numeric_limits<float>::lowest())}) {
    std::vector<double> mask;
    for (const auto& [first, end] : {std::pair<Int, Int>{0, 1}, {140, kKeys}, {70, 75}, {0, 0}, {0, kKeys}}) {
      for (Int key = 0; key < kKeys; ++key) mask.push_back(key >= first && key < end ? 0 : hidden);
    }
    for (const Attention::Zeros zeros : {kNone, kWithoutKeys, kAll}) {
      check_attention(random, {.zeros = zeros}, {{1, 2}, 5, kKeys, 8, 8}, f32({5, kKeys}, mask));
    }
  }
}

TEST_CASE("attention shares keys within groups of heads, and hides those that are not seen") {
  Random random(6);
  Attention attention{.scale = 0.3, .hidden_score = -1};
  std::vector inputs{random.f32({2, 6, 19, 8}), random.f32({2, 2, 70, 8}), random.f32({2, 3, 70, 5})};
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Shape& shape = inputs[i].shape();
    attention.views[i] = {{2, 6, shape[2], shape[3]}, row_major_strides(shape), 0, 6 / shape[1]};
  }
  inputs.push_back(random.f32({70}));
  inputs.push_back(random.tensor(DType::kInt32, {2, 1, 19, 70}, 0, 2).to(DType::kBool));
  CHECK(check_on_device(just(attention), inputs, {1e-5}).count("gpu:attention") == 1);
}

TEST_CASE("attention agrees on NaN, infinite and huge numbers, also in rows that are not used") {
  constexpr Int kKeys = 70;
  Random random(7);
  for (int trial = 0; trial < 45; ++trial) {
    std::vector inputs{random.f32({2, 1, 5, 4}),
                       random.f32({2, 1, kKeys, 4}),
                       random.f32({2, 1, kKeys, 3}),
                       random.f32({5, kKeys}),
                       bools({kKeys}, std::vector<double>(kKeys, 1)),
                       random.tensor(DType::kInt32, {2, 1, 1, kKeys}, 0, 2).to(DType::kBool)};
    const auto odd = static_cast<float>(std::array{kNan, kInf, -kInf}[trial / 3 % 3]);
    std::fill_n(inputs[Attention::kMask].values<float>().begin(), kKeys, -kInf);
    for (int i = 0; i < 3; ++i) {
      const std::span values = inputs[random.integer(0, Attention::kMask)].values<float>();
      values[random.integer(0, std::ssize(values) - 1)] = odd;
    }
    if (trial >= 36) inputs[Attention::kValues] = random.tensor(DType::kFloat32, {2, 1, kKeys, 3}, 1e38, 3e38);
    Attention attention{.zeros = std::array{kNone, kWithoutKeys, kAll}[trial % 3]};
    for (int i = 0; i < 3; ++i) attention.views[i] = {inputs[i].shape(), row_major_strides(inputs[i].shape())};
    CAPTURE(trial);
    CHECK(check_on_device(just(attention), inputs, {1e-5}).count("gpu:attention") == 1);
  }
}

TEST_CASE("attention reads its heads from one packed tensor") {
  Random random(5);
  const Shape packed{2, 19, 3, 4, 10};  // batch, tokens, queries or keys or values, heads, depth
  const Ints strides = row_major_strides(packed);
  const Ints axes{0, 3, 1, 4};
  Attention attention{.scale = 0.3, .heads_inside = true};
  for (Int i = 0; i < 3; ++i) attention.views[i] = {pick(packed, axes), pick(strides, axes), i * strides[2]};
  const Tensor x = random.f32(packed);
  const Outcome outcome =
      check_on_device([&](const Values& given) { return Values{emit(attention, Values(3, given[0]))}; }, {x}, {1e-5});
  const Formula formula = [&](const Values& given) {
    Values parts;
    for (Int i = 0; i < 3; ++i) parts.push_back(transpose(take(given[0], 2, i), {0, 2, 1, 3}));
    return spelled_out(attention, parts);
  };
  check_close(outcome.results[0], run_formula(formula, {x}, {.optimize = false}).results[0], 1e-5);
}

}  // namespace flatrun::test
