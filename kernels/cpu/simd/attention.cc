// Attention a block of queries at a time, so that its scores stay in cache.
#include "ops/primitives/attention.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "graph/memory.h"
#include "kernels/cpu/simd/kernels.h"
#include "kernels/cpu/simd/panels.h"
#include "kernels/cpu/simd/split.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/simd/attention.cc"
#include <hwy/foreach_target.h>

#include "kernels/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace flatrun::kernels::cpu::simd::HWY_NAMESPACE {

// scores = where(seen, scores, hidden_score + mask), for one row.
HWY_FLATTEN void hide(float* scores, Int count, const bool* seen, const float* mask, float hidden_score) {
  const hn::Rebind<std::uint8_t, Tag> bytes;
  const hn::RebindToSigned<Tag> words;
  for_vectors(count, [&](Int at, auto io) HWY_ATTR {
    const auto flags =
        hn::PromoteTo(words, hn::LoadN(bytes, reinterpret_cast<const std::uint8_t*>(seen + at), count - at));
    const auto hidden = hn::RebindMask(kTag, hn::Eq(flags, hn::Zero(words)));
    io.store(hn::IfThenElse(hidden, splat(hidden_score) + io.load(mask + at), io.load(scores + at)), scores + at);
  });
}

// Replaces each row of scores by exp(score - the row's highest), and notes the row's total.
HWY_FLATTEN void weigh(float* scores, Int rows, Int count, Int stride, float* totals) {
  // The peaks come first, so that one row's chain of shuffles overlaps the next row's.
  for (Int row = 0; row < rows; ++row) {
    Vector peaks = splat(-kInfinity);
    for_vectors(count, [&](Int at, auto io)
                           HWY_ATTR { peaks = hn::Max(peaks, io.load(scores + row * stride + at, -kInfinity)); });
    totals[row] = hn::ReduceMax(kTag, peaks);
  }
  for (Int row = 0; row < rows; ++row, scores += stride) {
    const Vector peak = splat(totals[row]);
    Vector sums = splat(0);
    for_vectors(count, [&](Int at, auto io) HWY_ATTR {
      const Vector weights = exp_of_negative(io.load(scores + at, -kInfinity) - peak);
      Whole::store(weights, scores + at);
      sums += weights;
    });
    totals[row] = hn::ReduceSum(kTag, sums);
  }
}

void normalize(float* y, Int count, float total, bool zero_for_nan) {
  const bool vanishes = zero_for_nan && std::isnan(total);
  const Vector factor = splat(1 / total);
  for_vectors(count,
              [&](Int at, auto io) HWY_ATTR { io.store(vanishes ? splat(0) : io.load(y + at) * factor, y + at); });
}

// scores = scale * query * keys^T + mask, with the keys as they lie.
HWY_FLATTEN void score_one(const float* query, const float* keys, Int count, Int depth, Int stride,
                           const Finish& finish, float* scores) {
  for (Int key = 0; key < count; ++key, keys += stride) {
    Vector sums = splat(0);
    for_vectors(depth,
                [&](Int at, auto io) HWY_ATTR { sums = hn::MulAdd(io.load(query + at), io.load(keys + at), sums); });
    scores[key] = finish.scale * hn::ReduceSum(kTag, sums) + (finish.addend == nullptr ? 0 : finish.addend[key]);
  }
}

// y = weights * values, with the values as they lie.
HWY_FLATTEN void mix_one(const float* weights, const float* values, Int count, Int depth, Int stride, float* y) {
  HWY_ALIGN std::array<float, ops::Attention::kMostDepth> sums{};
  for (Int key = 0; key < count; ++key, values += stride) {
    for_vectors(depth, [&](Int at, auto io) HWY_ATTR {
      Whole::store(hn::MulAdd(splat(weights[key]), io.load(values + at), Whole::load(&sums[at])), &sums[at]);
    });
  }
  std::copy_n(sums.begin(), depth, y);
}

}  // namespace flatrun::kernels::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace flatrun::kernels::cpu::simd {
namespace {

using ops::Attention;

HWY_EXPORT(hide);
HWY_EXPORT(weigh);
HWY_EXPORT(normalize);
HWY_EXPORT(score_one);
HWY_EXPORT(mix_one);

class BlockedAttention {
 public:
  BlockedAttention(const Attention& primitive, const Request& request)
      : attention_(primitive),
        result_(primitive.result()),
        masked_(request.inputs.size() > Attention::kMask),
        mask_(primitive.mask(masked_ ? request.shape(Attention::kMask) : Shape())),
        selects_(request.inputs.size() > Attention::kSeen),
        seen_(primitive.mask(selects_ ? request.shape(Attention::kSeen) : Shape())),
        key_panels_(cut_into_panels(key_count(), tiles_)),
        value_panels_(cut_into_panels(value_depth(), tiles_)),
        score_stride_(padded_columns(key_panels_)) {}

  // A mask that is the same for all keys is left to the plain kernel.
  bool is_possible() const { return !masked_ || mask_.strides[3] == 1 || key_count() == 1; }

  std::size_t task_bytes() const {
    return round_up(byte_size({DType::kFloat32, {depth() + padded_columns(value_panels_) + kMostRows, score_stride_}}),
                    kAlignment);
  }

