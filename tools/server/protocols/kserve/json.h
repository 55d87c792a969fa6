// The members of a request.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "tools/io/json/view.h"

namespace flatrun::server {

using io::JsonView;

// It points into the request's text. Reading a member throws if it is of another kind. A null is missing.
class JsonObject {
 public:
  JsonObject() = default;
  explicit JsonObject(const JsonView& json);

  const JsonView::Members& members() const { return members_; }

  std::optional<JsonView> find(std::string_view key) const;
  // These two are empty if the member is missing.
  JsonView array(std::string_view key) const;
  JsonObject object(std::string_view key) const;
  std::optional<bool> flag(std::string_view key) const;
  std::optional<std::uint64_t> count(std::string_view key) const;
  std::string required_string(std::string_view key) const;

 private:
  std::optional<JsonView> find(std::string_view key, JsonView::Kind kind, std::string_view description) const;

  JsonView::Members members_;
};

JsonObject parse_object(std::string_view text);

}  // namespace flatrun::server
