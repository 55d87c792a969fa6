// The type of every size and index, and arithmetic on it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace flatrun {

using Int = std::int64_t;
using Ints = std::vector<Int>;

// Both throw on overflow.
Int checked_add(Int a, Int b);
Int checked_multiply(Int a, Int b);

constexpr Int ceil_divide(Int a, Int b) { return a / b + static_cast<Int>(a % b > 0); }
constexpr std::size_t round_up(std::size_t size, std::size_t unit) { return (size + unit - 1) / unit * unit; }

}  // namespace flatrun
