#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>

#include "graph/base/fork.h"

namespace flatrun::kernels {

// The sequences that a model's random ops take their keys from: one for each seed argument, and its own for the ops
// that have none. After a fork, each child continues every sequence in a way of its own, which is the same whenever the
// program forks in the same order.
class RandomState {
 public:
  enum class Seeded : std::uint8_t {
    kContinue,
    kRestart,  // every key for a seed is its first, for calls that have nothing to do with each other
  };

  explicit RandomState(Seeded seeded = Seeded::kContinue);

  // Of the model's own sequence, which starts from a random one.
  std::uint64_t seed();
  void set_seed(std::uint64_t seed);

  std::uint64_t next_key();
  std::uint64_t next_key(std::uint64_t seed);

  // A run stays on one thread, so each thread keeps its own keys. Those of threads that have ended are dropped when
  // the next thread begins to keep some.
  void keep(std::int64_t label, std::uint64_t key);
  std::optional<std::uint64_t> kept(std::int64_t label);

 private:
  struct Sequence {
    std::uint64_t next_key();

    std::uint64_t seed;
    std::uint64_t lineage;  // of the process that began it
    bool is_models_own = false;
    std::uint64_t count = 0;
  };

  Seeded seeded_;
  std::uint64_t lineage_;
  ForkSafeMutex mutex_;
  Sequence own_;
  std::map<std::uint64_t, Sequence> by_seed_;
  // By thread and label. A thread's pointer expires when it ends.
  std::map<std::weak_ptr<void>, std::map<std::int64_t, std::uint64_t>, std::owner_less<>> kept_;
};

}  // namespace flatrun::kernels
