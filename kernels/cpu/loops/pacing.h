// Makes inner loops interruptible, where even a call of note_work would show. Both keep their count in a register, and
// check only once a loop has run long. The sum of many short loops is their caller's to count, as for_ranges does.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <iterator>

#include "graph/base/interruption.h"
#include "graph/tensor/shape.h"

namespace flatrun::kernels::cpu {

// In simple operations, on numbers or on vectors.
inline constexpr Int kWorkPerCheck = 1 << 20;

class Pace {
 public:
  void note(Int work) {
    left_ -= work;
    if (left_ < 0) [[unlikely]] {
      left_ = kWorkPerCheck;
      check_interruption();
    }
  }

 private:
  Int left_ = kWorkPerCheck;
};

// for (const auto [begin, end] : Instalments(count, cost of an item)) covers [0, count), and checks in between.
class Instalments {
 public:
  struct Bounds {
    Int begin;
    Int end;
  };

  Instalments(Int count, Int cost)
      : count_(count), length_(std::max<Int>(kWorkPerCheck >> std::bit_width(static_cast<std::uint64_t>(cost)), 1)) {}

  Instalments begin() const { return *this; }
  static std::default_sentinel_t end() { return {}; }

  bool operator==(std::default_sentinel_t) const { return done_ >= count_; }
  Bounds operator*() const { return {done_, std::min(done_ + length_, count_)}; }
  void operator++() {
    done_ += length_;
    if (done_ < count_) [[unlikely]] {
      check_interruption();
    }
  }

 private:
  Int count_;
  Int length_;
  Int done_ = 0;
};

}  // namespace flatrun::kernels::cpu
