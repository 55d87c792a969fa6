#include "ops/primitives/attention.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <optional>
#include <span>

#include "graph/base/interruption.h"
#include "graph/tensor/convert_element.h"
#include "kernels/cpu/plain/kernels.h"

namespace flatrun::kernels::cpu::plain {
namespace {

using ops::Attention;

class PlainAttention {
 public:
  PlainAttention(const Attention& primitive, const Request& request)
      : attention_(primitive), result_(primitive.result()), types_(request.inputs) {
    for (std::size_t input = Attention::kMask; input < request.inputs.size(); ++input) {
      masks_.at(input) = primitive.mask(request.shape(static_cast<int>(input)));
    }
  }

  Int key_count() const { return attention_.views[Attention::kKeys].shape[2]; }

  void run(const Context& context) const {
    const Shape& shape = result_.shape;
    context.threads.for_parts(shape[0] * shape[1] * shape[2], key_count() * 64, [&](Int begin, Int end, Int part) {
      const std::span weights(context.scratch_as<float>() + part * key_count(), key_count());
      for (Int row = begin; row < end; ++row) {
        score(context, row / shape[2], row % shape[2], weights);
        weigh(row / shape[2], weights);
        mix(context, row / shape[2], row % shape[2], weights);
      }
    });
  }

 private:
  using Row = std::array<float, Attention::kMostDepth>;

  template <class T>
  T mask_at(const Context& context, Attention::Input input, Int head, Int query, Int key, T absent) const {
    const std::optional<Attention::View>& view = masks_[input];
    return view ? context.input<T>(input)[view->row(head, query) + key * view->strides[3]] : absent;
  }

  // A row of the queries, keys or values.
  Row row_of(const Context& context, Attention::Input input, Int head, Int index) const {
    const Attention::View& view = attention_.views[input];
    Row row{};
    const auto copy = [&](const auto* elements) {
      std::ranges::transform(std::span(elements + view.row(head, index), view.shape[3]), row.begin(),
                             [](auto x) { return convert<float>(x); });
    };
    if (types_[input].dtype == DType::kFloat32) copy(context.input<float>(input));
    if (types_[input].dtype == DType::kFloat16) copy(context.input<Float16>(input));
    if (types_[input].dtype == DType::kBFloat16) copy(context.input<BFloat16>(input));
    return row;
  }

  void score(const Context& context, Int head, Int query, std::span<float> scores) const {
    const Attention::View& keys = attention_.views[Attention::kKeys];
    const Row q = row_of(context, Attention::kQueries, head, query);
    for (Int key = 0; key < key_count(); ++key) {
      note_work(keys.shape[3]);
      const Row k = row_of(context, Attention::kKeys, head, key);
      double product = 0;
      for (Int i = 0; i < keys.shape[3]; ++i) product += static_cast<double>(q[i]) * k[i];
      product *= attention_.scale;
      if (attention_.softcap != 0) product = attention_.softcap * std::tanh(product);
      const bool seen = mask_at(context, Attention::kSeen, head, query, key, true);
      // In float32, where a mask of the lowest float swallows the score.
      scores[key] = static_cast<float>(seen ? product : attention_.hidden_score) +
                    mask_at(context, Attention::kMask, head, query, key, 0.F);
    }
  }

  void weigh(Int head, std::span<float> scores) const {
    const double peak = std::max(std::ranges::max(scores), std::numeric_limits<float>::lowest());
    const std::vector<double>& sinks = attention_.sinks;
    double total = sinks.empty() ? 0 : std::exp(sinks[head % std::ssize(sinks)] - peak);
    for (const float x : scores) total += std::exp(x - peak);
    const bool vanishes = attention_.gives_zeros(total);
    for (float& x : scores) x = vanishes ? 0 : static_cast<float>(std::exp(x - peak) / total);
  }

  void mix(const Context& context, Int head, Int query, std::span<const float> weights) const {
    const Attention::View& values = attention_.views[Attention::kValues];
    std::array<double, Attention::kMostDepth> sums{};
    for (Int key = 0; key < key_count(); ++key) {
      note_work(values.shape[3]);
      const Row v = row_of(context, Attention::kValues, head, key);
      const bool used = mask_at(context, Attention::kUsed, head, query, key, true);
      for (Int i = 0; i < values.shape[3]; ++i) sums[i] += static_cast<double>(weights[key]) * (used ? v[i] : 0);
    }
    float* y = context.output<float>() + result_.row(head, query);
    for (Int i = 0; i < values.shape[3]; ++i) y[i] = static_cast<float>(sums[i]);
  }

  Attention attention_;
  Attention::View result_;
  ops::Types types_;
  std::array<std::optional<Attention::View>, Attention::kUsed + 1> masks_;  // by input
};

Kernel attention(const Attention& primitive, const Request& request) {
  const PlainAttention kernel(primitive, request);
  return {"plain:attention", [kernel](const Context& context) { kernel.run(context); },
          byte_size({DType::kFloat32, {request.threads, kernel.key_count()}})};
}

}  // namespace

void add_attention(KernelTable& table) { table.add(attention); }

}  // namespace flatrun::kernels::cpu::plain
