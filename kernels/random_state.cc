#include "kernels/random_state.h"

#include <pthread.h>

#include <array>
#include <atomic>
#include <random>

#include "ops/primitives/digest.h"

namespace flatrun::kernels {
namespace {

std::uint64_t mixed(const std::array<std::uint64_t, 4>& words) {
  return ops::digest_bytes(words.data(), sizeof(words))[0];
}

// Says which fork of which process this is. Unlike a process id, it is the same each time that a program is run.
std::uint64_t process_lineage = 0;
std::atomic<std::uint64_t> forks_made = 0;
thread_local std::uint64_t fork_under_way = 0;

void before_fork() { fork_under_way = ++forks_made; }

void in_child() { process_lineage = mixed({process_lineage, fork_under_way}); }

[[maybe_unused]] const int watching = pthread_atfork(before_fork, nullptr, in_child);

std::uint64_t random_seed() {
  std::random_device device;
  return std::uniform_int_distribution<std::uint64_t>()(device);
}

}  // namespace

std::uint64_t RandomState::Sequence::next_key() {
  return mixed({seed, lineage ^ process_lineage, static_cast<std::uint64_t>(is_models_own), count++});
}

RandomState::RandomState(Seeded seeded)
    : seeded_(seeded), lineage_(process_lineage), own_{random_seed(), process_lineage, true} {}

std::uint64_t RandomState::seed() {
  const std::scoped_lock lock(mutex_);
  return own_.seed;
}

void RandomState::set_seed(std::uint64_t seed) {
  const std::scoped_lock lock(mutex_);
  own_ = {seed, process_lineage, true};
}

std::uint64_t RandomState::next_key() {
  const std::scoped_lock lock(mutex_);
  return own_.next_key();
}

std::uint64_t RandomState::next_key(std::uint64_t seed) {
  if (seeded_ == Seeded::kRestart) return Sequence{seed, process_lineage}.next_key();
  const std::scoped_lock lock(mutex_);
  return by_seed_.try_emplace(seed, Sequence{seed, lineage_}).first->second.next_key();
}

void RandomState::keep(std::int64_t label, std::uint64_t key) {
  const std::scoped_lock lock(mutex_);
  kept_[{std::this_thread::get_id(), label}] = key;
}

std::optional<std::uint64_t> RandomState::kept(std::int64_t label) {
  const std::scoped_lock lock(mutex_);
  const auto found = kept_.find({std::this_thread::get_id(), label});
  return found == kept_.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace flatrun::kernels
