#include "kernels/cpu/gemm/partition.h"

#include <unistd.h>

#include <algorithm>
#include <limits>

#include "graph/base/fork.h"
#include "kernels/cpu/gemm/microkernel.h"

namespace flatrun::kernels::cpu::simd {

Int cache_bytes() {
  constexpr Int kUsual = 512 << 10;
  const ForkGuard guard;
  static const Int reported = sysconf(_SC_LEVEL2_CACHE_SIZE);
  return reported > 0 ? std::clamp(reported, kUsual / 2, 4 * kUsual) : kUsual;
}

Range Range::share(Int index, Int count, Int unit) const {
  if (count == 1) return *this;
  // To the nearest unit, so that a last short one does not tip the balance.
  const auto edge = [&](Int i) { return std::min(begin + (size() * i / count + unit / 2) / unit * unit, end); };
  return {edge(index), index + 1 == count ? end : edge(index + 1)};
}

Split Split::choose(Int threads, const Work& work) {
  constexpr double kCyclesToWakeAThread = 3000;
  const Int rows = work.rows;
  const Int panels = work.panels;
  Split best;
  double least = std::numeric_limits<double>::infinity();
  for (Int by_rows = 1; by_rows <= std::min(threads, ceil_divide(rows, kTileRows)); ++by_rows) {
    for (const Int by_panels : {Int{1}, std::min(threads / by_rows, panels)}) {
      const double row_share = static_cast<double>(Range{0, rows}.share(0, by_rows, kTileRows).size());
      const double of_rows = std::max(row_share / static_cast<double>(rows), 1 / static_cast<double>(by_rows));
      const double of_panels = static_cast<double>(ceil_divide(panels, by_panels)) / static_cast<double>(panels);
      const double time = (work.multiplying * of_rows + work.weights) * of_panels +
                          (by_panels > 1 ? work.sharing_rows * of_rows : 0) +
                          (by_rows * by_panels > 1 ? kCyclesToWakeAThread : 0);
      if (time < least) {
        least = time;
        best = {by_rows, by_panels};
      }
    }
  }
  return best;
}

std::pair<Range, Range> Split::part(Int task, Int rows, Int panels) const {
  return {Range{0, rows}.share(task / panel_parts, row_parts, kTileRows),
          Range{0, panels}.share(task % panel_parts, panel_parts)};
}

}  // namespace flatrun::kernels::cpu::simd
