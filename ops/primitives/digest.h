// 128-bit hashes of constants and primitives. Equal hashes mean equal values, which lets plans share packed weights.
#pragma once

#include <array>
#include <boost/pfr/core.hpp>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <string>
#include <type_traits>

namespace flatrun::ops {

using Digest = std::array<std::uint64_t, 2>;

Digest digest_bytes(const void* data, std::size_t size);

namespace detail {

template <class T>
void append(std::string& bytes, const T& value) {
  if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T> || std::is_pointer_v<T>) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof(T));  // NOLINT(bugprone-sizeof-expression)
  } else if constexpr (requires { value.begin(); }) {
    append(bytes, std::size(value));
    for (const auto& item : value) append(bytes, item);
  } else {
    // The fields are found by reflection, so a new attribute of a primitive cannot be forgotten.
    boost::pfr::for_each_field(value, [&](const auto& field) { append(bytes, field); });
  }
}

}  // namespace detail

// Of any numbers, enums, addresses, ranges and aggregates of those.
template <class... Values>
Digest digest_of(const Values&... values) {
  std::string bytes;
  (detail::append(bytes, values), ...);
  return digest_bytes(bytes.data(), bytes.size());
}

}  // namespace flatrun::ops
