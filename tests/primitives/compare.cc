#include "tests/primitives/compare.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "kernels/cpu/kernels.h"

namespace flatrun::test {
namespace {

// The size if there is none.
std::size_t first_difference(const Tensor& found, const Tensor& expected, double tolerance) {
  const std::size_t count = found.size();
  if (count == 0 || std::memcmp(found.data(), expected.data(), found.byte_size()) == 0) return count;
  if (!is_float(found.dtype())) {
    const auto* bytes = static_cast<const char*>(found.data());
    const auto* wrong =
        std::mismatch(bytes, bytes + found.byte_size(), static_cast<const char*>(expected.data())).first;
    return (wrong - bytes) / size_of(found.dtype());
  }
  if (found.dtype() == DType::kFloat64) tolerance *= 1e-7;
  const Tensor wide_found = found.to(DType::kFloat64);
  const Tensor wide_expected = expected.to(DType::kFloat64);
  // Tests are not optimised, so this loop avoids iterators.
  const auto* a = static_cast<const double*>(wide_found.data());
  const auto* b = static_cast<const double*>(wide_expected.data());
  for (std::size_t i = 0; i < count; ++i) {
    const double error = std::abs(a[i] - b[i]);
    if (error <= tolerance || a[i] == b[i] || (std::isnan(a[i]) && std::isnan(b[i]))) continue;
    if (!std::isfinite(error) || error > tolerance * std::abs(b[i])) return i;
  }
  return count;
}

// An unwritten bool is read as the byte that it is.
std::string element(Tensor x, std::size_t index) {
  const Tensor one =
      Tensor::borrow(as_number(x.dtype()), {}, static_cast<char*>(x.data()) + index * size_of(x.dtype()));
  if (x.dtype() == DType::kFloat32) return text("{}", one.values<float>()[0]);
  return is_float(x.dtype()) ? text("{}", numbers(one)[0]) : text("{}", one.to(DType::kInt64).values<Int>()[0]);
}

std::string outcome_of(const Result& result) {
  if (!result.error.empty()) return text("the error '{}'", result.error);
  std::string types;
  for (const Tensor& output : result.outputs) types += text("{}{}", types.empty() ? "" : " ", output.type());
  return types;
}

// Empty if there is none.
std::string difference(const Result& found, const Result& expected, double tolerance) {
  const bool same_kind = expected.error.empty() ? outcome_of(found) == outcome_of(expected)
                                                : found.error.find(expected.error) != std::string::npos;
  if (!same_kind) {
    return text("{} gives {}, and {} gives {}", found.source, outcome_of(found), expected.source, outcome_of(expected));
  }
  for (std::size_t output = 0; output < found.outputs.size(); ++output) {
    const Tensor& a = found.outputs[output];
    const Tensor& b = expected.outputs[output];
    if (const std::size_t at = first_difference(a, b, tolerance); at < a.size()) {
      return text("at element {} of output {} ({}), {} gives {}, and {} gives {}", at, output, a.type(), found.source,
                  element(a, at), expected.source, element(b, at));
    }
  }
  return {};
}

}  // namespace

std::vector<Result> answers_for(const Case& test, Node& node) {
  const Checks& checks = test.checks;
  std::vector<Result> answers;
  if (!checks.error.empty() || !checks.expected.empty()) answers.push_back({"the case", checks.expected, checks.error});
  if (checks.reference) answers.push_back({"the reference", checks.reference(node.inputs())});
  if (!kernels::cpu::plain_kernels().factories(test.primitive.name()).empty()) {
    // Other runs start from other bytes, so an element that no kernel writes differs between them.
    Result plain = node.run_plain({.unwritten = std::byte{0xFF}});
    if (checks.error.empty() && !plain.error.empty()) FAIL(plain.source << " gives " << outcome_of(plain));
    for (const Result& answer : answers) check_result(plain, answer, checks.tolerance);
    answers.push_back(std::move(plain));
  }
  if (answers.empty()) FAIL("without a plain kernel, a case needs expected results or a reference");
  return answers;
}

void check_result(const Result& found, const Result& expected, double tolerance) {
  const std::string report = difference(found, expected, tolerance);
  INFO(report);
  REQUIRE(report.empty());
}

bool is_named(const std::string& kernel, const std::string& expected) {
  return expected == kAnyKernel || kernel == expected || kernel.starts_with(expected + ":");
}

std::size_t first_to_accept(std::span<const kernels::KernelTable::Factory> factories, const Case& test,
                            const Setup& setup) {
  Node node(test);
  std::size_t position = 0;
  while (position < factories.size() && !factories[position](test.primitive, node.request(setup))) ++position;
  return position;
}

}  // namespace flatrun::test
