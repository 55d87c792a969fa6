#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>

#include "graph/tensor/cast.h"
#include "tests/support/tensors.h"

namespace flatrun::test {

using enum DType;

TEST_CASE("every numeric dtype converts to every other") {
  for (const DType from : numeric_dtypes()) {
    for (const DType to : numeric_dtypes()) {
      CAPTURE(to_string(from), to_string(to));
      const Tensor converted = tensor(from, {3}, {0, 1, 100}).to(to);
      CHECK(converted.dtype() == to);
      CHECK(numbers(converted) == std::vector<double>{0, 1, from == kBool || to == kBool ? 1.0 : 100.0});
    }
  }
}

TEST_CASE("floats become integers by truncating and saturating, with NaN as 0") {
  for (const DType from : {kFloat16, kBFloat16, kFloat32, kFloat64}) {
    const Tensor x = tensor(from, {6}, {-kInf, -300, -1.75, 1.75, 300, kNan});
    CHECK(numbers(x.to(kInt8)) == std::vector<double>{-128, -128, -1, 1, 127, 0});
    CHECK(numbers(x.to(kUInt8)) == std::vector<double>{0, 0, 0, 1, 255, 0});
  }
  check_equal(f32({2}, {0x1p63, -0x1p70}).to(kInt64), Tensor::of<std::int64_t>({2}, {INT64_MAX, INT64_MIN}));
  check_equal(f64({}, {0x1p64}).to(kUInt64), Tensor::of<std::uint64_t>({}, {UINT64_MAX}));
}

TEST_CASE("integers wrap, and whatever is not 0 is true") {
  CHECK(numbers(i32({3}, {256, -1, 130}).to(kUInt8)) == std::vector<double>{0, 255, 130});
  CHECK(numbers(f32({4}, {-0.0, 0.25, 256, kNan}).to(kBool)) == std::vector<double>{0, 1, 1, 1});
}

TEST_CASE("16-bit floats round once, to even") {
  CHECK(numbers(tensor(kFloat16, {6}, {2049, 2051, 65519, 65520, 0x1p-24, 0x1p-25})) ==
        std::vector<double>{2048, 2052, 65504, kInf, 0x1p-24, 0});
  CHECK(numbers(tensor(kBFloat16, {2}, {257, 259})) == std::vector<double>{256, 260});
  // Going through the nearest float32 would make these ties.
  CHECK(numbers(tensor(kFloat16, {}, {2049 + 0x1p-30}))[0] == 2050);
  CHECK(numbers(tensor(kBFloat16, {}, {259 - 0x1p-30}))[0] == 258);
  CHECK(std::isnan(numbers(tensor(kBFloat16, {}, {kNan}))[0]));
}

TEST_CASE("every 16-bit float widens exactly, and everything between two of them goes to the nearer") {
  for (const auto& [dtype, fraction_bits] : {std::pair(kFloat16, 10), {kBFloat16, 7}}) {
    CAPTURE(to_string(dtype));
    const int unit = 1 << fraction_bits;
    const int infinity = 0x8000 - unit;
    const int bias = infinity / unit / 2;
    // For the bits of infinity, the power of two that would come next.
    const auto magnitude = [&](int bits) {
      const int exponent = std::max(bits / unit, 1);
      return std::ldexp(bits - (exponent - 1) * unit, exponent - bias - fraction_bits);
    };
    std::vector<double> values;
    std::vector<double> probes;
    std::vector<std::uint16_t> rounded;
    for (int bits = 0; bits < 0x10000; ++bits) {
      const int rest = bits % 0x8000;
      const double sign = bits == rest ? 1 : -1;
      values.push_back(rest < infinity ? sign * magnitude(rest) : (rest == infinity ? sign * kInf : kNan));
      if (rest >= infinity) continue;
      const auto middle = static_cast<float>((magnitude(rest) + magnitude(rest + 1)) / 2);
      probes.insert(probes.end(), {values.back(), sign * std::nextafter(middle, 0.0F), sign * middle,
                                   sign * std::nextafter(middle, INFINITY)});
      for (const int step : {0, 0, bits % 2, 1}) rounded.push_back(static_cast<std::uint16_t>(bits + step));
    }
    Tensor all(dtype, {0x10000});
    const auto bits_of = [](Tensor& x) { return std::span(static_cast<std::uint16_t*>(x.data()), x.size()); };
    std::ranges::copy(std::views::iota(0, 0x10000), bits_of(all).begin());
    for (const DType wide : {kFloat32, kFloat64}) {
      check_equal(all.to(wide), tensor(wide, all.shape(), values));
      check_equal(all.to(wide).to(dtype), all);
      Tensor narrowed = tensor(wide, {std::ssize(probes)}, probes).to(dtype);
      CHECK(std::ranges::equal(bits_of(narrowed), rounded));
    }
    CHECK(std::signbit(numbers(all)[0x8000]));
  }
}

TEST_CASE("a fed value may be rounded but not otherwise changed") {
  check_equal(convert_faithfully(f64({1}, {0.1}), kFloat32), f32({1}, {0.1}));
  check_equal(convert_faithfully(f32({1}, {-3}), kInt64), i64({1}, {-3}));
  check_error([] { convert_faithfully(f32({}, {0.5}), kInt32); }, "cannot hold");
  check_error([] { convert_faithfully(i32({}, {-1}), kUInt32); }, "cannot hold");
  check_error([] { convert_faithfully(Tensor::of<std::int64_t>({}, {(1LL << 53) + 1}), kFloat64); }, "cannot hold");
}

TEST_CASE("copies and reshapes share their elements, and clones do not") {
  Tensor x = f32({2}, {1, 2});
  const Tensor copy = x;
  const Tensor column = x.reshaped({2, 1});
  const Tensor clone = x.clone();
  x.values<float>()[0] = 9;
  check_equal(copy, f32({2}, {9, 2}));
  check_equal(column, f32({2, 1}, {9, 2}));
  check_equal(clone, f32({2}, {1, 2}));
  check_error([&] { x.reshaped({3}); }, "cannot reshape [2] to [3]");
  check_error([&] { x.values<double>(); }, "expected a float64 tensor, found float32[2]");
}

TEST_CASE("strings are cloned but not converted") {
  const Tensor words = Tensor::of<std::string>({2}, {"", std::string(100, 'x')});
  check_equal(words.clone(), words);
  check_error([&] { words.to(kFloat32); }, "string", ErrorKind::kUnsupported);
}

TEST_CASE("an axis of extent 0 is an ordinary one") {
  for (const DType dtype : numeric_dtypes()) {
    const Tensor empty(dtype, {2, 0, 3});
    CHECK(empty.byte_size() == 0);
    CHECK(empty.clone().to(kInt8).type() == TensorType{kInt8, {2, 0, 3}});
  }
  CHECK(Tensor().reshaped({0, 4}).clone().type() == TensorType{kFloat32, {0, 4}});
}

TEST_CASE("strided arrays are copied into row-major order") {
  for (const DType dtype : {kInt8, kFloat16, kInt32, kFloat64}) {
    const Tensor source = counting(dtype, {6});
    const void* last = static_cast<const std::byte*>(source.data()) + source.byte_size() / 6 * 5;
    check_equal(Tensor::from_strided(dtype, {2, 3}, {1, 2}, source.data()), tensor(dtype, {2, 3}, {0, 2, 4, 1, 3, 5}));
    check_equal(Tensor::from_strided(dtype, {2, 2}, {0, -3}, last), tensor(dtype, {2, 2}, {5, 2, 5, 2}));
  }
  check_error([] { Tensor::from_strided(kInt8, {2, 2}, {1}, "abcd"); }, "needs 2 strides");
}

TEST_CASE("borrowed memory is used in place, and must be aligned") {
  std::array<float, 2> memory{1, 2};
  CHECK(Tensor::borrow(kFloat32, {2}, memory.data()).data() == memory.data());
  check_error([&] { Tensor::borrow(kFloat32, {}, reinterpret_cast<char*>(memory.data()) + 1); }, "aligned to 4");
  check_error([] { Tensor::borrow(kFloat32, {2}, nullptr); }, "needs data");
}

TEST_CASE("impossible shapes are refused") {
  const auto refuse = [](const Shape& shape, const std::string& words) {
    check_error([&] { return Tensor(kFloat64, shape); }, words);
  };
  refuse({2, -1}, "negative dimension");
  refuse({1LL << 32, 1LL << 32}, "too large");
  refuse({1LL << 61}, "too large");
  refuse({0, 1LL << 40, 1LL << 40}, "too large");
  refuse(Shape(33, 1), "rank of 33");
  check_error([] { f32({2, 2}, {1, 2, 3}); }, "needs 4 values, found 3");
}

}  // namespace flatrun::test
