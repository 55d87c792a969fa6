#include "kernels/cpu/attention/resizable.h"

#include <algorithm>
#include <bit>

#include "kernels/cpu/attention/methods.h"

namespace flatrun::kernels::cpu::simd {
namespace {

using ops::Attention;
using Sample = ResizableRequest::Sample;

constexpr std::size_t kNumberCount = sizeof(AttentionGeometry) / sizeof(Int);
using Numbers = std::array<Int, kNumberCount>;

const Attention& attention_of(const Sample& sample) { return *sample.primitive.as<Attention>(); }

// An AttentionGeometry as a function of the length.
class GrowingGeometry {
 public:
  // Nothing if a number shrinks, since the longest sample has to need the most scratch memory.
  static std::optional<GrowingGeometry> fit(const ResizableRequest& request) {
    Samples<Numbers> samples{};
    std::ranges::transform(request.samples, samples.begin(), [](const Sample& sample) {
      return std::bit_cast<Numbers>(AttentionGeometry::of(attention_of(sample), sample.inputs));
    });
    GrowingGeometry fitted;
    for (std::size_t i = 0; i < kNumberCount; ++i) {
      const auto formula = Polynomial::fit(request.lengths, {samples[0][i], samples[1][i], samples[2][i]});
      if (!formula || formula->linear < 0 || formula->quadratic < 0) return std::nullopt;
      fitted.formulas_[i] = *formula;
    }
    return fitted;
  }

  AttentionGeometry at(Int length) const {
    Numbers numbers{};
    std::ranges::transform(formulas_, numbers.begin(), [&](const Polynomial& formula) { return formula.at(length); });
    return std::bit_cast<AttentionGeometry>(numbers);
  }

 private:
  std::array<Polynomial, kNumberCount> formulas_;
};

// A cache is runs of rows, with spare room after each. A view can follow that if its offset is fixed, each stride is
// either fixed or a fixed count of runs, and the fixed ones stay inside a run.
bool allows_room(const ResizableRequest& request, int input) {
  const Shape& shortest = request.samples[0].inputs[input].shape;
  const Attention::View& first = attention_of(request.samples[0]).views[input];
  const auto axis = std::ranges::mismatch(shortest, request.samples[2].inputs[input].shape).in1 - shortest.begin();
  const auto run_in = [&](const Shape& shape) { return element_count(Shape(shape.begin() + axis, shape.end())); };
  return std::ranges::all_of(request.samples, [&](const Sample& sample) {
    const Attention::View& view = attention_of(sample).views[input];
    const Int run = run_in(sample.inputs[input].shape);
    Int last = view.offset;
    for (std::size_t i = 0; i < view.shape.size(); ++i) {
      if (first.strides[i] == attention_of(request.samples[2]).views[input].strides[i]) {
        last += (view.shape[i] / (i == 1 ? view.group : 1) - 1) * view.strides[i];
      } else if (view.strides[i] != first.strides[i] / run_in(shortest) * run) {
        return false;
      }
    }
    return view.offset == first.offset && last < run;
  });
}

}  // namespace

std::optional<Kernel> resizable_attention(const ResizableRequest& request) {
  const std::optional<GrowingGeometry> growing = GrowingGeometry::fit(request);
  if (!growing) return std::nullopt;
  std::vector<int> caches;
  for (int input = 0; input < std::ssize(request.input_is_cache); ++input) {
    if (!request.input_is_cache[input]) continue;
    if ((input != Attention::kKeys && input != Attention::kValues) || !allows_room(request, input)) return std::nullopt;
    caches.push_back(input);
  }
  const Sample& longest = request.samples[2];
  return make_attention(attention_of(longest), longest.inputs, request.threads,
                        [growing = *growing, caches](const Growth& growth) {
                          AttentionGeometry geometry = growing.at(growth.length);
                          const AttentionGeometry roomy = growing.at(growth.room);
                          for (const int input : caches) geometry.inputs[input] = roomy.inputs[input];
                          return geometry;
                        });
}

}  // namespace flatrun::kernels::cpu::simd
