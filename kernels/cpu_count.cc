#include "kernels/cpu_count.h"

#include <sched.h>

#include <algorithm>
#include <climits>
#include <fstream>
#include <thread>

#include "graph/base/cgroup.h"
#include "graph/tensor/shape.h"

namespace flatrun::kernels {
namespace {

// INT_MAX if there is none: the files are missing, or say "max" or -1.
int quota_in(const std::string& folder) {
  Int quota = 0;
  Int period = 0;
  if (!(std::ifstream(folder + "/cpu.max") >> quota >> period)) {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? static_cast<int>(std::min<Int>(ceil_divide(quota, period), INT_MAX)) : INT_MAX;
}

}  // namespace

std::optional<int> cgroup_cpu_quota(const std::string& root) {
  int tightest = INT_MAX;
  for (const std::string& folder : cgroup_folders("cpu", root)) tightest = std::min(tightest, quota_in(folder));
  return tightest == INT_MAX ? std::nullopt : std::optional(tightest);
}

int usable_cpus() {
  cpu_set_t mask;
  const int allowed = sched_getaffinity(0, sizeof mask, &mask) == 0
                          ? CPU_COUNT(&mask)
                          : static_cast<int>(std::thread::hardware_concurrency());
  return std::max(std::min(allowed, cgroup_cpu_quota().value_or(allowed)), 1);
}

}  // namespace flatrun::kernels
