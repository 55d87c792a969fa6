// Attention a block of queries at a time, so that its scores stay in cache.
#include "ops/primitives/attention.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <utility>

#include "graph/base/interruption.h"
#include "graph/base/memory.h"
#include "kernels/cpu/attention/attention_rows.h"
#include "kernels/cpu/gemm/panels.h"
#include "kernels/cpu/gemm/partition.h"
#include "kernels/cpu/simd/kernels.h"

namespace flatrun::kernels::cpu::simd {
namespace {

using ops::Attention;

class BlockedAttention {
 public:
  BlockedAttention(const Attention& primitive, const Request& request)
      : attention_(primitive),
        result_(primitive.result()),
        masked_(request.inputs.size() > Attention::kMask),
        mask_(primitive.mask(masked_ ? request.shape(Attention::kMask) : Shape())),
        selects_(request.inputs.size() > Attention::kSeen),
        seen_(primitive.mask(selects_ ? request.shape(Attention::kSeen) : Shape())),
        skips_(request.inputs.size() > Attention::kUsed),
        used_(primitive.mask(skips_ ? request.shape(Attention::kUsed) : Shape())),
        key_panels_(cut_into_panels(key_count(), tiles_)),
        value_panels_(cut_into_panels(value_depth(), tiles_)),
        score_stride_(padded_columns(key_panels_)),
        task_bytes_(
            round_up(byte_size({DType::kFloat32, {depth() + padded_columns(value_panels_) + kMostRows, score_stride_}}),
                     kAlignment)) {}

  // A mask that is the same for all keys is left to the plain kernel.
  bool is_possible() const { return !masked_ || mask_.strides[3] == 1 || key_count() == 1; }

  std::size_t task_bytes() const { return task_bytes_; }

  void run(const Context& context) const {
    const Int queries = result_.shape[2];
    const Int blocks = ceil_divide(queries, kBlockRows);
    const Int cost = std::min(queries + kTileRows, kBlockRows) * key_count() * (depth() + value_depth()) / 8;
    const auto attend = [&](Int begin, Int end, Int part) {
      const Workspace space = workspace(context, part);
      Cache packed;  // for the next block, and for the other heads of a group
      for (Int item = begin; item < end; ++item) {
        const Int head = item / blocks;
        const Block block{context, head, Range{0, queries}.share(item % blocks, blocks, kTileRows),
                          cache_of(context, head)};
        if (packs() && std::exchange(packed, block.cache) != block.cache) pack(block.cache, space);
        score(block, space);
        mix(block, space, weigh(block, space.scores));
      }
    };
    context.threads.for_parts(result_.shape[0] * result_.shape[1] * blocks, cost, attend, ThreadPool::Cut::kNever);
  }

 private:
  static constexpr Int kBlockRows = 5 * kTileRows;
  // Blocks start at whole tiles, so the last may be longer.
  static constexpr Int kMostRows = kBlockRows + kTileRows;
  static constexpr Int kFewQueries = 3;  // too few to repay packing, as when text is decoded

  // What one head attends to.
  struct Cache {
    const float* keys = nullptr;
    const float* values = nullptr;
    const bool* used = nullptr;

    bool operator==(const Cache&) const = default;
  };

  struct Block {
    const Context& context;
    Int head;
    Range rows;
    Cache cache;
  };

  using Totals = std::array<float, kMostRows>;

  // One thread's scratch memory.
  struct Workspace {
    float* keys;
    float* values;
    float* scores;
  };

  bool packs() const { return result_.shape[2] > kFewQueries; }
  Int key_count() const { return attention_.views[Attention::kKeys].shape[2]; }
  Int depth() const { return attention_.views[Attention::kKeys].shape[3]; }
  Int value_depth() const { return result_.shape[3]; }
  Int stride(int input) const { return attention_.views[input].strides[2]; }
  const float* start(const Context& context, int input, Int head, Int row = 0) const {
    return context.input<float>(input) + attention_.views[input].row(head, row);
  }

  Cache cache_of(const Context& context, Int head) const {
    return {start(context, Attention::kKeys, head), start(context, Attention::kValues, head),
            skips_ ? context.input<bool>(Attention::kUsed) + used_.row(head, 0) : nullptr};
  }

  Workspace workspace(const Context& context, Int part) const {
    auto* keys = reinterpret_cast<float*>(context.scratch + part * task_bytes_);
    float* values = keys + depth() * score_stride_;
    return {keys, values, values + padded_columns(value_panels_) * score_stride_};
  }

  void pack(const Cache& cache, const Workspace& space) const {
    for (const Panel& panel : key_panels_) {
      note_work(panel.width * depth());
      pack_panel(panel, depth(), cache.keys, stride(Attention::kKeys), true, space.keys + panel.first * depth());
    }
    for (const Panel& panel : value_panels_) {
      note_work(panel.width * key_count());
      float* rows = space.values + panel.first * key_count();
      pack_panel(panel, key_count(), cache.values, stride(Attention::kValues), false, rows);
      for (Int key = 0; skips_ && key < key_count(); ++key) {
        if (!cache.used[key]) std::fill_n(rows + key * panel.width, panel.width, 0);
      }
    }
  }

