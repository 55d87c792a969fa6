// A team is the threads that do one item together. A job is written as a sequence of phases, and its team has:
//   team.size
//   team.each(phase)        calls phase(lane) for every lane, and waits for all. Within a phase no lane may read what
//                           another writes; outside phases a job writes nothing but its own variables
//   shared<T>(team)         memory that the lanes share, of Grid::shared_bytes
//   PerLane<Team, T>        a T for each lane, indexed by the lane, that lasts from phase to phase
// So on a GPU a phase is straight code and a barrier, and on the CPU it is a loop.
#pragma once

#include "kernels/gpu/launch.h"

namespace flatrun::kernels::gpu::jobs {

template <class Team, class T>
using PerLane = Team::template PerLane<T>;

template <class T, class Team>
FLATRUN_PORTABLE T* shared(const Team& team) {
  return static_cast<T*>(team.memory);
}

// The shared memory that `fold` needs.
inline constexpr int kFoldBytesPerLane = 16;

// Merges term(0), ..., term(count - 1) in no particular order, and gives every lane the result.
template <class Team, class T, class Term, class Merge>
FLATRUN_PORTABLE T fold(const Team& team, Index count, T neutral, const Term& term, const Merge& merge) {
  static_assert(sizeof(T) <= kFoldBytesPerLane);
  const auto share_of = [&](int lane) {
    T total = neutral;
    for (Index i = lane; i < count; i += team.size) total = merge(total, term(i));
    return total;
  };
  if (team.size == 1) return share_of(0);
  T* totals = shared<T>(team);
  team.each([&](int lane) { totals[lane] = share_of(lane); });
  for (int half = team.size / 2; half > 0; half /= 2) {
    team.each([&](int lane) {
      if (lane < half) totals[lane] = merge(totals[lane], totals[lane + half]);
    });
  }
  const T total = totals[0];
  team.each([](int) {});  // all have read it before the memory is used again
  return total;
}

// Calls visit(0), ..., visit(count - 1) in one phase.
template <class Team, class Visit>
FLATRUN_PORTABLE void share_out(const Team& team, Index count, const Visit& visit) {
  team.each([&](int lane) {
    for (Index i = lane; i < count; i += team.size) visit(i);
  });
}

}  // namespace flatrun::kernels::gpu::jobs
