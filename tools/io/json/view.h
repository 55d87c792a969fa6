// Reading JSON in place. A tree would take twenty times the memory of a text of numbers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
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
  using Members = std::vector<std::pair<std::string, JsonView>>;
  using Visit = std::function<void(const JsonView&)>;

  Kind kind() const { return kind_; }
  bool is_array() const { return kind_ == Kind::kArray; }
  bool is_object() const { return kind_ == Kind::kObject; }

  // Whether it is an array whose first element is of this kind.
  bool is_array_of(Kind kind) const { return is_array() && size_ > 0 && first_kind_ == kind; }

  // How many elements or members it has.
  std::size_t size() const { return size_; }

  // As it was written.
  std::string_view text() const { return text_; }

  // The content of a string.
  std::string string() const;

  // Visits what lies `depth` levels down: with 1, the elements of an array, and with 2, their elements.
  void for_each(std::size_t depth, const Visit& visit) const;

  // The same for all levels from 0 to `depth`, inner ones first. Each view tells its level.
  void for_each_down_to(std::size_t depth, const Visit& visit) const;
  std::size_t level() const { return level_; }

  // Those of an object, in the order of the text.
  Members members() const;

 private:
  friend class JsonParser;

  JsonView(Kind kind, std::string_view text) : text_(text), kind_(kind) {}

  std::string_view text_;
  std::size_t size_ = 0;
  Members parts_;  // members or elements; unless all are here, they are parsed again on request
  std::uint8_t level_ = 0;
  Kind kind_;
  Kind first_kind_ = Kind::kNull;
};

// Checks the whole text. It also takes the NaN and Infinity that Python writes, as numbers. It refuses a key that
// occurs twice, and an object with more than `most_members`, whose keys it must hold.
JsonView parse_json(std::string_view content, std::size_t most_members = SIZE_MAX);

// Whether parse_json takes it.
bool is_json(std::string_view content);

// Nothing if there is no such member.
std::optional<JsonView> find_member(const JsonView::Members& members, std::string_view key);

}  // namespace flatrun::io
