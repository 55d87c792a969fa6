// Reading JSON in place. A tree would take twenty times the memory of a text of numbers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace flatrun::io {

// A value within a text that has been checked, and that must outlive it.
class JsonView {
 public:
  enum class Kind : std::uint8_t { kNull, kBool, kNumber, kString, kArray, kObject };
  class Iterator;
  using Members = std::vector<std::pair<std::string, JsonView>>;

  Kind kind() const;
  bool is_array() const { return text_[0] == '['; }
  bool is_object() const { return text_[0] == '{'; }

  // As it was written.
  std::string_view text() const { return text_; }

  // The content of a string.
  std::string string() const;

  // The elements of an array.
  Iterator begin() const;
  static std::default_sentinel_t end() { return {}; }

  // Those of an object, in the order of the text.
  Members members() const;

 private:
  friend class JsonChecker;

  explicit JsonView(std::string_view text) : text_(text) {}

  std::string_view text_;
};

class JsonView::Iterator {
 public:
  JsonView operator*() const { return JsonView(current_); }
  Iterator& operator++();
  bool operator==(std::default_sentinel_t /*end*/) const { return current_.empty(); }

 private:
  friend class JsonView;

  std::string_view current_;  // empty at the end
};

// Checks the whole text. It also takes the NaN and Infinity that Python writes, as numbers. It refuses a key that
// occurs twice, and an object with more than `most_members`, whose keys it must hold.
JsonView parse_json(std::string_view content, std::size_t most_members = SIZE_MAX);

// Nothing if there is no such member.
std::optional<JsonView> find_member(const JsonView::Members& members, std::string_view key);

}  // namespace flatrun::io
