#pragma once

#include <boost/pfr/core_name.hpp>
#include <string>
#include <type_traits>

#include "graph/base/check.h"
#include "ops/primitives/primitive.h"

namespace flatrun::test {

// A primitive's attributes, for the report of a failure: "{op: Sum, first: 0, last: 1}".
template <class T>
std::string describe(const T& value) {
  if constexpr (requires { name_of(value); }) {
    return std::string(name_of(value));
  } else if constexpr (std::is_pointer_v<T>) {
    return "an address";
  } else if constexpr (std::is_enum_v<T> && !std::is_same_v<T, DType>) {
    return std::to_string(static_cast<int>(value));
  } else if constexpr (std::is_scalar_v<T>) {
    return text("{}", value);
  } else if constexpr (requires { value.begin(); }) {
    std::string items;
    for (const auto& item : value) items.append(items.empty() ? "" : ", ").append(describe(item));
    return "[" + items + "]";
  } else {
    std::string fields;
    boost::pfr::for_each_field_with_name(value, [&](std::string_view name, const auto& field) {
      fields.append(fields.empty() ? "" : ", ").append(name).append(": ").append(describe(field));
    });
    return "{" + fields + "}";
  }
}

}  // namespace flatrun::test
