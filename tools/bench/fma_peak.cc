// fma_peak THREADS
// Prints the GFLOP/s of float32 multiply-adds that never leave the registers, on the widest vectors of this CPU.
#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdio>
#include <string>
#include <thread>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tools/bench/fma_peak.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace peak::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Each of the sums is a chain of its own. They are a pack since SVE's vectors cannot be in an array.
template <class Tag, class... Vectors>
HWY_INLINE double run_chains(Tag tag, int steps, float number, Vectors... sums) {
  const auto factor = hn::Set(tag, number);
  for (int step = 0; step < steps; ++step) ((sums = hn::MulAdd(sums, factor, factor)), ...);
  (hwy::PreventElision(hn::ReduceSum(tag, sums)), ...);
  return 2.0 * steps * sizeof...(sums) * static_cast<double>(hn::Lanes(tag));
}

// Returns the operations done. Twelve chains hide the latency of two units, and fit sixteen registers.
double multiply_add(int steps, float number) {
  const hn::ScalableTag<float> tag;
  const auto from = [&](int start) HWY_ATTR { return hn::Iota(tag, start); };
  return run_chains(tag, steps, number, from(0), from(1), from(2), from(3), from(4), from(5), from(6), from(7), from(8),
                    from(9), from(10), from(11));
}

}  // namespace peak::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace peak {
namespace {

constexpr int kSteps = 5'000'000;
constexpr int kTrials = 12;

HWY_EXPORT(multiply_add);

double gflops(std::size_t threads) {
  std::vector<double> operations(threads);
  const auto start = std::chrono::steady_clock::now();
  {
    std::vector<std::jthread> workers;
    workers.reserve(threads);
    for (double& done : operations)
      workers.emplace_back([&done] { done = HWY_DYNAMIC_DISPATCH(multiply_add)(kSteps, 0.5F); });
  }
  const std::chrono::duration<double, std::nano> spent = std::chrono::steady_clock::now() - start;
  return operations.at(0) * static_cast<double>(threads) / spent.count();
}

}  // namespace
}  // namespace peak

int main(int argc, char** argv) try {
  const std::size_t threads = std::stoul(std::vector<std::string>(argv, argv + argc).at(1));
  double best = 0;
  for (int trial = 0; trial < peak::kTrials; ++trial) best = std::max(best, peak::gflops(threads));
  std::printf("%.1f\n", best);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "fma_peak: %s\n", error.what());
  return 1;
}
#endif
