#pragma once

#include <deque>
#include <initializer_list>
#include <string>
#include <vector>

#include "ops/program/program.h"

namespace flatrun::ops {

// An op's name, then its aliases.
struct OpNames {
  OpNames(const char* name) : all{name} {}
  OpNames(std::initializer_list<const char*> names) : all(names.begin(), names.end()) {}

  std::vector<std::string> all;
};

// The function that lowers an op, which may return one result or several. A lambda without captures converts to it.
template <class Call>
class Lowering {
 public:
  template <class Function>
  Lowering(Function function) {
    if constexpr (std::is_convertible_v<Function, One>) {
      one_ = function;
    } else {
      several_ = function;
    }
  }

  Values operator()(const Call& call) const { return one_ != nullptr ? Values{one_(call)} : several_(call); }

 private:
  using One = Value (*)(const Call&);
  using Several = Values (*)(const Call&);

  One one_ = nullptr;
  Several several_ = nullptr;
};

// What an op family fills in.
template <class Call>
struct OpTable {
  struct Entry {
    OpNames names;
    Lowering<Call> lower;
  };

  // Not inlined: a family calls it dozens of times.
  [[gnu::noinline]] void add(const OpNames& names, Lowering<Call> lower) { entries.push_back({names, lower}); }

  std::deque<Entry> entries;
};

}  // namespace flatrun::ops
