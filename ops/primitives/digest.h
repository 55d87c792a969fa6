// Identity by content. Two constants with one digest have one value, which lets plans share packed weights.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <string>
#include <type_traits>

namespace flatrun::ops {

using Digest = std::array<std::uint64_t, 2>;

Digest digest_bytes(const void* data, std::size_t size);

namespace detail {

struct AnyField {
  template <class T>
  operator T() const;
};

template <class Struct, class... Fields>
consteval int field_count() {
  if constexpr (requires { Struct{Fields{}..., AnyField{}}; }) {
    return field_count<Struct, Fields..., AnyField>();
  } else {
    return sizeof...(Fields);
  }
}

template <class... Values>
void append_all(std::string& bytes, const Values&... values);

// Finds the fields by itself, so that a new attribute of a primitive cannot be forgotten.
template <class Struct>
void append_fields(std::string& bytes, const Struct& value) {
  constexpr int kCount = field_count<Struct>();
  static_assert(kCount <= 5, "group some attributes in a struct");
  if constexpr (kCount == 1) {
    const auto& [a] = value;
    append_all(bytes, a);
  } else if constexpr (kCount == 2) {
    const auto& [a, b] = value;
    append_all(bytes, a, b);
  } else if constexpr (kCount == 3) {
    const auto& [a, b, c] = value;
    append_all(bytes, a, b, c);
  } else if constexpr (kCount == 4) {
    const auto& [a, b, c, d] = value;
    append_all(bytes, a, b, c, d);
  } else if constexpr (kCount == 5) {
    const auto& [a, b, c, d, e] = value;
    append_all(bytes, a, b, c, d, e);
  }
}

template <class T>
void append(std::string& bytes, const T& value) {
  if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T> || std::is_pointer_v<T>) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof(T));  // NOLINT(bugprone-sizeof-expression)
  } else if constexpr (requires { value.begin(); }) {
    append(bytes, std::size(value));
    for (const auto& item : value) append(bytes, item);
  } else {
    append_fields(bytes, value);
  }
}

template <class... Values>
void append_all(std::string& bytes, const Values&... values) {
  (append(bytes, values), ...);
}

}  // namespace detail

// Of any numbers, enums, addresses, ranges and aggregates of those.
template <class... Values>
Digest digest_of(const Values&... values) {
  std::string bytes;
  detail::append_all(bytes, values...);
  return digest_bytes(bytes.data(), bytes.size());
}

}  // namespace flatrun::ops
