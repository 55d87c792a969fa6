#include "ops/primitives/attention.h"

#include <algorithm>

#include "ops/primitives/movement.h"
#include "ops/primitives/reduction.h"
#include "tests/primitives/case.h"

namespace flatrun::test {
namespace {

using namespace ops;
using enum Attention::Input;
using enum Attention::Zeros;

struct Sizes {
  Int queries;
  Int keys;
  Int depth = 8;
  Int value_depth = 8;
  Shape heads{2, 3};  // [batch, heads]

  std::array<Shape, 3> matrices() const { return {{{queries, depth}, {keys, depth}, {keys, value_depth}}}; }
};

// [batch, heads, rows, depth].
Tensor heads_of(const Attention::View& view, const Tensor& stored) {
  const Tensor x = stored.to(DType::kFloat32);
  const Shape& shape = view.shape;
  const Ints& strides = view.strides;
  return Tensor::from_strided(DType::kFloat32, {shape[0], shape[1] / view.group, view.group, shape[2], shape[3]},
                              {strides[0], strides[1], 0, strides[2], 1}, &x.values<float>()[view.offset])
      .reshaped(shape);
}

Tensor with_sinks(const Tensor& scores, const std::vector<double>& sinks) {
  const Shape& shape = scores.shape();
  const Tensor column = plain_result(Broadcast{{shape[0], shape[1], shape[2], 1}}, {f32({shape[1], 1, 1}, sinks)});
  const Tensor weights = plain_result(Softmax{3}, {plain_result(Concat{3}, {scores, column})});
  return Tensor::from_strided(DType::kFloat32, shape, row_major_strides(weights.shape()), weights.data());
}

// For finite queries, keys and values.
Tensors spelled_out(const Attention& attention, const Tensors& x) {
  const auto heads = [&](int input) { return heads_of(attention.views[input], x[input]); };
  Tensor scores = plain_result(MatMul{.transpose_b = true, .scale = attention.scale}, {heads(kQueries), heads(kKeys)});
  if (attention.softcap != 0) {
    scores = plain_result(Unary{UnaryOp::kTanh}, {scores});
    scores = plain_result(Binary{BinaryOp::kMultiply}, {scores, f32({}, {attention.softcap})});
  }
  if (x.size() > kSeen) scores = plain_result(Select{}, {x[kSeen], scores, f32({}, {attention.hidden_score})});
  if (x.size() > kMask) scores = plain_result(Binary{}, {scores, x[kMask]});
  Tensor weights = attention.sinks.empty() ? plain_result(Softmax{3}, {scores}) : with_sinks(scores, attention.sinks);
  if (attention.zeros != kNone) weights = plain_result(Unary{UnaryOp::kReplaceNan}, {weights});
  if (x.size() > kUsed) weights = plain_result(Select{}, {x[kUsed], weights, f32({}, {0})});
  const Tensor result = plain_result(MatMul{}, {weights, heads(kValues)});
  return {attention.heads_inside ? plain_result(Transpose{{0, 2, 1, 3}}, {result}) : result};
}

Checks checks_for(const Attention& attention) {
  return {.reference = std::bind_front(spelled_out, attention),
          .tolerance = 1e-5,
          .tuned = "simd:attention",
          .gpu = attention.suits_gpu() ? "gpu:attention" : ""};
}

// Queries, keys and values that are tensors of their own, and then the masks.
Inputs dense_inputs(Attention& attention, const Sizes& sizes, const Inputs& masks) {
  Inputs inputs;
  for (const Shape& matrix : sizes.matrices()) {
    const Shape shape = join(sizes.heads, matrix);
    attention.views[inputs.size()] = {shape, row_major_strides(shape)};
    inputs.push_back(floats(shape));
  }
  inputs.insert(inputs.end(), masks.begin(), masks.end());
  return inputs;
}

void add_dense(Cases& cases, Attention attention, const Sizes& sizes, const Inputs& masks) {
  const Inputs inputs = dense_inputs(attention, sizes, masks);
  cases.add(attention, inputs, checks_for(attention));
}

// The heads lie side by side, in rows with an unused element at each end. By chance, one head stands for all.
void add_in_rows(Cases& cases, Random& random, const Sizes& sizes, const Inputs& masks = {},
                 Attention::Zeros zeros = kNone, int threads = 3) {
  Attention attention{.scale = 0.4, .zeros = zeros, .heads_inside = random.coin(), .hidden_score = -1};
  Inputs inputs;
  for (const Shape& matrix : sizes.matrices()) {
    const Int row = sizes.heads[1] * matrix[1] + 2;
    attention.views[inputs.size()] = {
        join(sizes.heads, matrix), {matrix[0] * row, matrix[1], row, 1}, 1, random.coin() ? 1 : sizes.heads[1]};
    inputs.push_back(floats({sizes.heads[0], matrix[0], row}));
  }
  inputs.insert(inputs.end(), masks.begin(), masks.end());
  Checks checks = checks_for(attention);
  checks.threads = {threads};
  cases.add(attention, inputs, checks);
}

Input flags(const Shape& shape) { return any_values(DType::kBool, shape); }

CASES("any count of queries") {
  // Of 146 or 175 queries, the CPU's last block has more than the others' 30.
  for (const Int queries : {1, 2, 3, 4, 16, 17, 18, 19, 20, 21, 22, 29, 30, 31, 61, 146, 175}) {
    for (const int threads : {1, 4}) add_in_rows(cases, random, {queries, random.integer(1, 90)}, {}, kNone, threads);
  }
}

CASES("any depths and count of keys") {
  for (const Int queries : {2, 17}) {
    for (const Int depth : {1, 3, 16, 17, 65, 127, 128}) {
      for (const Int keys : {1, 15, 64, 133}) {
        add_in_rows(cases, random, {queries, keys, depth, random.integer(1, 128)});
        add_in_rows(cases, random, {queries, keys, random.integer(1, 128), depth});
      }
    }
  }
}

CASES("sizes on both sides of a GPU's tile") {
  const auto one_of = [&](const Ints& choices) { return choices[random.integer(0, std::ssize(choices) - 1)]; };
  const Ints depths{1, 3, 32, 64, 65, 128};
  for (int trial = 0; trial < 40; ++trial) {
    const Sizes sizes{one_of({1, 15, 16, 17, 50}), one_of({1, 7, 64, 65, 150}), one_of(depths), one_of(depths),
                      random.shape(2, 3)};
    const Input mask = floats(broadcasting_to(random, join(sizes.heads, {sizes.queries, sizes.keys})), -4, 4);
    add_dense(cases, {.scale = 0.3, .heads_inside = random.coin()}, sizes, trial % 4 == 0 ? Inputs{} : Inputs{mask});
  }
}

CASES("the tall tiles that a GPU gives many queries") {
  add_dense(cases, {.scale = 0.5}, {133, 70, 9, 6, {2, 62}}, {floats({133, 70})});
  add_dense(cases, {.scale = 0.2, .heads_inside = true}, {134, 66, 66, 67, {3, 41}}, {floats({134, 66})});
}

CASES("a mask broadcasts along any axes") {
  for (const Int queries : {3, 37}) {
    for (int kept = 0; kept < 16; ++kept) {
      Shape shape{2, 3, queries, 70};
      for (int axis = 0; axis < 4; ++axis) shape[axis] = (kept >> axis) % 2 == 1 ? shape[axis] : 1;
      if (random.coin()) shape.erase(shape.begin(), std::ranges::find_if(shape, [](Int size) { return size > 1; }));
      add_in_rows(cases, random, {queries, 70}, {floats(shape, -5, 5)});
    }
  }
}

CASES("keys that are not seen still get the mask") {
  for (const Int queries : {2, 37}) {
    for (const Shape& seen : {Shape{1}, {queries, 16}, {2, 1, 1, 35}, {2, 3, queries, 7}}) {
      add_in_rows(cases, random, {queries, seen.back()}, {floats({queries, seen.back()}), flags(seen)});
    }
  }
}

CASES("each head has its own used rows") {
  for (const Int queries : {2, 37}) {
    for (const Shape& used : {Shape{21}, {2, 1, 1, 21}, {2, 3, 1, 21}, {3, 1, 21}}) {
      add_in_rows(cases, random, {queries, 21, 8, 70}, {floats({21}), flags({21}), flags(used)});
    }
  }
}

CASES("masks that hide whole tiles or all keys") {
  constexpr Int kCount = 150;
  constexpr double kLowest = std::numeric_limits<float>::lowest();
  std::vector<double> mask;
  for (const auto& [first, end] : {std::pair<Int, Int>{0, 0}, {0, 1}, {140, kCount}, {70, 75}, {0, kCount}}) {
    for (const double hidden : {-kInf, kLowest}) {
      for (Int key = 0; key < kCount; ++key) mask.push_back(key >= first && key < end ? 0 : hidden);
    }
  }
  for (const Int queries : {3, 10, 20}) {
    std::vector<double> repeated(queries * kCount);
    for (std::size_t i = 0; i < repeated.size(); ++i) repeated[i] = mask[i % mask.size()];
    const Tensor rows = f32({queries, kCount}, repeated);
    for (const Attention::Zeros zeros : {kNone, kWithoutKeys, kAll}) {
      add_in_rows(cases, random, {queries, kCount}, {rows}, zeros);
    }
  }
}

CASES("keys in many chunks and segments") {
  for (const Int queries : {1, 3, 17}) {
    for (const Int keys : {65, 257, 700}) add_in_rows(cases, random, {queries, keys}, {floats({keys}, -9, 9)});
  }
  add_dense(cases, {}, {500, 260, 3, 3, {1, 1}}, {});  // more blocks than share one packing
}

CASES("windows of visible keys") {
  constexpr Int kCount = 300;
  for (const Int queries : {1, 3, 40}) {
    for (const auto& [last, width] : {std::pair<Int, Int>{kCount, kCount}, {kCount, 20}, {150, 1}, {265, 9}, {2, 50}}) {
      std::vector<double> seen;
      std::vector<double> mask;
      for (Int at = 0; at < queries * kCount; ++at) {
        const Int behind = last - queries + at / kCount - at % kCount;
        seen.push_back(behind >= 0 && behind < width ? 1 : 0);
        mask.push_back(seen.back() == 1 ? random.uniform() : std::numeric_limits<float>::lowest());
      }
      const Sizes sizes{queries, kCount, 5, 3, {1, 2}};
      add_dense(cases, {}, sizes, {f32({queries, kCount}, mask)});
      add_dense(cases, {.zeros = kWithoutKeys, .hidden_score = -kInf}, sizes,
                {f32({}, {0}), f32({queries, kCount}, seen).to(DType::kBool)});
    }
  }
}

CASES("hidden keys count if the visible ones score as low") {
  constexpr double kLowest = std::numeric_limits<float>::lowest();
  for (const Int queries : {1, 17}) {
    Attention attention;
    Inputs inputs = dense_inputs(attention, {queries, 3, 1, 2, {1, 1}}, {f32({3}, {kLowest, 0, kLowest})});
    inputs[kQueries] = floats({1, 1, queries, 1}, 1, 1);
    inputs[kKeys] = f32({1, 1, 3, 1}, {0, kLowest, 0});
    cases.add(attention, inputs, checks_for(attention));
  }
}

CASES("softcap and sinks and deep heads") {
  for (const Int queries : {1, 17}) {
    const Inputs masks{floats({queries, 270}), flags({270})};
    add_dense(cases, {.scale = 0.7, .hidden_score = -2, .softcap = 3}, {queries, 270}, masks);
    add_dense(cases, {.hidden_score = -kInf, .sinks = {-3, 5, 200}}, {queries, 270}, masks);
    add_dense(cases, {.hidden_score = -kInf, .sinks = {0, 1, 2}}, {queries, 2}, {f32({}, {0}), bools({2}, {0, 0})});
    add_dense(cases, {.scale = 0.1}, {queries, 21, 256, 129}, {});
    add_dense(cases, {.scale = 0.1}, {queries, 21, 131, 256}, {});
  }
}

CASES("keys and values of 16 bits") {
  for (const auto& [keys, values] : {std::pair{DType::kFloat16, DType::kBFloat16},
                                     {DType::kBFloat16, DType::kFloat32},
                                     {DType::kFloat32, DType::kFloat16}}) {
    for (const Sizes& sizes : {Sizes{1, 70, 64, 64}, {2, 5, 19, 83}, {17, 270, 21, 9}}) {
      Attention attention{.scale = 0.3};
      Inputs inputs = dense_inputs(attention, sizes, {});
      inputs[kKeys] = uniform(keys, inputs[kKeys].type.shape);
      inputs[kValues] = uniform(values, inputs[kValues].type.shape);
      Checks checks = checks_for(attention);
      checks.gpu.clear();
      cases.add(attention, inputs, checks);
      inputs[kQueries] = uniform(DType::kFloat16, inputs[kQueries].type.shape);
      cases.add(attention, inputs, {.error = "takes float32"});
    }
  }
}

CASES("any count of heads in a group") {
  for (const Int group : {2, 4, 7}) {
    for (const Int queries : {1, 2, 33}) {
      Attention attention{.scale = 0.3};
      const Inputs inputs{floats({1, 2 * group, queries, 9}), floats({1, 2, 67, 9}), floats({1, 2, 67, 65})};
      for (const int i : {kQueries, kKeys, kValues}) {
        const Shape& shape = inputs[i].type.shape;
        attention.views[i] = {{1, 2 * group, shape[2], shape[3]}, row_major_strides(shape), 0, 2 * group / shape[1]};
      }
      cases.add(attention, inputs, checks_for(attention));
    }
  }
}

CASES("groups of heads share keys and values") {
  Attention attention{.scale = 0.3, .hidden_score = -1};
  const Inputs inputs{floats({2, 6, 19, 8}), floats({2, 2, 70, 8}), floats({2, 3, 70, 5}), floats({70}),
                      flags({2, 1, 19, 70})};
  for (const int i : {kQueries, kKeys, kValues}) {
    const Shape& shape = inputs[i].type.shape;
    attention.views[i] = {{2, 6, shape[2], shape[3]}, row_major_strides(shape), 0, 6 / shape[1]};
  }
  cases.add(attention, inputs, checks_for(attention));
}

CASES("heads are read from one packed tensor") {
  const Shape packed{2, 19, 3, 4, 10};  // batch, tokens, queries or keys or values, heads, depth
  const Ints strides = row_major_strides(packed);
  const Ints axes{0, 3, 1, 4};
  Attention attention{.scale = 0.3, .heads_inside = true};
  for (Int i = 0; i < 3; ++i) attention.views[i] = {pick(packed, axes), pick(strides, axes), i * strides[2]};
  const Inputs inputs(3, random.f32(packed));
  cases.add(attention, inputs, checks_for(attention));
  attention.views[kValues].offset += 1;
  cases.add(attention, inputs, {.error = "leaves"});
}

CASES("NaN and infinite and huge numbers even in unused rows") {
  constexpr Int kCount = 70;
  for (int trial = 0; trial < 45; ++trial) {
    Attention attention{.zeros = std::array{kNone, kWithoutKeys, kAll}[trial % 3]};
    const Int queries = trial % 2 == 0 ? 2 : 17;
    Inputs inputs = dense_inputs(attention, {queries, kCount, 4, 3, {2, 1}},
                                 {with_value(floats({queries, kCount}), -kInf, axis_range(0, kCount)),
                                  integers(DType::kBool, {kCount}, 1, 1), flags({2, 1, 1, kCount})});
    for (int i = 0; i < 3; ++i) {
      Input& input = inputs[random.integer(0, kMask)];
      input = with_value(input, std::array{kNan, kInf, -kInf}[trial / 3 % 3],
                         {random.integer(0, element_count(input.type.shape) - 1)});
    }
    if (trial >= 36) inputs[kValues] = floats({2, 1, kCount, 3}, 1e38, 3e38);
    cases.add(attention, inputs, {.tolerance = 1e-5, .tuned = "simd:attention", .gpu = "gpu:attention"});
  }
}

}  // namespace
}  // namespace flatrun::test
