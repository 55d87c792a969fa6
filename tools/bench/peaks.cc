// peaks KIND THREADS
// Prints what this CPU can do at best, on its widest vectors. For float32, int16 and int8, that is the billions of
// operations a second in multiply-adds that never leave the registers. For memory, it is the GB a second that it reads.
#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

// The instruction sets of the integer kernels.
#define HWY_DISABLED_TARGETS \
  (~(HWY_SSE2 | HWY_AVX2 | HWY_AVX3 | HWY_AVX3_DL | HWY_NEON_WITHOUT_AES | HWY_EMU128 | HWY_SCALAR))
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tools/bench/peaks.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include <hwy/nanobenchmark.h>

#include "graph/base/memory.h"
#include "kernels/cpu/quantized/vnni-inl.h"

HWY_BEFORE_NAMESPACE();
namespace peaks::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
namespace integers = flatrun::kernels::cpu::quantized::HWY_NAMESPACE;
using integers::kWordTag;
using integers::Words;

// Without this, GCC keeps two copies of each integer sum, and spills them.
template <class Vector>
HWY_INLINE Vector in_register(Vector vector) {
#if HWY_TARGET <= HWY_SSE2
  asm("" : "+v"(vector.raw));
#endif
  return vector;
}

// Each of the sums is a chain of its own.
template <class Tag, class Step, class... Vectors>
HWY_INLINE double run_chains(Tag tag, int steps, const Step& step, Vectors... sums) {
  const auto factor = hn::Set(tag, hwy::Unpredictable1());
  for (int i = 0; i < steps; ++i) ((sums = in_register(step(sums, factor))), ...);
  (hwy::PreventElision(hn::ReduceSum(tag, sums)), ...);
  return 2.0 * steps * sizeof...(sums) * static_cast<double>(hn::Lanes(tag));
}

// Returns the operations done, at two for each lane. Twelve chains hide the latency, and fit sixteen registers.
template <class Tag, class Step>
HWY_INLINE double repeat(Tag tag, const Step& step) {
  constexpr int kSteps = 5'000'000;
  const auto from = [&](int start) HWY_ATTR { return hn::Iota(tag, start); };
  return run_chains(tag, kSteps, step, from(0), from(1), from(2), from(3), from(4), from(5), from(6), from(7), from(8),
                    from(9), from(10), from(11));
}

double multiply_floats() {
  using Floats = hn::Vec<hn::ScalableTag<float>>;
  return repeat(hn::ScalableTag<float>(), [](Floats sums, Floats x) HWY_ATTR { return hn::MulAdd(sums, x, x); });
}

double multiply_pairs() {
  return 2 * integers::choose_by_vnni([]<bool kVnni>() HWY_ATTR {
           return repeat(kWordTag, [](Words sums, Words x)
                                       HWY_ATTR { return integers::add_pair_products<kVnni>(sums, sums, x); });
         });
}

// Without VNNI, the fastest way adds pairs of products in 16 bits, where they can saturate.
template <bool kVnni>
HWY_INLINE Words add_four_products(Words sums, Words x) {
  if constexpr (kVnni) return integers::add_byte_products<true>(sums, sums, x);
  const auto pairs = hn::SatWidenMulPairwiseAdd(hn::Repartition<std::int16_t, integers::WordTag>(),
                                                hn::BitCast(hn::Repartition<std::uint8_t, integers::WordTag>(), sums),
                                                hn::BitCast(hn::Repartition<std::int8_t, integers::WordTag>(), x));
  return integers::add_pair_products<false>(sums, hn::BitCast(kWordTag, pairs), x);
}

double multiply_bytes() {
  return 4 * integers::choose_by_vnni([]<bool kVnni>() HWY_ATTR {
           return repeat(kWordTag, [](Words sums, Words x) HWY_ATTR { return add_four_products<kVnni>(sums, x); });
         });
}

// Returns the bytes read. One stream alone leaves the prefetchers idle.
double read_words(std::span<const std::int32_t> words) {
  constexpr std::size_t kStreams = 4;
  constexpr std::size_t kWordsAhead = 192;
  const std::size_t length = words.size() / kStreams;
  Words sums = hn::Zero(kWordTag);
  for (std::size_t i = 0; i < length; i += hn::Lanes(kWordTag)) {
    for (std::size_t at = i; at < words.size(); at += length) {
      __builtin_prefetch(&words[std::min(at + kWordsAhead, words.size() - 1)]);
      sums += hn::LoadU(kWordTag, &words[at]);
    }
  }
  hwy::PreventElision(hn::ReduceSum(kWordTag, sums));
  return static_cast<double>(sizeof(std::int32_t) * words.size());
}

}  // namespace peaks::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace peaks {
namespace {

constexpr int kTrials = 12;
constexpr std::size_t kWordsPerThread = std::size_t{1} << 27;  // 512 MiB, which is more than any cache

HWY_EXPORT(multiply_floats);
HWY_EXPORT(multiply_pairs);
HWY_EXPORT(multiply_bytes);
HWY_EXPORT(read_words);

using Work = std::function<double()>;

Work work_of(const std::string& kind) {
  if (kind == "float32") return [] { return HWY_DYNAMIC_DISPATCH(multiply_floats)(); };
  if (kind == "int16") return [] { return HWY_DYNAMIC_DISPATCH(multiply_pairs)(); };
  if (kind == "int8") return [] { return HWY_DYNAMIC_DISPATCH(multiply_bytes)(); };
  if (kind != "memory") throw std::invalid_argument("expected float32, int16, int8 or memory, found " + kind);
  // In huge pages, as packed weights are.
  const std::shared_ptr<void> block = flatrun::allocate_lasting_bytes(kWordsPerThread * sizeof(std::int32_t));
  const std::span words(static_cast<std::int32_t*>(block.get()), kWordsPerThread);
  std::ranges::fill(words, 1);
  return [block, words] { return HWY_DYNAMIC_DISPATCH(read_words)(words); };
}

double billions_per_second(const std::vector<Work>& works) {
  std::vector<double> done(works.size());
  const auto start = std::chrono::steady_clock::now();
  {
    std::vector<std::jthread> threads;
    threads.reserve(works.size());
    for (std::size_t i = 0; i < works.size(); ++i) threads.emplace_back([&, i] { done[i] = works[i](); });
  }
  const std::chrono::duration<double, std::nano> spent = std::chrono::steady_clock::now() - start;
  return done.at(0) * static_cast<double>(works.size()) / spent.count();
}

}  // namespace
}  // namespace peaks

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  std::vector<peaks::Work> works(std::stoul(words.at(1)));
  for (peaks::Work& work : works) work = peaks::work_of(words.at(0));
  double best = 0;
  for (int trial = 0; trial < peaks::kTrials; ++trial) best = std::max(best, peaks::billions_per_second(works));
  std::printf("%.1f\n", best);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "peaks: %s\n", error.what());
  return 1;
}
#endif
