#include <cmath>
#include <numbers>

#include "tests/support/tensors.h"

namespace flatrun::test {
namespace {

using std::numbers::egamma, std::numbers::ln2, std::numbers::pi;

constexpr double kApery = 1.2020569031595943;  // zeta(3)

// In float32 too, so the operands must be exact in it.
void check_value(const std::string& name, const std::vector<double>& operands, double expected,
                 Place place = Place::current()) {
  for (const DType dtype : {DType::kFloat32, DType::kFloat64}) {
    std::vector<Tensor> inputs;
    for (const double operand : operands) inputs.push_back(tensor(dtype, {}, {operand}));
    check_close(op(name, inputs), tensor(dtype, {}, {expected}), dtype == DType::kFloat32 ? 2e-7 : 1e-12, place);
  }
}

}  // namespace

TEST_CASE("lgamma is the log of the magnitude") {
  check_value("lgamma", {10}, std::log(362880));
  check_value("lgamma", {-0.5}, std::log(2 * std::sqrt(pi)));
  check_value("lgamma", {0}, kInf);
}

TEST_CASE("digamma reflects, and is infinite at the poles") {
  check_value("digamma", {1}, -egamma);
  check_value("digamma", {-0.5}, 2 - egamma - 2 * ln2);
  check_value("digamma", {0}, kInf);
  check_value("digamma", {-3}, kInf);
}

TEST_CASE("polygamma takes whole orders") {
  check_value("polygamma", {0, 1}, -egamma);
  check_value("polygamma", {1, 1}, pi * pi / 6);
  check_value("polygamma", {2, 1}, -2 * kApery);
  check_value("polygamma", {3, 0.5}, std::pow(pi, 4));
  check_value("polygamma", {1.5, 1}, kNan);
  check_close(op("polygamma", {i32({}, {1}), f64({}, {1})}), f64({}, {pi * pi / 6}));
  check_refused("polygamma", {f32({}, {-1}), f32({}, {1})}, {}, "must not be negative");
}

TEST_CASE("polygamma reflects, however far below zero") {
  check_value("polygamma", {1, -0.5}, pi * pi / 2 + 4);
  check_value("polygamma", {2, -0.5}, 16 - 14 * kApery);
  check_close(op("polygamma", {f64({}, {1}), f64({}, {-1e15 - 0.5})}), f64({}, {pi * pi}), 1e-12);
}

TEST_CASE("polygamma is right where the factorial or the series alone is out of range") {
  // The expected values are mpmath's.
  const auto check_ratio = [](double n, double x, double expected) {
    CAPTURE(n, x);
    CHECK(std::abs(numbers(op("polygamma", {f64({}, {n}), f64({}, {x})})).at(0) / expected - 1) < 1e-11);
  };
  check_ratio(200, 100, -9.125424691096223e-28);
  check_ratio(171, 1000.5, 7.248529454813668e-207);
  check_ratio(1000, 368, -0.16622585160603592);
  check_ratio(100, 10000, -9.379363201543512e-245);
  check_ratio(20, -10.5, -0.0001574921764904952);
  check_value("polygamma", {200, 1}, -kInf);
  check_value("polygamma", {200, -0.25}, kInf);
  check_value("polygamma", {200, kInf}, 0);
}

TEST_CASE("zeta is Hurwitz's") {
  check_value("zeta", {2, 1}, pi * pi / 6);
  check_value("zeta", {3, 2}, kApery - 1);
  check_refused("zeta", {f32({}, {1}), f32({}, {1})}, {}, "x > 1 and q > 0");
  check_refused("zeta", {f32({}, {2}), f32({}, {0})}, {}, "x > 1 and q > 0");
}

TEST_CASE("the incomplete gamma functions converge for any operands, and add up to 1") {
  const auto check_both = [](double a, double x, double lower) {
    CAPTURE(a, x);
    check_value("igamma", {a, x}, lower);
    check_value("igammac", {a, x}, 1 - lower);
  };
  check_both(0.5, 0.25, std::erf(0.5));
  check_both(3, 20, 1 - 221 * std::exp(-20));
  check_both(2, 0, 0);
  check_both(0, 2, 1);
  check_both(2, kInf, 1);
  check_both(-1, 2, kNan);
  // From SciPy's gammainc.
  check_both(100, 90, 0.15822098918643007);
  check_both(1e6, 1e6, 0.5001329807608725);
  check_both(1e6, 1.002e6, 0.9771959041012303);
  check_both(1e8, 0.9999e8, 0.15865525352814386);
}

TEST_CASE("betainc is regularised") {
  check_value("betainc", {0.5, 0.5, 0.25}, 1.0 / 3);
  check_value("betainc", {3, 1, 0.5}, 0.125);
  check_value("betainc", {2, 3, 0}, 0);
  check_value("betainc", {2, 3, 1}, 1);
  check_refused("betainc", {f32({}, {0}), f32({}, {1}), f32({}, {0.5})}, {}, "a > 0");
  check_refused("betainc", {f32({}, {1}), f32({}, {1}), f32({}, {1.5})}, {}, "x in [0, 1]");
}

TEST_CASE("betainc converges for large parameters, or says that it does not") {
  // So close to normal that one standard deviation above the mean has the normal's probability.
  const Tensor large = f64({}, {1e8});
  const Tensor x = f64({}, {0.5 + 0.5 / std::sqrt(2e8 + 1)});
  check_close(op("betainc", {large, large, x}), f64({}, {0.841344746}), 1e-6);
  check_refused("betainc", {f64({}, {1e15}), f64({}, {3e15}), f64({}, {0.25})}, {}, "does not converge");
}

TEST_CASE("NaN passes through every special function") {
  for (const char* name : {"lgamma", "digamma"}) check_value(name, {kNan}, kNan);
  for (const char* name : {"polygamma", "zeta", "igamma", "igammac"}) {
    check_value(name, {kNan, 2}, kNan);
    check_value(name, {2, kNan}, kNan);
  }
  check_value("betainc", {1, 1, kNan}, kNan);
}

TEST_CASE("special functions broadcast floats of any width") {
  const auto half = [](const Shape& shape, const std::vector<double>& values) {
    return tensor(DType::kFloat16, shape, values);
  };
  check_equal(op("betainc", {half({2, 1}, {1, 2}), half({}, {1}), half({2}, {0.5, 0.25})}),
              half({2, 2}, {0.5, 0.25, 0.25, 0.0625}));
  check_equal(op("digamma", {f32({0}, {})}), f32({0}, {}));
  check_refused("digamma", {i32({}, {1})}, {}, "floating-point");
}

}  // namespace flatrun::test