  void run(const Context& context) const {
    const Int queries = result_.shape[2];
    const Int blocks = ceil_divide(queries, kBlockRows);
    const Int cost = std::min(queries + kTileRows, kBlockRows) * key_count() * (depth() + value_depth()) / 8;
    context.threads.for_parts(result_.shape[0] * result_.shape[1] * blocks, cost, [&](Int begin, Int end, Int part) {
      auto* keys = reinterpret_cast<float*>(context.scratch + part * task_bytes());
      float* values = keys + depth() * score_stride_;
      float* scores = values + padded_columns(value_panels_) * score_stride_;
      for (Int item = begin; item < end; ++item) {
        const Int head = item / blocks;
        const Range rows = Range{0, queries}.share(item % blocks, blocks, kTileRows);
        if (queries > kFewQueries && (item == begin || item % blocks == 0)) pack(context, head, keys, values);
        attend(context, head, rows, keys, values, scores);
      }
    });
  }

 private:
  static constexpr Int kBlockRows = 5 * kTileRows;
  // Blocks start at whole tiles, so the last may be longer.
  static constexpr Int kMostRows = kBlockRows + kTileRows;
  static constexpr Int kFewQueries = 3;  // too few to repay packing, as when text is decoded

  Int key_count() const { return attention_.views[Attention::kKeys].shape[2]; }
  Int depth() const { return attention_.views[Attention::kKeys].shape[3]; }
  Int value_depth() const { return result_.shape[3]; }
  Int stride(int input) const { return attention_.views[input].strides[2]; }
  const float* start(const Context& context, int input, Int head, Int row = 0) const {
    return context.input<float>(input) + attention_.views[input].row(head, row);
  }

  void pack(const Context& context, Int head, float* keys, float* values) const {
    for (const Panel& panel : key_panels_) {
      pack_panel(panel, depth(), start(context, Attention::kKeys, head), stride(Attention::kKeys), true,
                 keys + panel.first * depth());
    }
    for (const Panel& panel : value_panels_) {
      pack_panel(panel, key_count(), start(context, Attention::kValues, head), stride(Attention::kValues), false,
                 values + panel.first * key_count());
    }
  }

  // `strip` has the left factor, and the result and the addend for the first column.
  void multiply(Strip strip, Int length, const Panels& panels, const float* packed) const {
    const Segment whole{0, length};
    strip.segments = {&whole, 1};
    for (const Panel& panel : panels) {
      strip.b = packed + panel.first * length;
      strip.columns = panel.columns;
      tiles_.multiply(strip);
      strip.c += panel.columns;
      if (strip.finish.addend != nullptr) strip.finish.addend += panel.columns;
    }
  }

  void attend(const Context& context, Int head, Range rows, const float* keys, const float* values,
              float* scores) const {
    const bool packed = result_.shape[2] > kFewQueries;
    const auto finish_for = [&](Int row) {
      return Finish{.scale = static_cast<float>(attention_.scale),
                    .addend = masked_ ? context.input<float>(Attention::kMask) + mask_.row(head, row) : nullptr,
                    .addend_stride = mask_.strides[2]};
    };
    float* y = context.output<float>() + result_.row(head, rows.begin);
    if (packed) {
      multiply({.a = start(context, Attention::kQueries, head, rows.begin),
                .a_stride = stride(Attention::kQueries),
                .rows = rows.size(),
                .c = scores,
                .c_stride = score_stride_,
                .finish = finish_for(rows.begin)},
               depth(), key_panels_, keys);
    }
    for (Int i = 0; i < rows.size() && !packed; ++i) {
      HWY_DYNAMIC_DISPATCH(score_one)(start(context, Attention::kQueries, head, i),
                                      start(context, Attention::kKeys, head), key_count(), depth(),
                                      stride(Attention::kKeys), finish_for(i), scores + i * score_stride_);
    }
    for (Int i = 0; i < rows.size() && selects_; ++i) {
      HWY_DYNAMIC_DISPATCH(hide)(scores + i * score_stride_, key_count(),
                                 context.input<bool>(Attention::kSeen) + seen_.row(head, rows.begin + i),
                                 finish_for(rows.begin + i).addend, static_cast<float>(attention_.hidden_score));
    }
    std::array<float, kMostRows> totals{};
    HWY_DYNAMIC_DISPATCH(weigh)(scores, rows.size(), key_count(), score_stride_, totals.data());
    if (packed) {
      multiply({.a = scores, .a_stride = score_stride_, .rows = rows.size(), .c = y, .c_stride = result_.strides[2]},
               key_count(), value_panels_, values);
    }
    for (Int i = 0; i < rows.size(); ++i, y += result_.strides[2]) {
      if (!packed) {
        HWY_DYNAMIC_DISPATCH(mix_one)(scores + i * score_stride_, start(context, Attention::kValues, head), key_count(),
                                      value_depth(), stride(Attention::kValues), y);
      }
      HWY_DYNAMIC_DISPATCH(normalize)(y, value_depth(), totals[i], attention_.zero_for_nan);
    }
  }

  Tiles tiles_ = Tiles::best();
  Attention attention_;
  Attention::View result_;
  bool masked_;
  Attention::View mask_;
  bool selects_;
  Attention::View seen_;
  Panels key_panels_;
  Panels value_panels_;
  Int score_stride_;
};

std::optional<Kernel> attention(const Attention& primitive, const Request& request) {
  const auto blocked = std::make_shared<const BlockedAttention>(primitive, request);
  if (!blocked->is_possible()) return std::nullopt;
  return Kernel{kernel_name("attention"), [blocked](const Context& context) { blocked->run(context); },
                request.threads * blocked->task_bytes()};
}

}  // namespace

void add_attention(KernelTable& table) { table.add(attention); }

}  // namespace flatrun::kernels::cpu::simd
#endif
