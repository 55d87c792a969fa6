#include "tests/device/simulator/jobs.h"

#include <array>
#include <cstring>
#include <vector>

#include "kernels/gpu/jobs/all.h"
#include "tests/device/simulator/memory.h"

namespace flatrun::test::simulator {
namespace {

using namespace kernels::gpu;

// Lanes take turns forwards for one item and backwards for the next, so a phase that depends on their order goes wrong.
struct Team {
  template <class T>
  using PerLane = std::array<T, kBlock>;

  template <class Phase>
  void each(const Phase& phase) const {
    for (int turn = 0; turn < size; ++turn) phase(backwards ? size - 1 - turn : turn);
  }

  int size;
  bool backwards;
  void* memory;
};

template <class Job>
void run(const void* erased, const Grid& grid, const Operands& operands) {
  const Job& job = *static_cast<const Job*>(erased);
  std::vector<jobs::Quad> memory(ceil_divide(grid.shared_bytes, sizeof(jobs::Quad)));
  for (Index item = grid.items - 1; item >= 0; --item) {
    if constexpr (jobs::Solitary<Job>) {
      job(operands, item);
    } else {
      if (!memory.empty()) std::memset(static_cast<void*>(memory.data()), 0xFF, grid.shared_bytes);
      job(Team{grid.team, item % 2 == 1, memory.data()}, operands, item);
    }
  }
}

struct Entry {
  void (*run)(const void*, const Grid&, const Operands&);
  std::size_t size;
  bool solitary;
};

template <class... Jobs>
Entry entry_of(int kind, jobs::List<Jobs...>) {
  static_assert((std::is_trivially_copyable_v<Jobs> && ...));
  static constexpr std::array kEntries{Entry{run<Jobs>, sizeof(Jobs), jobs::Solitary<Jobs>}...};
  return kEntries.at(kind);
}

}  // namespace

std::function<void()> bind_job(int kind, const void* job, const Grid& grid, const Operands& operands) {
  constexpr int kMostSharedBytes = 99 * 1024;  // of the smallest supported GPU
  const Entry entry = entry_of(kind, jobs::All());
  expect(grid.items > 0, "a launch has items");
  expect(grid.team == 1 || (!entry.solitary && (grid.team == kWarp || grid.team == kBlock)), "a team has a known size");
  expect(grid.shared_bytes * (kBlock / grid.team) <= kMostSharedBytes, "a block's shared memory fits");
  const auto* bytes = static_cast<const std::byte*>(job);
  return [=, copy = std::vector(bytes, bytes + entry.size)] { entry.run(copy.data(), grid, operands); };
}

}  // namespace flatrun::test::simulator