  // `strip` has the left factor, and the result and the addend for the first column.
  void multiply(Strip strip, Int length, const Panels& panels, const float* packed) const {
    const Segment whole{0, length};
    strip.segments = {&whole, 1};
    for (const Panel& panel : panels) {
      note_work(strip.rows * length * panel.columns / 8);
      strip.b = packed + panel.first * length;
      strip.columns = panel.columns;
      tiles_.multiply(strip);
      strip.c += panel.columns;
      if (strip.finish.addend != nullptr) strip.finish.addend += panel.columns;
    }
  }

  // `row` counts within the block, here and below.
  const float* query(const Block& block, Int row) const {
    return start(block.context, Attention::kQueries, block.head, block.rows.begin + row);
  }

  Finish finish(const Block& block, Int row) const {
    return {.scale = static_cast<float>(attention_.scale),
            .addend = masked_
                          ? block.context.input<float>(Attention::kMask) + mask_.row(block.head, block.rows.begin + row)
                          : nullptr,
            .addend_stride = mask_.strides[2]};
  }

  void hide(const Block& block, Int row, float* scores) const {
    if (!selects_) return;
    const bool* seen = block.context.input<bool>(Attention::kSeen) + seen_.row(block.head, block.rows.begin + row);
    steps_.hide(scores, key_count(), seen, finish(block, row).addend, static_cast<float>(attention_.hidden_score));
  }

  void score_one(const float* query, const Cache& cache, const Finish& finish, float* scores) const {
    note_work(key_count() * depth());
    steps_.score_one(query, cache.keys, key_count(), depth(), stride(Attention::kKeys), finish, scores);
  }

  void score(const Block& block, const Workspace& space) const {
    if (packs()) {
      multiply({.a = query(block, 0),
                .a_stride = stride(Attention::kQueries),
                .rows = block.rows.size(),
                .c = space.scores,
                .c_stride = score_stride_,
                .finish = finish(block, 0)},
               depth(), key_panels_, space.keys);
      if (!selects_) return;
    }
    for (Int row = 0; row < block.rows.size(); ++row) {
      float* scores = space.scores + row * score_stride_;
      if (!packs()) score_one(query(block, row), block.cache, finish(block, row), scores);
      hide(block, row, scores);
    }
  }

  // A model may scale its queries so that their products with the keys do not overflow.
  void weigh_scaled_query(const Block& block, Int row, float* scores, float& total) const {
    Finish rest = finish(block, row);
    const float scale = std::exchange(rest.scale, 1);
    std::array<float, Attention::kMostDepth> scaled{};
    std::ranges::transform(std::span(query(block, row), depth()), scaled.begin(), [&](float x) { return x * scale; });
    score_one(scaled.data(), block.cache, rest, scores);
    hide(block, row, scores);
    steps_.weigh(scores, 1, key_count(), score_stride_, &total);
  }

  Totals weigh(const Block& block, float* scores) const {
    Totals totals{};
    steps_.weigh(scores, block.rows.size(), key_count(), score_stride_, totals.data());
    for (Int row = 0; row < block.rows.size(); ++row, scores += score_stride_) {
      if (totals[row] > 0) continue;
      if (std::isnan(totals[row])) weigh_scaled_query(block, row, scores, totals[row]);
      if (!attention_.gives_zeros(totals[row])) continue;
      std::fill_n(scores, key_count(), 0);
      totals[row] = 1;
    }
    return totals;
  }

  void mix_one(const float* weights, const Cache& cache, float* y) const {
    note_work(key_count() * value_depth());
    steps_.mix_one(weights, cache.values, cache.used, key_count(), value_depth(), stride(Attention::kValues), y);
  }

  void mix(const Block& block, const Workspace& space, const Totals& totals) const {
    float* weights = space.scores;
    float* y = block.context.output<float>() + result_.row(block.head, block.rows.begin);
    const Int rows = block.rows.size();
    if (packs()) {
      multiply({.a = weights, .a_stride = score_stride_, .rows = rows, .c = y, .c_stride = result_.strides[2]},
               key_count(), value_panels_, space.values);
    }
    for (Int row = 0; row < rows && !packs(); ++row) {
      mix_one(weights + row * score_stride_, block.cache, y + row * result_.strides[2]);
    }
    if (steps_.normalize(y, rows, value_depth(), result_.strides[2], totals.data())) return;
    // Sums may have overflowed only because the weights are a multiple of the softmax.
    for (Int row = 0; row < rows; ++row, weights += score_stride_, y += result_.strides[2]) {
      if (!(totals[row] > 0) || std::all_of(y, y + value_depth(), [](float x) { return std::isfinite(x); })) continue;
      steps_.normalize(weights, 1, key_count(), score_stride_, &totals[row]);
      mix_one(weights, block.cache, y);
    }
  }

  Tiles tiles_ = Tiles::best();
  AttentionRows steps_ = AttentionRows::best();
  Attention attention_;
  Attention::View result_;
  bool masked_;
  Attention::View mask_;
  bool selects_;
  Attention::View seen_;
  bool skips_;
  Attention::View used_;
  Panels key_panels_;
  Panels value_panels_;
  Int score_stride_;
  std::size_t task_bytes_;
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
