// Copies, and the primitives that take positions from data.
#include <algorithm>
#include <array>

#include "tests/device/support/compare.h"

namespace flatrun::test {
namespace {

using namespace ops;

// One of each size.
constexpr std::array kWords{DType::kUInt8, DType::kFloat16, DType::kFloat32, DType::kInt64};

// Rows of 96 elements can be copied 16 bytes at a time, and rows of 67 cannot.
std::vector<Shape> shapes() { return {{3, 5, 96}, {3, 5, 67}}; }

Tensor random_indices(Random& random, const Shape& shape, Int low, Int high) {
  Tensor indices(DType::kInt64, shape);
  for (Int& index : indices.values<Int>()) index = random.integer(low, high);
  return indices;
}

std::string message_of(const std::function<void()>& action) try {
  action();
  return "no error";
} catch (const Error& error) {
  return error.what();
}

void check_fails_alike(const Primitive& primitive, const std::vector<Tensor>& inputs, const std::string& words) {
  const std::string expected = message_of([&] { run_formula(just(primitive), inputs, {.optimize = false}); });
  CHECK(expected.find(words) != std::string::npos);
  check_error([&] { run_formula(just(primitive), inputs, {.device = "cuda"}); }, expected);
}

}  // namespace

TEST_CASE("slices agree, aligned or not, and with any steps") {
  Random random(1);
  const Formula slices = [](const Values& x) {
    const Int last = x[0].extent(2) - 1;
    return Values{emit(Slice{{0, 1, 16}, {1, 1, 1}, {3, 3, 32}}, x), emit(Slice{{0, 1, 3}, {1, 1, 1}, {3, 3, 32}}, x),
                  emit(Slice{{2, 4, 0}, {-1, -2, 1}, {3, 3, 48}}, x),
                  emit(Slice{{0, 0, last}, {2, 1, -3}, {2, 5, 20}}, x),
                  emit(Slice{{1, 2, 7}, {1, 1, 1}, {2, 1, 1}}, x)};
  };
  for (const DType dtype : kWords) {
    for (const Shape& shape : shapes()) {
      CHECK(check_on_device(slices, {random_tensor(random, dtype, shape)}).count("gpu:slice") == 5);
    }
  }
}

TEST_CASE("a contiguous slice is a view only where it stays aligned") {
  Random random(2);
  for (const Int start : {64, 65}) {
    const Formula formula = [start](const Values& x) { return Values{tile(slice(-x[0], 0, start, 128), {2})}; };
    CHECK(check_on_device(formula, {random.f32({300})}).count("gpu:slice") == start % 2);
  }
}

TEST_CASE("concat, pad and broadcast agree, also with empty parts") {
  Random random(3);
  const Formula formula = [](const Values& x) {
    const Int width = x[0].extent(2);
    return Values{emit(Concat{0}, {x[0], x[0]}),
                  emit(Concat{2}, {x[0], x[2], x[0]}),
                  emit(Concat{2}, {x[2], x[1], x[0], x[1]}),
                  emit(Pad{{1, 0, 16}, {0, 2, 16}}, {x[0], x[3]}),
                  emit(Pad{{0, 1, 1}, {2, 0, 15}}, {x[0], x[3]}),
                  emit(Pad{{0, 0, 3}, {0, 0, 4}}, {x[2], x[3]}),
                  emit(Broadcast{{2, 3, 5, width}}, {x[0]}),
                  emit(Broadcast{{2, 3, 5, width}}, {x[1]}),
                  emit(Broadcast{{width}}, {x[3]})};
  };
  for (const DType dtype : kWords) {
    for (const Shape& shape : shapes()) {
      std::vector<Tensor> inputs;
      for (const Shape& part : {shape, {3, 5, 1}, {3, 5, 0}, {}}) inputs.push_back(random_tensor(random, dtype, part));
      const Outcome outcome = check_on_device(formula, inputs);
      for (const char* name : {"gpu:concat", "gpu:pad", "gpu:broadcast"}) CHECK(outcome.count(name) == 3);
    }
  }
}

TEST_CASE("every permutation of four axes agrees, in tiles where those are worth it") {
  Random random(4);
  const Formula all = [](const Values& x) {
    Values results;
    for (Ints order{0, 1, 2, 3}; std::ranges::next_permutation(order).found;) {
      results.push_back(emit(Transpose{order}, x));
    }
    return results;
  };
  for (const DType dtype : kWords) {
    const Outcome outcome = check_on_device(all, {random_tensor(random, dtype, {2, 9, 33, 48})});
    CHECK(outcome.count("gpu:transpose") == 23);
    CHECK(outcome.count("gpu:transpose_tiles") == (size_of(dtype) == 4 ? 12 : 0));
  }
  const Transpose reversal{{7, 6, 5, 4, 3, 2, 1, 0}};
  CHECK(check_on_device(just(reversal), {random.f32({2, 3, 2, 2, 3, 2, 2, 3})}).count("gpu:transpose") == 1);
  CHECK(check_on_device(just(Transpose{{1, 0}}), {random.f32({64, 101})}).count("gpu:transpose_tiles") == 1);
}

TEST_CASE("gather agrees along every axis") {
  Random random(5);
  const Formula formula = [](const Values& x) {
    return Values{emit(Gather{0, Negatives::kWrap}, {x[0], x[1]}), emit(Gather{1, Negatives::kWrap}, {x[0], x[1]}),
                  emit(Gather{2}, {x[0], x[2]})};
  };
  for (const DType dtype : kWords) {
    for (const Shape& shape : shapes()) {
      const std::vector inputs{random_tensor(random, dtype, shape), random_indices(random, {2, 4}, -3, 2),
                               random_indices(random, {50}, 0, shape[2] - 1)};
      CHECK(check_on_device(formula, inputs).count("gpu:gather") == 3);
    }
  }
}

TEST_CASE("coordinates become the same positions") {
  Random random(6);
  const LinearIndex index{{5, 100000, 70000}, Negatives::kWrap};
  CHECK(check_on_device(just(index), {random_indices(random, {4, 30, 3}, -5, 4)}).count("gpu:linear_index") == 1);
}

TEST_CASE("scatter applies repeated indices in order") {
  using enum BinaryOp;
  Random random(7);
  const Formula all = [](const Values& x) {
    Values results;
    for (const BinaryOp op : {kAdd, kSubtract, kMultiply, kMaximum, kMinimum}) {
      const Scatter scatter{true, op};
      if (accepts(scatter, {x[0].type(), x[1].type(), x[2].type()})) results.push_back(emit(scatter, x));
    }
    results.push_back(emit(Scatter{}, x));
    return results;
  };
  const auto check = [&](DType dtype, Int rows, Int count, Int width) {
    const std::vector inputs{random_tensor(random, dtype, {rows, width}), random_indices(random, {count}, 0, rows - 1),
                             random_tensor(random, dtype, {count, width})};
    const Outcome outcome = check_on_device(all, inputs, {.optimize = random.coin()});
    CHECK(outcome.count("gpu:scatter") == std::ssize(outcome.results));
  };
  for (const DType dtype : arithmetic_dtypes()) check(dtype, 11, 70, random.integer(1, 8));
  check(DType::kFloat32, 9, 20, 5000);  // so wide that a thread has several rows
  check(DType::kFloat32, 9, 0, 4);
}

TEST_CASE("bad data fails with the CPU's message") {
  Random random(8);
  const Tensor table = random.f32({10, 8});
  Tensor indices = random_indices(random, {100}, 1, 9);
  for (const Int bad : {Int{10}, Int{-1}, (Int{1} << 32) + 2}) {
    indices.values<Int>()[77] = bad;
    const std::string words = "index " + std::to_string(bad) + " is out of range";
    check_fails_alike(Gather{}, {table, indices}, words);
    check_fails_alike(LinearIndex{{10, 10}}, {indices.reshaped({50, 2})}, words);
    check_fails_alike(Scatter{}, {table, indices, random.f32({100, 8})}, words);
  }
  indices.values<Int>()[77] = 0;
  for (const BinaryOp op : {BinaryOp::kDivide, BinaryOp::kTruncMod, BinaryOp::kFloorMod}) {
    check_fails_alike(Binary{op}, {indices, indices}, "divided by zero");
  }
  check_fails_alike(Scatter{true, BinaryOp::kDivide}, {indices, indices, indices}, "divided by zero");
}

TEST_CASE("a fault names its node and spoils no later run, whether launched, recorded or replayed") {
  Random random(9);
  GraphBuilder graph;
  graph.constant("table", random.f32({10, 8})).input("i", DType::kInt64).input("divisor", DType::kInt64);
  graph.op("divide", {"i", "divisor"}, {"quotient"}).op("gather", {"table", "quotient"}, {"y"}, {.ints = {0}});
  const Model plain = graph.build({.optimize = false});
  const Model model = graph.build({.device = "cuda"});
  for (const double divisor : {0, 2, 1, 2, 0, 1, 3}) {
    CAPTURE(divisor);
    Tensor indices = random_indices(random, {100}, 0, 9);
    indices.values<Int>()[40] = 15;
    const NamedTensors inputs{{"i", indices}, {"divisor", i64({}, {divisor})}};
    if (divisor < 2) {
      check_error([&] { model.run(inputs); }, message_of([&] { plain.run(inputs); }));
    } else {
      check_equal(model.run(inputs).at("y"), plain.run(inputs).at("y"));
    }
  }
}

}  // namespace flatrun::test
