#include "kernels/cpu/plain/finite.h"

#include <cmath>
#include <limits>

#include "kernels/cpu/loops/pacing.h"

namespace flatrun::kernels::cpu::plain {
namespace {

// Unlike std::all_of, the inner loop has no exit, so the compiler vectorises it.
template <class T, class Test>
bool all_pass(std::span<const T> values, const Test& test) {
  for (const auto [begin, end] : Instalments(std::ssize(values), 1)) {
    int failed = 0;
    for (Int i = begin; i < end; ++i) failed |= test(values[i]) ? 0 : -1;
    if (failed != 0) return false;
  }
  return true;
}

constexpr auto kIsFinite = []<class T>(T x) { return std::abs(x) <= std::numeric_limits<T>::max(); };

}  // namespace

bool are_finite(std::span<const float> values) { return all_pass(values, kIsFinite); }

bool are_finite(std::span<const double> values) { return all_pass(values, kIsFinite); }

bool are_above(std::span<const float> values, float bound) {
  return all_pass(values, [bound](float x) { return x > bound; });
}

}  // namespace flatrun::kernels::cpu::plain
