// Making and comparing tensors in tests.
#pragma once

#include <catch2/catch_test_macros.hpp>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <source_location>
#include <string>
#include <vector>

#include "flatrun/flatrun.h"
#include "tests/support/seeds.h"

namespace flatrun::test {

inline constexpr double kInf = std::numeric_limits<double>::infinity();
inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

Tensor tensor(DType dtype, const Shape& shape, const std::vector<double>& values);
inline Tensor f32(const Shape& shape, const std::vector<double>& values) {
  return tensor(DType::kFloat32, shape, values);
}
inline Tensor f64(const Shape& shape, const std::vector<double>& values) {
  return tensor(DType::kFloat64, shape, values);
}
inline Tensor i32(const Shape& shape, const std::vector<double>& values) {
  return tensor(DType::kInt32, shape, values);
}
inline Tensor i64(const Shape& shape, const std::vector<double>& values) {
  return tensor(DType::kInt64, shape, values);
}
inline Tensor bools(const Shape& shape, const std::vector<double>& values) {
  return tensor(DType::kBool, shape, values);
}

// 0, 1, 2, ...
Tensor counting(DType dtype, const Shape& shape);

std::vector<double> numbers(const Tensor& tensor);

// Every dtype but string.
const std::vector<DType>& numeric_dtypes();

// The same numbers on every machine.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  double uniform(double low = 0, double high = 1);
  // Both ends included.
  std::int64_t integer(std::int64_t low, std::int64_t high);
  bool coin() { return integer(0, 1) == 1; }
  Shape shape(std::int64_t rank, std::int64_t largest_extent);
  Tensor tensor(DType dtype, const Shape& shape, double low = -1, double high = 1);
  Tensor f32(const Shape& shape) { return tensor(DType::kFloat32, shape); }
  Tensor f64(const Shape& shape, double low = -1, double high = 1) { return tensor(DType::kFloat64, shape, low, high); }

 private:
  std::uint64_t state_;
};

using Place = std::source_location;

// Checks dtype and shape, and that each value is within tolerance * max(1, |expected|). NaN equals NaN.
void check_close(const Tensor& found, const Tensor& expected, double tolerance = 1e-5, Place place = Place::current());

inline void check_equal(const Tensor& found, const Tensor& expected, Place place = Place::current()) {
  check_close(found, expected, 0, place);
}

// Checks that `action` throws an Error of this kind whose message contains `words`.
void check_error(const std::function<void()>& action, const std::string& words,
                 ErrorKind kind = ErrorKind::kInvalidArgument, Place place = Place::current());

// The only result of an op.
Tensor op(const std::string& name, const std::vector<Tensor>& inputs, const OpArguments& arguments = {});

// Checks that the op is refused with a message that contains `words`.
void check_refused(const std::string& name, const std::vector<Tensor>& inputs, const OpArguments& arguments,
                   const std::string& words, Place place = Place::current());

// A path in a folder that Bazel removes after the test.
std::string scratch_path(const std::string& name);

}  // namespace flatrun::test
