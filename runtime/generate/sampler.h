// Chooses a token from a model's logits.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "graph/base/integers.h"

namespace flatrun::runtime::generate {

// As in GenerateOptions.
struct Sampling {
  double temperature = 0;
  Int top_k = 0;
  double top_p = 1;
  std::uint64_t seed = 0;
};

// Probabilities become integers, whose sums are the same in any order, so a choice is the same on every machine. Only
// the first choice allocates.
class Sampler {
 public:
  explicit Sampler(const Sampling& sampling);

  // Each `position` has its own random number. NaN and -inf are never chosen, and of equal logits the first ranks
  // higher.
  Int choose(std::span<const float> logits, Int position);

 private:
  struct Candidate {
    float value;
    Int index;
  };

  static bool ranks_higher(const Candidate& a, const Candidate& b);

  // Leaves them in `top_tokens_` and `top_logits_`, in the order of the vocabulary.
  void find_top_k(std::span<const float> logits);

  // Zeroes the weights outside the nucleus, and returns the mass of the rest.
  Int keep_nucleus(Int total);

  Int draw(std::span<const float> logits, float largest, Int position);

  Sampling sampling_;
  std::vector<Candidate> candidates_;
  Ints top_tokens_;
  std::vector<float> top_logits_;
  std::vector<float> weights_;
};

}  // namespace flatrun::runtime::generate
