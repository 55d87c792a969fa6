#include "tests/fuzz/dice.h"

#include <array>
#include <cmath>
#include <cstring>
#include <limits>

#include "graph/tensor/dtype.h"

namespace flatrun::fuzz {
namespace {

constexpr Int kMostElements = 2048;

// Goes through T, which holds every value of the dtype.
template <class T>
Tensor with_changed_elements(const Tensor& tensor, Dice& dice) {
  Tensor wide = tensor.to(dtype_of<T>()).clone();
  std::span values = wide.values<T>();
  T& chosen = dice.pick(values);
  chosen = dice.change(chosen);
  if (dice.one_in(6)) std::ranges::fill(values, T(chosen));
  return wide.to(tensor.dtype());
}

}  // namespace

Int Dice::change(Int old) {
  static constexpr std::array kBits{7, 8, 15, 16, 20, 24, 30, 31, 31, 32, 33, 40, 48, 53, 60, 61, 62, 62, 63, 63, 63};
  if (one_in(3)) return below(12) - 3;
  if (one_in(3)) return one_in(4) ? -old : old + below(5) - 2;
  return (one_in(3) ? -1 : 1) * ((Int{1} << pick(kBits)) + below(3) - 1);
}

double Dice::change(double old) {
  static constexpr std::array kExtremes{0.0, 1e-320, 1e-40, 1e-9, 0.5, 1.0, 1e9, 3e38, 1e300, HUGE_VAL, double{NAN}};
  if (one_in(3)) return static_cast<double>(change(Int{0}));
  if (one_in(4)) return old * (below(9) - 4) / 2;
  return (one_in(3) ? -1 : 1) * pick(kExtremes);
}

DType Dice::change(DType /*old*/) { return static_cast<DType>(below(static_cast<int>(DType::kString) + 1)); }

Int Dice::change_extent(Int old) {
  static constexpr auto kExtents = std::to_array<Int>({0, 0, 0, 1, 1, 2, 3, 4, 7, 8, 15, 16, 17, 32, 33, 64, 65});
  // A tensor without elements may have any other extents.
  if (one_in(10)) return change(old) & std::numeric_limits<Int>::max();
  return one_in(3) ? std::max<Int>(0, old + below(3) - 1) : pick(kExtents);
}

Shape Dice::change_shape(Shape old) {
  if (old.empty() || one_in(6)) {
    old.insert(old.begin() + below(old.size() + 1), one_in(20) ? kMaxRank - std::ssize(old) : 1, 1);
  } else if (one_in(6)) {
    old.erase(old.begin() + below(old.size()));
  } else if (one_in(6)) {
    std::swap(pick(old), pick(old));
  } else {
    Int& extent = pick(old);
    extent = change_extent(extent);
  }
  return old;
}

Tensor Dice::change(const Tensor& old) {
  if (one_in(8)) {
    const DType dtype = change(old.dtype());
    if (dtype != DType::kString && old.dtype() != DType::kString) return old.to(dtype);
    return refilled(Tensor(dtype, {0}), old.shape());
  }
  if (old.size() == 0 || one_in(3)) return refilled(old, change_shape(old.shape()));
  if (is_float(old.dtype())) return with_changed_elements<double>(old, *this);
  if (old.dtype() != DType::kString) return with_changed_elements<Int>(old, *this);
  static constexpr std::array kWords{"", " ", "a b", "-1", "1e999", "99999999999999999999", "\xff\xc3", "ß", "..."};
  Tensor strings = old.clone();
  std::span values = strings.values<std::string>();
  pick(values) = pick(kWords);
  return strings;
}

Tensor refilled(const Tensor& tensor, const Shape& shape) {
  if (element_count(shape) > kMostElements) return tensor;
  Tensor filled(tensor.dtype(), shape);
  if (tensor.dtype() == DType::kString) {
    for (std::size_t i = 0; tensor.size() > 0 && i < filled.size(); ++i) {
      filled.values<std::string>()[i] = tensor.values<std::string>()[i % tensor.size()];
    }
    return filled;
  }
  const auto* from = static_cast<const char*>(tensor.data());
  const std::size_t period = tensor.byte_size();
  for (std::size_t i = 0; char& byte : std::span(static_cast<char*>(filled.data()), filled.byte_size())) {
    byte = period == 0 ? char{0} : from[i++ % period];
  }
  return filled;
}

}  // namespace flatrun::fuzz
