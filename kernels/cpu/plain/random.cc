#include "ops/primitives/random.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>
#include <numeric>
#include <random>

#include "graph/check.h"
#include "graph/dtype.h"
#include "kernels/cpu/plain/kernels.h"
#include "kernels/cpu/plain/split_mix.h"
#include "kernels/random_state.h"
#include "kernels/weight_cache.h"
#include "ops/primitives/distributions.h"

namespace flatrun::kernels::cpu::plain {
namespace {

// Uses no more bits than T holds, so that nothing rounds up to 1.
template <class T>
T fraction(std::uint64_t bits) {
  constexpr int kDigits = std::numeric_limits<T>::digits;
  return static_cast<T>(static_cast<Int>(bits >> (64 - kDigits))) / static_cast<T>(Int{1} << kDigits);
}

// `next_seed` gives the seed for one call.
Kernel fractions(const TensorType& type, const std::function<std::uint64_t()>& next_seed) {
  const Int count = element_count(type.shape);
  return dispatch_float(type.dtype, [&]<class T> {
    return Kernel{"plain:uniform", [count, next_seed](const Context& context) {
                    const std::uint64_t seed = next_seed();
                    T* y = context.output<T>();
                    context.threads.for_ranges(count, 4, [=](Int begin, Int end) {
                      for (Int i = begin; i < end; ++i) y[i] = fraction<T>(split_mix(seed, i));
                    });
                  }};
  });
}

Kernel uniform(const ops::Uniform& primitive, const Request& request) {
  return fractions(primitive.type, [state = request.random] { return state->next(); });
}

// TODO(samediff): plans are now evicted and trimmed, which would restart this count: keep it in RandomState.
// The model's plans share the count of calls, so that a new shape does not start the sequence again.
Kernel seeded_uniform(const ops::SeededUniform& primitive, const Request& request) {
  struct Calls {
    mutable std::atomic<std::uint64_t> count = 0;
  };
  const ops::Digest key = ops::digest_of(ops::SeededUniform::kName, primitive.seed);
  const auto calls = std::static_pointer_cast<const Calls>(
      request.weights->find_or_make(key, sizeof(Calls), [] { return std::make_shared<Calls>(); }));
  return fractions(primitive.type, [seed = key[0], calls] { return split_mix(seed, calls->count++); });
}

Kernel permutation(const ops::Permutation& primitive, const Request& request) {
  return {"plain:permutation", [count = primitive.count, state = request.random](const Context& context) {
            const std::span positions(context.output<Int>(), count);
            std::iota(positions.begin(), positions.end(), 0);
            std::ranges::shuffle(positions, std::mt19937_64(state->next()));
          }};
}

Kernel binomial(const ops::Binomial& primitive, const Request& request) {
  const Int count = element_count(request.shape(0));
  return {"plain:binomial", [count, trials = primitive.trials, state = request.random](const Context& context) {
            std::mt19937_64 generator(state->next());
            std::binomial_distribution<Int> successes(trials);
            for (Int i = 0; i < count; ++i) {
              const double p = context.input<double>(0)[i];
              require(p >= 0 && p <= 1, "a probability must lie in [0, 1], found {}", p);
              if (p != successes.p()) successes = std::binomial_distribution<Int>(trials, p);
              context.output<Int>()[i] = successes(generator);
            }
          }};
}

Kernel gamma(const ops::Gamma& /*primitive*/, const Request& request) {
  return {"plain:gamma", [count = element_count(request.shape(0)), state = request.random](const Context& context) {
            std::mt19937_64 generator(state->next());
            for (Int i = 0; i < count; ++i) {
              const double alpha = context.input<double>(0)[i];
              require(alpha > 0 && std::isfinite(alpha), "a shape parameter must be positive and finite, found {}",
                      alpha);
              context.output<double>()[i] = std::gamma_distribution(alpha)(generator);
            }
          }};
}

Kernel poisson(const ops::Poisson& /*primitive*/, const Request& request) {
  return {"plain:poisson", [count = element_count(request.shape(0)), state = request.random](const Context& context) {
            constexpr double kLargest = ops::Poisson::kLargestRate;
            std::mt19937_64 generator(state->next());
            for (Int i = 0; i < count; ++i) {
              const double rate = context.input<double>(0)[i];
              require(rate >= 0 && rate <= kLargest, "a rate must lie in [0, {:g}], found {}", kLargest, rate);
              context.output<Int>()[i] = rate == 0 ? 0 : std::poisson_distribution<Int>(rate)(generator);
            }
          }};
}

Kernel seed(const ops::Seed& /*primitive*/, const Request& request) {
  return {"plain:seed", [state = request.random](const Context& context) {
            if (!context.inputs.empty()) state->set_seed(*context.input<std::uint64_t>(0));
            *context.output<std::uint64_t>() = state->seed();
          }};
}

}  // namespace

void add_random(KernelTable& table) {
  table.add(uniform);
  table.add(seeded_uniform);
  table.add(permutation);
  table.add(binomial);
  table.add(gamma);
  table.add(poisson);
  table.add(seed);
}

}  // namespace flatrun::kernels::cpu::plain
