// Blocked attention against the plain kernel, on every instruction set. The optimiser's tests tie both to the formula.
#include "ops/primitives/attention.h"

#include <algorithm>
#include <catch2/generators/catch_generators.hpp>
#include <cmath>

#include "graph/base/interruption.h"
#include "tests/support/cpu.h"
#include "tests/support/programs.h"

namespace flatrun::test {
namespace {

using namespace ops;
using enum Attention::Zeros;

struct Sizes {
  Int queries;
  Int keys;
  Int depth = 8;
  Int value_depth = 8;
};

// For two samples of three heads, which lie side by side in rows with an unused element at each end.
Outcome check_attention(Random& random, const Sizes& sizes, const std::vector<Tensor>& mask = {},
                        Attention::Zeros zeros = kNone, int threads = 3) {
  Attention attention{.scale = 0.4, .zeros = zeros, .heads_inside = random.coin(), .hidden_score = -1};
  std::vector<Tensor> inputs;
  for (const auto& [rows, depth] :
       {std::pair{sizes.queries, sizes.depth}, {sizes.keys, sizes.depth}, {sizes.keys, sizes.value_depth}}) {
    const Int row = 3 * depth + 2;
    attention.views[inputs.size()] = {{2, 3, rows, depth}, {rows * row, depth, row, 1}, 1, random.coin() ? 1 : 3};
    inputs.push_back(random.f32({2, rows, row}));
  }
  inputs.insert(inputs.end(), mask.begin(), mask.end());
  CAPTURE(sizes.queries, sizes.keys, sizes.depth, sizes.value_depth, attention.heads_inside, threads);
  return check_on_threads(threads, [&](const Values& x) { return Values{emit(attention, x)}; }, inputs);
}

}  // namespace

TEST_CASE("attention agrees for any count of queries") {
  const LesserCpu cpu(GENERATE(0, 1, 2));
  Random random(1);
  // Of 146 or 175 queries, the last block has more than the others' 30.
  for (const Int queries : {1, 2, 3, 4, 5, 6, 7, 29, 30, 31, 61, 146, 175}) {
    for (const int threads : {1, 4}) {
      CHECK(check_attention(random, {queries, random.integer(1, 90)}, {}, kNone, threads).ran_simd("attention"));
    }
  }
}

TEST_CASE("attention agrees for any depths and count of keys") {
  const LesserCpu cpu(GENERATE(0, 1, 2));
  const Int queries = GENERATE(2, 9);
  Random random(2);
  for (const Int depth : {1, 3, 16, 17, 65, 127, 128}) {
    for (const Int keys : {1, 15, 64, 133}) {
      CHECK(check_attention(random, {queries, keys, depth, random.integer(1, 128)}).ran_simd("attention"));
      CHECK(check_attention(random, {queries, keys, random.integer(1, 128), depth}).ran_simd("attention"));
    }
  }
}

TEST_CASE("a mask may broadcast along any axes") {
  const LesserCpu cpu(GENERATE(0, 1, 2));
  const Int queries = GENERATE(3, 37);
  Random random(3);
  for (int kept = 0; kept < 16; ++kept) {
    Shape shape{2, 3, queries, 70};
    for (int axis = 0; axis < 4; ++axis) shape[axis] = (kept >> axis) % 2 == 1 ? shape[axis] : 1;
    if (random.coin()) shape.erase(shape.begin(), std::ranges::find_if(shape, [](Int extent) { return extent > 1; }));
    CAPTURE(shape);
    const Tensor mask = random.tensor(DType::kFloat32, shape, -5, 5);
    CHECK(check_attention(random, {queries, 70}, {mask}).ran_simd("attention") == (kept >= 8));
  }
}

TEST_CASE("a selection hides keys, to which the mask is still added") {
  const LesserCpu cpu(GENERATE(0, 1, 2));
  const Int queries = GENERATE(2, 37);
  Random random(5);
  for (const Shape& shape : {Shape{1}, {queries, 16}, {2, 1, 1, 35}, {2, 3, queries, 7}}) {
    const Tensor seen = random.tensor(DType::kInt32, shape, 0, 2).to(DType::kBool);
    const Int keys = shape.back();
    CHECK(check_attention(random, {queries, keys}, {random.f32({queries, keys}), seen}).ran_simd("attention"));
  }
}

TEST_CASE("a query with all its keys masked out gives NaN, or 0 on request") {
  const LesserCpu cpu(GENERATE(0, 1, 2));
  const Int queries = GENERATE(3, 8);
  const Attention::Zeros zeros = GENERATE(kNone, kWithoutKeys, kAll);
  constexpr Int kKeys = 19;
  Random random(4);
  // The first query sees no key, the second sees all through the lowest float, and the rest see those before them.
  std::vector<double> mask(queries * kKeys, -kInf);
  std::fill_n(&mask[kKeys], kKeys, std::numeric_limits<float>::lowest());
  for (Int query = 2; query < queries; ++query) std::fill_n(&mask[query * kKeys], query, 0);
  const Outcome outcome = check_attention(random, {queries, kKeys}, {f32({queries, kKeys}, mask)}, zeros);
  const std::vector<double> y = numbers(outcome.results[0]);
  CHECK(outcome.ran_simd("attention"));
  CHECK((zeros == kNone ? std::isnan(y[0]) : y[0] == 0));
  CHECK(std::ranges::count_if(y, [](double value) { return std::isnan(value); }) == (zeros == kNone ? 2 * 3 * 8 : 0));
}

TEST_CASE("each head has its own used rows") {
  const LesserCpu cpu(GENERATE(0, 1, 2));
  const Int queries = GENERATE(2, 37);
  Random random(6);
  const auto flags = [&](const Shape& shape) { return random.tensor(DType::kInt32, shape, 0, 2).to(DType::kBool); };
  for (const Shape& shape : {Shape{21}, {2, 1, 1, 21}, {2, 3, 1, 21}, {3, 1, 21}}) {
    CHECK(check_attention(random, {queries, 21, 8, 70}, {random.f32({21}), flags({21}), flags(shape)})
              .ran_simd("attention"));
  }
}

TEST_CASE("even a single query's attention looks for an interruption as it goes") {
  const bool optimize = GENERATE(false, true);
  const Int queries = optimize ? GENERATE(1, 30) : 1;
  const auto checks_with = [&](Int keys) {
    const Attention::View cache{{1, 1, keys, 128}, {0, 0, 0, 1}};
    const Attention attention{{{{{1, 1, queries, 128}, {0, 0, 0, 1}}, cache, cache}}};
    int checks = 0;
    const std::function<bool()> is_cancelled = [&] { return ++checks < 0; };
    Interruption interruption({}, is_cancelled);
    const Interruption::Scope scope(&interruption);
    run_formula([&](const Values& x) { return Values{emit(attention, Values(3, x[0]))}; },
                {counting(DType::kFloat32, {128})}, {.threads = 1, .optimize = optimize});
    return checks;
  };
  CHECK(checks_with(1 << 15) > checks_with(1));
}

TEST_CASE("a view that leaves its input is refused") {
  const Attention::View view{{1, 1, 4, 4}, {0, 0, 4, 1}};
  Attention attention{{view, view, view}};
  const Types inputs(3, {DType::kFloat32, {16}});
  CHECK(attention.infer(inputs).shape == view.shape);
  attention.views[Attention::kValues].offset = 1;
  check_error([&] { attention.infer(inputs); }, "leaves");
}

}  // namespace flatrun::test
