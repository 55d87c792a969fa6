#include "graph/base/polynomial.h"

#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <functional>
#include <limits>

namespace flatrun::test {
namespace {

std::optional<Polynomial> fit(const std::function<Int(Int)>& size) {
  return Polynomial::fit({7, 106, 207}, {size(7), size(106), size(207)});
}

TEST_CASE("sums and products of a length are found") {
  constexpr Int kMost = std::numeric_limits<Int>::max();
  CHECK(fit([](Int) { return kMost; }) == Polynomial{kMost});
  CHECK(fit([](Int n) { return 5 - 3 * n; }) == Polynomial{5, -3});
  CHECK(fit([](Int n) { return (n + 1) * (2 * n - 1); }) == Polynomial{-1, 1, 2});
}

TEST_CASE("a length that is divided or rounded or clamped is no polynomial") {
  for (Int unit = 2; unit < 100; ++unit) {
    CHECK(!fit([=](Int n) { return n / unit; }));
    CHECK(!fit([=](Int n) { return n % unit; }));
    CHECK(!fit([=](Int n) { return ceil_divide(n, unit) * unit; }));
  }
  for (Int bound = 8; bound < 207; ++bound) CHECK(!fit([=](Int n) { return std::min(n, bound); }));
  CHECK(!fit([](Int n) { return n << 55; }));
}

TEST_CASE("a sign is kept only if it is at every length") {
  CHECK(Polynomial{-6, 1}.keeps_its_sign(7, 100));
  CHECK(!Polynomial{-7, 1}.keeps_its_sign(7, 100));
  CHECK(!Polynomial{-77, 1}.keeps_its_sign(7, 100));
  CHECK(!Polynomial{2500, -100, 1}.keeps_its_sign(7, 100));  // (n - 50)²
  CHECK(Polynomial{2501, -100, 1}.keeps_its_sign(7, 100));
}

}  // namespace
}  // namespace flatrun::test
