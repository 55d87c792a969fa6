// Finding attention in its many spellings. Every case compares its results with the unoptimised program's.
#include <catch2/generators/catch_generators.hpp>
#include <cmath>

#include "tests/support/layers.h"

namespace flatrun::test {
namespace {

using namespace ops;
using Spelling = std::function<Value(const Values&)>;

const Shape heads{2, 3, 8, 8};  // square, so that a mistaken axis is a wrong number

Outcome on_shapes(const std::vector<Shape>& shapes, const Spelling& spelling, std::size_t first_constant = SIZE_MAX) {
  Random random(1);
  std::vector<Tensor> inputs;
  for (const Shape& shape : shapes) inputs.push_back(random.f32(shape));
  return check_against_plain([&](const Values& x) { return Values{spelling(x)}; }, inputs, first_constant);
}

// x has the queries, the keys, the values and a mask.
Outcome on_heads(const Spelling& spelling, const Shape& mask = {8, 8}) {
  return on_shapes({heads, heads, heads, mask}, spelling);
}

bool is_one_kernel(const Outcome& outcome) {
  UNSCOPED_INFO(Catch::Detail::stringify(outcome.kernels));
  return outcome.kernels.size() == 1 && outcome.ran_simd("attention");
}

bool is_fused(const Outcome& outcome) { return outcome.count("attention") == 1 && outcome.count("softmax") == 0; }
bool is_left(const Outcome& outcome) { return outcome.count("attention") == 0; }

Value scores(const Values& x) { return matmul(x[0], transposed(x[1])); }
Value mix(Value logits, Value values) { return matmul(softmax(logits, -1), values); }
Value attend(const Values& x) { return mix(scores(x) * 0.25, x[2]); }

// Between [batch, tokens, heads * 4] and [batch, heads, tokens, 4].
Value split_heads(Value x) { return transpose(reshape(x, {x.extent(0), x.extent(1), -1, 4}), {0, 2, 1, 3}); }
Value join_heads(Value x) { return reshape(transpose(x, {0, 2, 1, 3}), {x.extent(0), x.extent(2), -1}); }

Value attend_tokens(const Values& x) {
  return join_heads(attend({split_heads(x[0]), split_heads(x[1]), split_heads(x[2])}));
}

// x[0] and x[1] are tokens. Projection 0, 1 or 2 has constant weights and a bias of its own.
Value project(const Values& x, int tokens, int which) { return matmul(x[tokens], x[2 + which]) + x[5 + which]; }

Outcome on_tokens(const Spelling& spelling) {
  return on_shapes({{2, 7, 12}, {2, 7, 12}, {12, 12}, {12, 12}, {12, 12}, {12}, {12}, {12}}, spelling, 2);
}

}  // namespace

TEST_CASE("the scale may be on the queries, the keys or the scores, or absent") {
  for (int index = 0; const Spelling& logits : std::vector<Spelling>{
                          scores,
                          [](const Values& x) { return scores({x[0] * 0.3, x[1]}); },
                          [](const Values& x) { return scores({x[0], x[1] / 3}); },
                          [](const Values& x) { return matmul(0.5 * x[0], transposed(x[1]) * 0.7); },
                          [](const Values& x) { return scores(x) * 0.3; },
                          [](const Values& x) { return scores(x) / -3; },
                      }) {
    CAPTURE(index++);
    CHECK(is_one_kernel(on_heads([&](const Values& x) { return mix(logits(x), x[2]); })));
  }
}

TEST_CASE("a mask of any shape is absorbed, from either side of the sum") {
  const Shape mask = GENERATE(Shape{8}, Shape{8, 8}, Shape{2, 1, 1, 8}, Shape{3, 8, 8}, Shape{2, 1, 8, 8}, heads);
  CAPTURE(mask);
  CHECK(is_one_kernel(on_heads([](const Values& x) { return mix(scores(x) + x[3], x[2]); }, mask)));
  CHECK(is_one_kernel(on_heads([](const Values& x) { return mix(x[3] + scores(x) / 3, x[2]); }, mask)));
}

TEST_CASE("two masks are summed, even if the heads are regrouped between them") {
  CHECK(is_fused(on_heads([](const Values& x) { return mix(scores(x) + x[3] + transposed(x[3]), x[2]); })));
  CHECK(is_fused(on_shapes({{6, 5, 4}, {6, 7, 4}, {6, 1, 7}, {2, 1, 5, 7}}, [](const Values& x) {
    return matmul(reshape(softmax(reshape(scores(x) + x[2], {2, 3, 5, 7}) + x[3], -1), {6, 5, 7}), x[1]);
  })));
}

TEST_CASE("NaN weights may be replaced by 0, and by nothing else") {
  const auto patched = [](double number) {
    return on_heads(
        [=](const Values& x) {
          const Value weights = softmax(scores(x) + where(x[3] < 0.5, scalar_like(x[3], -kInf), 0), -1);
          return matmul(where(is_nan(weights), number, weights), x[2]);
        },
        {2, 3, 8, 8});
  };
  const Outcome outcome = patched(0);
  CHECK(is_fused(outcome));
  CHECK(std::ranges::count(numbers(outcome.results[0]), 0) >= 8);
  CHECK(is_left(patched(1)));
}

TEST_CASE("heads are split and joined without a copy, however the keys are transposed") {
  const std::vector<Shape> tokens{{2, 5, 12}, {2, 7, 12}, {2, 7, 12}};
  CHECK(is_one_kernel(on_shapes(tokens, attend_tokens)));
  CHECK(is_one_kernel(on_shapes(tokens, [](const Values& x) {
    const Value keys = transpose(reshape(x[1], {2, 7, 3, 4}), {0, 2, 3, 1});
    return join_heads(mix(matmul(split_heads(x[0]), keys), split_heads(x[2])));
  })));
}

TEST_CASE("any other transposition of the result stays") {
  for (const Ints& order : {Ints{0, 1, 3, 2}, {2, 0, 1, 3}, {1, 0, 2, 3}, {2, 1, 0, 3}}) {
    const Outcome outcome = on_heads([&](const Values& x) { return transpose(attend(x), order); });
    CHECK((is_fused(outcome) && outcome.kernels.size() == 2));
  }
}

TEST_CASE("the batch may be folded into the heads") {
  const auto folded = [](Value x) { return reshape(x, {-1, x.extent(2), x.extent(3)}); };
  CHECK(is_one_kernel(on_heads(
      [&](const Values& x) {
        const Value logits = reshape(scores({folded(x[0]) * 0.3, folded(x[1])}), heads) + x[3];
        return reshape(mix(folded(logits), folded(x[2])), heads);
      },
      {2, 1, 8, 8})));
  for (const Int batch : {1, 2}) {
    const Outcome outcome = on_shapes({{batch, 7, 12}}, [&](const Values& x) {
      const Value part = folded(split_heads(x[0]));
      return join_heads(reshape(attend({part, part, part}), {batch, 3, 7, 4}));
    });
    CHECK((batch == 1 ? is_one_kernel(outcome) : is_fused(outcome)));
  }
}

TEST_CASE("operands may have fewer axes, broadcast, or lie in any order") {
  CHECK(is_one_kernel(on_shapes({{5, 4}, {7, 4}, {7, 3}}, attend)));
  CHECK(is_one_kernel(on_shapes({{2, 5, 4}, {2, 7, 4}, {2, 7, 1}}, attend)));
  CHECK(is_one_kernel(on_shapes({{2, 3, 5, 4}, {2, 1, 7, 4}, {7, 6}}, attend)));
  CHECK(is_one_kernel(on_shapes({{5, 4}, {2, 3, 7, 4}, {3, 7, 6}}, attend)));
  CHECK(is_fused(on_heads([](const Values& x) { return mix(matmul(x[0], x[1]), transposed(x[2])); })));
  CHECK(is_fused(on_heads([](const Values& x) { return attend({flip(x[0], {2}), flip(x[1], {3}), x[2]}); })));
}

TEST_CASE("groups of heads may share their keys and values") {
  const Int groups = GENERATE(1, 2, 3);
  const Outcome outcome = on_shapes({{2, 6, 5, 4}, {2, groups, 1, 7, 4}, {2, groups, 1, 7, 4}}, [&](const Values& x) {
    const auto repeated = [&](Value y) {
      return reshape(broadcast_to(y, {2, groups, 6 / groups, 7, 4}), {2, 6, 7, 4});
    };
    return attend({x[0], repeated(x[1]), repeated(x[2])});
  });
  CHECK(is_one_kernel(outcome));
}

TEST_CASE("heads that repeat in turn are copied, and a group may be some of its source's heads") {
  const auto as_heads = [](Value y, const Shape& shape) { return reshape(broadcast_to(y, shape), {2, 6, 7, 4}); };
  CHECK(is_fused(on_shapes({{2, 6, 5, 4}, {2, 1, 2, 7, 4}}, [&](const Values& x) {
    return attend({x[0], as_heads(x[1], {2, 3, 2, 7, 4}), as_heads(x[1], {2, 3, 2, 7, 4})});
  })));
  CHECK(is_one_kernel(on_shapes({{2, 6, 5, 4}, {2, 6, 7, 4}}, [&](const Values& x) {
    return attend({x[0], as_heads(unsqueeze(slice(x[1], 1, 1, 2), {2}), {2, 2, 3, 7, 4}), x[1]});
  })));
}

TEST_CASE("a mask that selects is absorbed, with a mask that adds before or after it") {
  const Shape mask = GENERATE(Shape{8, 8}, Shape{2, 1, 1, 8}, Shape{8, 1}, heads);
  for (int index = 0; const Spelling& logits : std::vector<Spelling>{
                          [](const Values& x) { return where(x[3] < 0.9, scores(x) * 0.3, -kInf); },
                          [](const Values& x) { return where(x[3] < 0, -1e9, scores(x)); },
                          [](const Values& x) { return where(x[3] < 0, scores(x), 0.5) + x[3]; },
                          [](const Values& x) { return where(x[3] < 0, 0.5, x[3] + scores(x)); },
                      }) {
    CAPTURE(mask, index++);
    CHECK(is_fused(on_heads([&](const Values& x) { return mix(logits(x), x[2]); }, mask)));
  }
  CHECK(is_left(on_heads([](const Values& x) { return mix(where(x[3] < 0, scores(x), x[3]), x[2]); }, mask)));
}

TEST_CASE("queries, keys and values come from one product") {
  const Outcome split_from_one = on_tokens(
      [](const Values& x) { return attend_tokens(split_evenly(matmul(x[0], concat({x[2], x[3], x[4]}, 1)), -1, 3)); });
  const Outcome merged =
      on_tokens([](const Values& x) { return attend_tokens({project(x, 0, 0), project(x, 0, 1), project(x, 0, 2)}); });
  const Outcome transposed_and_uneven = on_tokens([](const Values& x) {
    const auto part = [&](Value weights) { return emit(MatMul{.transpose_b = true}, {x[0], weights}); };
    return attend_tokens({part(x[2]), part(slice(x[3], 0, 0, 4)), part(slice(x[4], 0, 0, 4))});
  });
  for (const Outcome& outcome : {split_from_one, merged, transposed_and_uneven}) {
    CAPTURE(outcome.kernels);
    CHECK((outcome.kernels.size() == 2 && outcome.ran_simd("matmul") && outcome.ran_simd("attention")));
  }
}

TEST_CASE("products stay apart if they differ in input or epilogue") {
  const auto check_apart = [](const Spelling& spelling) {
    const Outcome outcome = on_tokens(spelling);
    CHECK(is_fused(outcome));
    CHECK(outcome.count(":matmul") == 3);
  };
  check_apart([](const Values& x) { return attend_tokens({project(x, 0, 0), project(x, 1, 1), project(x, 1, 2)}); });
  check_apart(
      [](const Values& x) { return attend_tokens({project(x, 0, 0), project(x, 0, 1), relu(project(x, 0, 2))}); });
  check_apart([](const Values& x) {
    return attend_tokens({project(x, 0, 0) + x[1], project(x, 0, 1) + x[1], project(x, 0, 2) + x[1]});
  });
}

TEST_CASE("nothing is fused past a value that is wanted or read twice") {
  const int kept = GENERATE(0, 1, 2);
  const bool wanted = GENERATE(false, true);
  const Formula formula = [&](const Values& x) {
    Values steps{scores(x)};
    steps.push_back(steps.back() + x[3]);
    steps.push_back(softmax(steps.back(), -1));
    const Value y = matmul(steps.back(), x[2]);
    return wanted ? Values{y, steps[kept]} : Values{y * steps[kept]};
  };
  Random random(2);
  CHECK(is_left(
      check_against_plain(formula, {random.f32(heads), random.f32(heads), random.f32(heads), random.f32({8})})));
}

TEST_CASE("what only resembles attention is left alone") {
  CHECK(is_left(on_heads([](const Values& x) { return matmul(softmax(scores(x), -2), x[2]); })));
  CHECK(is_left(on_heads([](const Values& x) { return matmul(log_softmax(scores(x), -1), x[2]); })));
  CHECK(is_left(on_heads([](const Values& x) { return matmul(x[2], softmax(scores(x), -1)); })));
  CHECK(is_left(on_heads([](const Values& x) { return matmul(transposed(softmax(scores(x), -1)), x[2]); })));
  CHECK(is_left(on_heads([](const Values& x) { return mix(tanh(scores(x)), x[2]); })));
  CHECK(is_left(on_heads([](const Values& x) { return mix(scores(x) - x[3], x[2]); })));
  CHECK(is_left(
      on_heads([](const Values& x) { return mix(reshape(scores(x), {2, 3, 4, 16}), reshape(x[2], {2, 3, 16, 4})); })));
}

TEST_CASE("scores may be capped") {
  const auto capped = [](const Values& x) { return tanh(scores(x) * 0.3 / 2) * 2; };
  CHECK(is_one_kernel(on_heads([&](const Values& x) { return mix(capped(x), x[2]); })));
  CHECK(is_one_kernel(on_heads([&](const Values& x) { return mix(capped(x) + x[3], x[2]); })));
  CHECK(is_fused(on_heads([&](const Values& x) { return mix(where(x[3] < 0.9, capped(x), -kInf), x[2]); })));
  CHECK(is_left(on_heads([](const Values& x) { return mix(tanh(scores(x) + x[3]) * 2, x[2]); }, heads)));
}

TEST_CASE("each head may have a constant sink") {
  const Spelling with_sinks = [](const Values& x) {
    const Value logits = concat({scores(x), broadcast_to(x[3], {2, 3, 8, 1})}, 3);
    return matmul(slice(softmax(logits, -1), 3, 0, 8), x[2]);
  };
  CHECK(is_one_kernel(on_shapes({heads, heads, heads, {3, 1, 1}}, with_sinks, 3)));
  CHECK(is_left(on_shapes({heads, heads, heads, {3, 8, 1}}, with_sinks, 3)));
  CHECK(is_left(on_shapes({heads, heads, heads, {3, 1, 1}}, with_sinks)));
}

TEST_CASE("a 16-bit cache is read as it is, whether it is widened before or after it is moved") {
  const DType half = GENERATE(DType::kFloat16, DType::kBFloat16);
  const int widened_at = GENERATE(0, 1, 2, 3);
  const Formula formula = [&](const Values& x) {
    const auto at = [&](int step, Value y) { return step == widened_at ? cast(y, DType::kFloat32) : y; };
    const auto repeated = [&](Value cache) {
      const Value rows = at(1, slice(at(0, cache), 2, 0, 7));
      return at(2, reshape(broadcast_to(unsqueeze(rows, {2}), {2, 2, 3, 7, 4}), {2, 6, 7, 4}));
    };
    return Values{mix(matmul(x[0], at(3, transposed(repeated(x[1])))), at(3, repeated(x[2])))};
  };
  Random random(1);
  CHECK(is_one_kernel(check_against_plain(
      formula, {random.f32({2, 6, 1, 4}), random.tensor(half, {2, 2, 9, 4}), random.tensor(half, {2, 2, 9, 4})})));
}

TEST_CASE("a mask that selects hides a NaN score, which a mask that adds would not") {
  const Outcome outcome = on_heads([](const Values& x) {
    const Value seen = unsqueeze(iota(x[0].program(), 8) < 7, {1});
    return mix(where(transposed(seen), scores({x[0], where(seen, x[1], kNan)}), -kInf), x[2]);
  });
  CHECK(is_fused(outcome));
  CHECK(std::ranges::none_of(numbers(outcome.results[0]), [](double y) { return std::isnan(y); }));
}

TEST_CASE("attention that the kernel cannot hold is left alone") {
  CHECK(is_left(on_heads([](const Values& x) {
    const auto wide = [&](int i) { return cast(x[i], DType::kFloat64); };
    return attend({wide(0), wide(1), wide(2)});
  })));
  CHECK(is_one_kernel(on_shapes({{5, 256}, {7, 256}, {7, 256}}, attend)));
  CHECK(is_left(on_shapes({{5, 257}, {7, 257}, {7, 4}}, attend)));
  CHECK(is_left(on_shapes({{5, 4}, {7, 4}, {7, 257}}, attend)));
  CHECK(is_left(on_shapes({{5, 0}, {7, 0}, {7, 4}}, attend)));
  CHECK(is_left(on_shapes({{5, 4}, {0, 4}, {0, 4}}, attend)));
  CHECK(is_left(on_shapes(std::vector<Shape>(3, {2, 2, 2, 5, 4}), attend)));
  // The values, or the mask, have more samples than the scores.
  CHECK(is_left(on_shapes({{1, 5, 4}, {1, 7, 4}, {3, 7, 4}}, attend)));
  CHECK(is_left(on_shapes({{1, 5, 4}, {1, 7, 4}, {3, 7, 4}, {3, 5, 7}},
                          [](const Values& x) { return mix(scores(x) + x[3], x[2]); })));
}

TEST_CASE("attention is found around a softmax that is flattened to a matrix") {
  const Formula formula = [](const Values& x) {
    const Value scores = matmul(x[0], transposed(x[1]));
    return Values{matmul(reshape(softmax(reshape(scores, {30, 7}), 1), scores.shape()), x[1])};
  };
  Random random(1);
  const std::vector inputs{random.f32({2, 3, 5, 8}), random.f32({2, 3, 7, 8})};
  CHECK(check_against_plain(formula, inputs, SIZE_MAX, 1e-5).count("attention") == 1);
}

}  // namespace flatrun::test
