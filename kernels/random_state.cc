#include "kernels/random_state.h"

#include <pthread.h>

#include <array>
#include <atomic>
#include <new>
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

// Lives as long as the calling thread. It is no thread_local, since exit() destroys those before the host's statics,
// whose destructors may still run a model. Call it under a ForkGuard.
const std::shared_ptr<void>& thread_token() {
  using Token = std::shared_ptr<void>;
  static const pthread_key_t key = [] {
    pthread_key_t made{};
    const int error = pthread_key_create(&made, [](void* token) { delete static_cast<Token*>(token); });
    if (error != 0) throw std::bad_alloc();
    return made;
  }();
  if (pthread_getspecific(key) == nullptr) pthread_setspecific(key, new Token(std::make_shared<char>()));
  return *static_cast<const Token*>(pthread_getspecific(key));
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
  const auto [own, is_new] = kept_.try_emplace(thread_token());
  own->second[label] = key;
  if (is_new) std::erase_if(kept_, [](const auto& entry) { return entry.first.expired(); });
}

std::optional<std::uint64_t> RandomState::kept(std::int64_t label) {
  const std::scoped_lock lock(mutex_);
  const auto own = kept_.find(thread_token());
  if (own == kept_.end() || !own->second.contains(label)) return std::nullopt;
  return own->second.at(label);
}

}  // namespace flatrun::kernels
