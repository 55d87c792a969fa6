// Keys and values are packed a chunk at a time, and each chunk serves many blocks of queries, from all the heads that
// share it. So the packed rows and a block's scores stay in cache, however many keys there are. A block skips the keys
// before and after those that it sees.
#include <algorithm>
#include <array>

#include "kernels/cpu/attention/methods.h"
#include "kernels/cpu/gemm/panels.h"
#include "kernels/cpu/transpose/transpose.h"

namespace flatrun::kernels::cpu::simd {
namespace {

constexpr Int kBlockRows = 5 * kTileRows;
// Blocks start at whole tiles, so the last may be longer.
constexpr Int kMostRows = kBlockRows + kTileRows;
constexpr Int kBlocksAtOnce = 16;
constexpr Int kChunkKeys = 256;
constexpr Int kWidestPanel = 64;

// `unit` is a power of two.
Int rounded_up(Int count, Int unit) { return (count + unit - 1) & -unit; }
Range overlap(Range a, Range b) { return {std::max(a.begin, b.begin), std::min(a.end, b.end)}; }

// Of one thread's scratch memory.
struct Plan {
  explicit Plan(const AttentionGeometry& geometry)
      : chunk(rounded_up(std::min(geometry.keys, kChunkKeys), kWidestPanel)),
        score_stride(chunk + ScoreRows::kSpare),
        queries_at(scratch.add(kBlocksAtOnce * kMostRows, sizeof(Query))),
        keys_at(scratch.add(chunk * geometry.depth, sizeof(float))),
        values_at(scratch.add(chunk * rounded_up(geometry.value_depth, kWidestPanel), sizeof(float))),
        widened_at(scratch.add(chunk * rounded_up(geometry.depth, kWidestPanel), sizeof(float))),
        scores_at(scratch.add(std::max(kMostRows * score_stride, geometry.keys + ScoreRows::kSpare), sizeof(float))) {}

  ScratchLayout scratch;
  Int chunk;
  Int score_stride;
  std::size_t queries_at;
  std::size_t keys_at;
  std::size_t values_at;
  std::size_t widened_at;
  std::size_t scores_at;
};

Int blocks_of_a_head(const AttentionGeometry& geometry) { return ceil_divide(geometry.queries, kBlockRows); }

// One thread's work. An item is one block of one head.
class Worker {
 public:
  Worker(const AttentionCall& call, Int part)
      : call_(call),
        geometry_(call.geometry),
        tiles_(call.setup.tiles),
        plan_(geometry_),
        scratch_(call.context.scratch + part * plan_.scratch.bytes()) {}

  void attend(Range items) const {
    const Int of_a_group = blocks_of_a_head(geometry_) * geometry_.group;
    while (items.size() > 0) {
      const Int count = std::min({items.size(), kBlocksAtOnce, of_a_group - items.begin % of_a_group});
      attend_together({items.begin, items.begin + count});
      items.begin += count;
    }
  }

 private:
  struct Block {
    std::span<Query> queries;
    Range visible;
  };

  float* floats(std::size_t offset) const { return reinterpret_cast<float*>(scratch_ + offset); }
  Int panel_width() const { return tiles_.lanes * tiles_.most_vectors; }
  Panel panel_at(Int first, Int all_columns) const {
    const Int columns = std::min(panel_width(), all_columns - first);
    return {first, columns, rounded_up(columns, tiles_.lanes)};
  }

  // Blocks are taken from both ends in turn, so that under a causal mask any run of them has its share of the work.
  Block start_block(Int item, Query* place) const {
    const Int blocks = blocks_of_a_head(geometry_);
    const Int turn = item % blocks;
    const Range rows =
        Range{0, geometry_.queries}.share(turn % 2 == 0 ? turn / 2 : blocks - 1 - turn / 2, blocks, kTileRows);
    const std::span queries(place, rows.size());
    call_.start_queries(item / blocks, rows.begin, queries);
    return {queries, call_.visible_keys(queries)};
  }

  // For items that have the same cache.
  void attend_together(Range items) const {
    const HeadCache cache = call_.cache_of(items.begin / blocks_of_a_head(geometry_));
    std::array<Block, kBlocksAtOnce> storage{};
    const std::span blocks(storage.data(), items.size());
    Range visible{geometry_.keys, 0};
    auto* place = reinterpret_cast<Query*>(scratch_ + plan_.queries_at);
    for (Int item = items.begin; Block& block : blocks) {
      block = start_block(item++, place);
      place += block.queries.size();
      visible = {std::min(visible.begin, block.visible.begin), std::max(visible.end, block.visible.end)};
    }
    for (Int first = visible.begin / plan_.chunk * plan_.chunk; first < visible.end; first += plan_.chunk) {
      const Range chunk = overlap({first, first + plan_.chunk}, visible);
      pack_keys(cache.keys, chunk);
      pack_values(cache, chunk);
      for (const Block& block : blocks) attend_to_chunk(block, chunk);
    }
    for (const Block& block : blocks) call_.finish(block.queries, cache, floats(plan_.scores_at));
  }

