#include "tests/support/tensors.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <numeric>

#include "graph/tensor/dtype.h"

namespace flatrun::test {

Tensor tensor(DType dtype, const Shape& shape, const std::vector<double>& values) {
  return Tensor::of(shape, values).to(dtype);
}

Tensor counting(DType dtype, const Shape& shape) {
  Tensor values(DType::kInt64, shape);
  std::iota(values.values<std::int64_t>().begin(), values.values<std::int64_t>().end(), 0);
  return values.to(dtype);
}

std::vector<double> numbers(const Tensor& tensor) {
  const Tensor wide = tensor.to(DType::kFloat64);
  return {wide.values<double>().begin(), wide.values<double>().end()};
}

const std::vector<DType>& numeric_dtypes() {
  using enum DType;
  static const std::vector dtypes{kBool,   kInt8,   kInt16,   kInt32,    kInt64,   kUInt8,  kUInt16,
                                  kUInt32, kUInt64, kFloat16, kBFloat16, kFloat32, kFloat64};
  return dtypes;
}

// SplitMix64, because the standard distributions differ between libraries.
double Random::uniform(double low, double high) {
  std::uint64_t bits = state_ += 0x9E3779B97F4A7C15;
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
  return low + (high - low) * std::ldexp(static_cast<double>((bits ^ (bits >> 31)) >> 11), -53);
}

std::int64_t Random::integer(std::int64_t low, std::int64_t high) {
  return low + static_cast<std::int64_t>(uniform(0, static_cast<double>(high - low + 1)));
}

Shape Random::shape(std::int64_t rank, std::int64_t largest_extent) {
  Shape extents(rank);
  for (std::int64_t& extent : extents) extent = integer(1, largest_extent);
  return extents;
}

Tensor Random::tensor(DType dtype, const Shape& shape, double low, double high) {
  Tensor values(DType::kFloat64, shape);
  for (double& value : values.values<double>()) value = dtype == DType::kBool ? coin() : uniform(low, high);
  return values.to(dtype);
}

void check_close(const Tensor& found, const Tensor& expected, double tolerance, Place place) {
  INFO("checked at " << place.file_name() << ":" << place.line());
  REQUIRE(to_string(found.type()) == to_string(expected.type()));
  if (found.dtype() == DType::kString) {
    CHECK(std::ranges::equal(found.values<std::string>(), expected.values<std::string>()));
    return;
  }
  const std::vector<double> got = numbers(found);
  const std::vector<double> want = numbers(expected);
  const auto [wrong, right] = std::ranges::mismatch(got, want, [&](double a, double b) {
    if (!std::isfinite(b)) return a == b || (std::isnan(a) && std::isnan(b));
    return std::abs(a - b) <= tolerance * std::max(1.0, std::abs(b));
  });
  if (wrong != got.end()) {
    FAIL("element " << wrong - got.begin() << " of " << to_string(found.type()) << " is " << *wrong << ", expected "
                    << *right << " (off by " << *wrong - *right << ")");
  }
  // Doubles do not hold every 64-bit integer.
  if (!is_float(found.dtype()) && found.size() > 0)
    CHECK(std::memcmp(found.data(), expected.data(), found.byte_size()) == 0);
}

void check_error(const std::function<void()>& action, const std::string& words, ErrorKind kind, Place place) {
  INFO("checked at " << place.file_name() << ":" << place.line());
  try {
    action();
  } catch (const Error& error) {
    const std::string message = error.what();
    CAPTURE(message, words);
    CHECK(message.find(words) != std::string::npos);
    CHECK(error.kind() == kind);
    return;
  }
  FAIL("expected an error that says: " << words);
}

Tensor op(const std::string& name, const std::vector<Tensor>& inputs, const OpArguments& arguments) {
  const std::vector<Tensor> results = evaluate(name, inputs, arguments);
  REQUIRE(results.size() == 1);
  return results[0];
}

void check_refused(const std::string& name, const std::vector<Tensor>& inputs, const OpArguments& arguments,
                   const std::string& words, Place place) {
  check_error([&] { evaluate(name, inputs, arguments); }, words, ErrorKind::kInvalidArgument, place);
}

std::string scratch_path(const std::string& name) {
  const char* folder = std::getenv("TEST_TMPDIR");
  return (folder != nullptr ? folder : std::filesystem::temp_directory_path()) / name;
}

}  // namespace flatrun::test
