// The system's file calls in C++ terms.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <utility>

namespace flatrun::graph {

// Owns what open() returned, which may be -1.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  explicit operator bool() const { return number_ >= 0; }
  int number() const { return number_; }

  // False on failure, with errno set.
  [[nodiscard]] bool write(std::span<const std::byte> bytes) const;

 private:
  int number_;
};

// Unless `ok`, throws "cannot `action`" with the cause in errno.
void check_call(bool ok, std::string_view action);

}  // namespace flatrun::graph
