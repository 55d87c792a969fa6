// Conversion of one element, as Tensor::to describes it.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "flatrun/tensor.h"
#include "graph/base/host_device.h"

namespace flatrun {
namespace detail {

FLATRUN_PORTABLE std::uint32_t bits_of(float x) { return std::bit_cast<std::uint32_t>(x); }
FLATRUN_PORTABLE float from_bits(std::uint32_t bits) { return std::bit_cast<float>(bits); }

// Ties go to even.
FLATRUN_PORTABLE std::uint32_t drop_low_bits(std::uint32_t bits, int count) {
  return (bits + (1U << (count - 1)) - 1 + (bits >> count & 1)) >> count;
}

constexpr std::uint32_t kExponentBiasGap = (127 - 15) << 23;

FLATRUN_PORTABLE float widen(BFloat16 x) { return from_bits(std::uint32_t{x.bits} << 16); }

FLATRUN_PORTABLE float widen(Float16 x) {
  const std::uint32_t rest = x.bits & 0x7FFFU;
  float magnitude = from_bits(rest >= 0x7C00 ? rest << 13 | 0x7F800000 : (rest << 13) + kExponentBiasGap);
  if (rest < 0x400) magnitude = static_cast<float>(rest) * 0x1p-24F;
  return from_bits(bits_of(magnitude) | (x.bits & 0x8000U) << 16);
}

template <class Half>
FLATRUN_PORTABLE Half narrow(float x) {
  const std::uint32_t magnitude = bits_of(x) & 0x7FFFFFFF;
  const auto signed_as_x = [x](std::uint32_t rest) {
    return Half{static_cast<std::uint16_t>((bits_of(x) >> 16 & 0x8000) | rest)};
  };
  if (std::is_same_v<Half, BFloat16>) return signed_as_x(std::isnan(x) ? 0x7FC0 : drop_low_bits(magnitude, 16));
  if (std::isnan(x)) return signed_as_x(0x7E00);
  if (std::abs(x) >= 0x1p16F) return signed_as_x(0x7C00);
  // The floats next to 0.5 are as far apart as subnormal halves, so the addition does the rounding.
  if (std::abs(x) < 0x1p-14F) return signed_as_x(bits_of(std::abs(x) + 0.5F) - bits_of(0.5F));
  return signed_as_x(drop_low_bits(magnitude - kExponentBiasGap, 13));
}

// Rounds to odd, so that rounding the result again to 16 bits equals rounding `x` once.
FLATRUN_PORTABLE float narrow_for_second_rounding(double x) {
  const auto nearest = static_cast<float>(x);
  const std::uint32_t bits = bits_of(nearest);
  if (!std::isfinite(nearest) || nearest == x || bits % 2 == 1) return nearest;
  return from_bits(std::abs(nearest) < std::abs(x) ? bits + 1 : bits - 1);
}

}  // namespace detail

template <class T>
constexpr bool kIsHalf = std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16>;

template <class To, class From>
FLATRUN_PORTABLE To convert(From x) {
  if constexpr (kIsHalf<From>) {
    return convert<To>(detail::widen(x));
  } else if constexpr (kIsHalf<To> && std::is_same_v<From, float>) {
    return detail::narrow<To>(x);
  } else if constexpr (kIsHalf<To>) {
    return convert<To>(detail::narrow_for_second_rounding(static_cast<double>(x)));
  } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> && !std::is_same_v<To, bool>) {
    // C++ leaves these three cases undefined.
    using Limits = std::numeric_limits<To>;
    if (std::isnan(x)) return 0;
    if (x <= static_cast<From>(Limits::min())) return Limits::min();
    if (x >= static_cast<From>(Limits::max())) return Limits::max();
    return static_cast<To>(x);
  } else {
    return static_cast<To>(x);
  }
}

}  // namespace flatrun