  void pack_keys(const CacheRows& keys, Range chunk) const {
    const auto* rows = keys.row<float>(chunk.begin);
    Int stride = keys.stride;
    if (keys.element_bytes != sizeof(float)) {
      call_.setup.keys.copy(keys, chunk, {0, keys.depth}, floats(plan_.widened_at));
      rows = floats(plan_.widened_at);
      stride = rounded_up(keys.depth, tiles_.lanes);
    }
    for (Int first = 0; first < chunk.size(); first += panel_width()) {
      const Panel panel = panel_at(first, chunk.size());
      float* packed = floats(plan_.keys_at) + first * keys.depth;
      if (panel.columns < panel.width) std::fill_n(packed, panel.width * keys.depth, 0);
      transpose_floats(rows + first * stride, stride, packed, panel.width, panel.columns, keys.depth);
    }
  }

  void pack_values(const HeadCache& cache, Range chunk) const {
    for (Int first = 0; first < geometry_.value_depth; first += panel_width()) {
      const Panel panel = panel_at(first, geometry_.value_depth);
      float* rows = floats(plan_.values_at) + first * chunk.size();
      call_.setup.values.copy(cache.values, chunk, {first, first + panel.columns}, rows);
      for (Int row = 0; cache.used != nullptr && row < chunk.size(); ++row) {
        if (!cache.used[chunk.begin + row]) std::fill_n(rows + row * panel.width, panel.width, 0);
      }
    }
  }

  void attend_to_chunk(const Block& block, Range chunk) const {
    const Range keys = overlap(block.visible, chunk);
    if (keys.size() <= 0) return;
    const Range columns{keys.begin - chunk.begin, keys.end - chunk.begin};
    const bool has_sums = block.queries[0].keys_taken > 0;
    score(block.queries, columns, chunk.size());
    call_.weigh(block.queries, keys, {floats(plan_.scores_at) + columns.begin, plan_.score_stride});
    mix(block.queries, columns, chunk.size(), has_sums);
  }

  // With the whole of each panel that has some of the columns.
  void score(std::span<const Query> queries, Range columns, Int packed) const {
    const Segment whole{0, geometry_.depth};
    Strip strip{.a = queries[0].elements,
                .a_stride = geometry_.inputs[ops::Attention::kQueries].row_stride,
                .rows = std::ssize(queries),
                .segments = {&whole, 1},
                .c_stride = plan_.score_stride,
                .finish = {.scale = static_cast<float>(call_.setup.attention.scale)}};
    for (Int first = columns.begin / panel_width() * panel_width(); first < columns.end; first += panel_width()) {
      strip.b = floats(plan_.keys_at) + first * geometry_.depth;
      strip.columns = panel_at(first, packed).width;
      strip.c = floats(plan_.scores_at) + first;
      tiles_.multiply(strip);
    }
  }

  void mix(std::span<const Query> queries, Range columns, Int packed, bool has_sums) const {
    const Segment weighed{columns.begin, columns.size()};
    Strip strip{.a = floats(plan_.scores_at),
                .a_stride = plan_.score_stride,
                .rows = std::ssize(queries),
                .segments = {&weighed, 1},
                .c_stride = geometry_.result.row_stride,
                .finish = {.addend_stride = geometry_.result.row_stride}};
    for (Int first = 0; first < geometry_.value_depth; first += panel_width()) {
      const Panel panel = panel_at(first, geometry_.value_depth);
      strip.b = floats(plan_.values_at) + first * packed + columns.begin * panel.width;
      strip.columns = panel.columns;
      strip.c = queries[0].sums + first;
      if (has_sums) strip.finish.addend = strip.c;
      tiles_.multiply(strip);
    }
  }

  const AttentionCall& call_;
  const AttentionGeometry& geometry_;
  const Tiles& tiles_;
  Plan plan_;
  std::byte* scratch_;
};

void run(const AttentionCall& call) {
  const AttentionGeometry& geometry = call.geometry;
  const Int rows = std::min(geometry.queries + kTileRows, kBlockRows);
  call.context.threads.for_parts(
      geometry.samples * geometry.heads * blocks_of_a_head(geometry),
      rows * geometry.keys * (geometry.depth + geometry.value_depth) / 8,
      [&](Int begin, Int end, Int part) { Worker(call, part).attend({begin, end}); }, ThreadPool::Cut::kNever);
}

}  // namespace

AttentionMethod blocked_attention() {
  return {[](const AttentionGeometry& geometry, int threads) { return threads * Plan(geometry).scratch.bytes(); }, run};
}

}  // namespace flatrun::kernels::cpu::simd
