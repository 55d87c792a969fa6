#include "runtime/generate/sampler.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "tests/support/tensors.h"

namespace flatrun::test {
namespace {

using runtime::generate::Sampler;
using runtime::generate::Sampling;
using Logits = std::vector<float>;

constexpr auto kInfinity = static_cast<float>(kInf);
constexpr auto kNotANumber = static_cast<float>(kNan);

Ints draws(const Logits& logits, const Sampling& sampling, Int count) {
  Sampler sampler(sampling);
  Ints tokens;
  for (Int position = 0; position < count; ++position) tokens.push_back(sampler.choose(logits, position));
  return tokens;
}

std::set<Int> drawn(const Logits& logits, const Sampling& sampling) {
  const Ints tokens = draws(logits, sampling, 300);
  return {tokens.begin(), tokens.end()};
}

// By the definition, with a sort.
std::vector<double> probabilities(const Logits& logits, const Sampling& sampling) {
  Ints order(logits.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](Int token) { return logits[token]; });
  if (sampling.top_k > 0) order.resize(std::min<Int>(sampling.top_k, std::ssize(order)));
  const auto weight = [&](Int token) { return std::exp((logits[token] - logits[order[0]]) / sampling.temperature); };
  double total = 0;
  for (const Int token : order) total += weight(token);
  std::vector<double> result(logits.size());
  double kept = 0;
  for (const Int token : order) {
    if (kept < sampling.top_p * total) kept += result[token] = weight(token);
  }
  for (double& probability : result) probability /= kept;
  return result;
}

TEST_CASE("without a temperature the first of the largest logits is chosen") {
  for (const Int size : {1, 15, 16, 17, 1024, 1025, 2500}) {
    for (const Int best : {Int{0}, size / 2, size - 1}) {
      Logits logits(size, -3);
      for (Int i = 0; i < size; i += 3) logits[i] = i % 2 == 0 ? kNotANumber : -kInfinity;
      logits[best] = logits[size - 1] = -2;
      CHECK(Sampler({}).choose(logits, 0) == best);
    }
  }
}

TEST_CASE("draws follow the distribution that the options define") {
  constexpr Int kDraws = 20000;
  Random random(1);
  Logits logits(37);
  for (float& logit : logits) logit = static_cast<float>(random.integer(-6, 6)) / 4;  // with ties
  for (const Sampling& sampling :
       {Sampling{1}, Sampling{0.4}, Sampling{1, 5}, Sampling{1, 36}, Sampling{1, 1000}, Sampling{1, 0, 0.5},
        Sampling{3, 0, 0.97}, Sampling{2, 10, 0.75}, Sampling{1, 0, 1e-30}, Sampling{1, 1}}) {
    const Ints tokens = draws(logits, sampling, kDraws);
    for (Int token = 0; const double probability : probabilities(logits, sampling)) {
      CAPTURE(sampling.temperature, sampling.top_k, sampling.top_p, token);
      const double deviation = std::sqrt(kDraws * probability * (1 - probability));
      CHECK(std::abs(std::ranges::count(tokens, token++) - kDraws * probability) <= 4.5 * deviation);
    }
  }
}

TEST_CASE("NaN and -inf are never drawn, and +inf always") {
  const Logits logits{kNotANumber, 1, -kInfinity, 1, -kNotANumber};
  for (const Sampling& sampling :
       {Sampling{1}, Sampling{1e300}, Sampling{1e-300}, Sampling{1, 4}, Sampling{1, 0, 0.9}}) {
    CHECK(drawn(logits, sampling) == std::set<Int>{1, 3});
    CHECK(drawn({0, kInfinity, 1}, sampling) == std::set<Int>{1});
    check_error([&] { Sampler(sampling).choose(Logits{kNotANumber, -kInfinity}, 0); }, "no token can be chosen");
  }
  CHECK(drawn({-3e38F, 3e38F}, {1}) == std::set<Int>{1});
}

TEST_CASE("a seed gives the same tokens on every machine") {
  Logits logits(5000);
  for (Int i = 0; i < std::ssize(logits); ++i) logits[i] = static_cast<float>(i * 7919 % 1009) / 128;
  CHECK(draws(logits, {.temperature = 0.8, .seed = 7}, 6) == Ints{1940, 80, 4511, 2911, 2269, 1247});
  CHECK(draws(logits, {.temperature = 1.5, .top_k = 700, .top_p = 0.9, .seed = 8}, 6) ==
        Ints{3093, 3060, 3443, 2678, 330, 1867});
}

}  // namespace
}  // namespace flatrun::test
