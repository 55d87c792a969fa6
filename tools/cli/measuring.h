// What both kinds of `bench` measure with.
#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "flatrun/model.h"

namespace flatrun::cli {

double milliseconds(const std::function<void()>& work);

// The times of `runs` runs or, for 0, of about a second's worth and no fewer than `fewest`.
std::vector<double> time_runs(int runs, std::size_t fewest, const std::function<void()>& run);

double quantile(std::vector<double> samples, double fraction);

double peak_rss_mb();

struct Profile {
  std::vector<StepProfile> steps;  // with median times
  std::vector<StepProfile> last_run;
};

// Of at most `runs` runs. They are apart from the timed ones, as taking times slows small steps.
Profile profile_runs(std::size_t runs, const std::function<void(std::vector<StepProfile>&)>& run);

}  // namespace flatrun::cli
