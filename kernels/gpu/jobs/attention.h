// Attention whose scores never reach device memory. An item is a tile of one head's queries. Its block takes the keys
// a tile at a time, and keeps a running softmax.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "kernels/gpu/jobs/team.h"
#include "kernels/gpu/jobs/view.h"

namespace flatrun::kernels::gpu::jobs {

struct AttentionSizes {
  enum Operand : int { kResult, kQueries, kKeys, kValues, kMask, kSeen, kUsed };

  struct Rows {
    View head;  // from a position in [batch, heads]
    Index stride = 0;
  };

  std::array<Rows, 7> rows;  // by operand
  Index queries = 0;
  Index keys = 0;
  Index depth = 0;
  Index value_depth = 0;
  Index mask_step = 0;    // from key to key
  float query_scale = 1;  // a scale below 1 comes before the product, which might overflow without it
  float score_scale = 1;
  float hidden_score = 0;
  float headroom = 1;  // a power of two that keeps the sums of the values finite, until they are divided by the total
  bool masked = false;
  bool selects = false;
  bool skips = false;
  bool zero_without_keys = false;
  bool zero_for_nan = false;
  Divisor query_tiles;
};

// The block is a square of lanes. Each has kRows queries, and four keys or kQuads quads of the result.
template <int kRows, int kQuads>
struct Attention : AttentionSizes {
  static constexpr int kSide = 16;
  static constexpr int kQueryTile = kSide * kRows;
  static constexpr int kKeyTile = kSide * 4;
  static constexpr int kMostDepth = kSide * 4 * kQuads;
  static constexpr float kInfinity = std::numeric_limits<float>::infinity();
  static_assert(kSide * kSide == kBlock);

  // The spare quad spreads a column over the banks.
  template <int kHeight, int kWidth>
  using Tile = std::array<std::array<Quad, kWidth / 4 + 1>, kHeight>;

  struct Shared {
    Tile<kQueryTile, kMostDepth> query;
    Tile<kKeyTile, kMostDepth> key_or_value;
    Tile<kQueryTile, kKeyTile> weight;
    std::array<std::array<float, kSide>, kQueryTile> partial;  // what each lane knows of its rows
  };

  struct Lane {
    std::array<std::array<Quad, kQuads>, kRows> result;
    std::array<Quad, kRows> score;
    std::array<float, kRows> peak;
    std::array<float, kRows> total;  // of this lane's keys alone
  };

  // Where a lane is: its i-th row is row + i * kSide, and its j-th key is column + j * kSide.
  struct Place {
    FLATRUN_PORTABLE Place(int lane) : row(lane / kSide), column(lane % kSide) {}
    int row;
    int column;
  };

  template <class Team>
  FLATRUN_PORTABLE void operator()(const Team& team, const Operands& data, Index item) const {
    const Divisor::Result at = query_tiles.divide(item);
    const Index first_query = at.remainder * kQueryTile;
    const Index query_count = queries - first_query;
    const auto offset = [&](Operand operand, Index row) {
      return rows[operand].head(at.quotient) + row * rows[operand].stride;
    };
    const auto start = [&](Operand operand, Index row) { return data.at<float>(operand) + offset(operand, row); };
    Shared& tiles = *shared<Shared>(team);
    PerLane<Team, Lane> lanes;

    team.each([&](int lane) {
      lanes[lane] = {};
      FLATRUN_UNROLL
      for (int i = 0; i < kRows; ++i) lanes[lane].peak[i] = -kInfinity;
      load(lane, tiles.query, start(kQueries, first_query), rows[kQueries].stride, query_count, depth, query_scale);
    });
    for (Index key = 0; key < keys; key += kKeyTile) {
      const float* mask = masked ? start(kMask, first_query) + key * mask_step : nullptr;
      const bool* seen = selects ? data.at<bool>(kSeen) + offset(kSeen, first_query) + key : nullptr;
      const bool* used = skips ? data.at<bool>(kUsed) + offset(kUsed, 0) + key : nullptr;
      team.each(
          [&](int lane) { load(lane, tiles.key_or_value, start(kKeys, key), rows[kKeys].stride, keys - key, depth); });
      team.each([&](int lane) { score(lane, lanes[lane], tiles, mask, seen, query_count, keys - key); });
      team.each([&](int lane) {
        weigh(lane, lanes[lane], tiles);
        load(lane, tiles.key_or_value, start(kValues, key), rows[kValues].stride, keys - key, value_depth, headroom,
             used);
      });
      team.each([&](int lane) { accumulate(lane, lanes[lane], tiles); });
    }
    team.each([&](int lane) { publish(lane, lanes[lane].total, tiles); });
    team.each([&](int lane) { finish(lane, lanes[lane], tiles, start(kResult, first_query), query_count); });
  }

  // What lies outside the matrix is 0, and so are the rows that are not used.
  template <class Target>
  FLATRUN_PORTABLE static void load(int lane, Target& tile, const float* matrix, Index stride, Index height,
                                    Index width, float factor = 1, const bool* used = nullptr) {
    constexpr int kHeight = std::tuple_size_v<Target>;
    const int column = lane % kMostDepth;
    FLATRUN_UNROLL_BY(4)
    for (int pass = 0; pass < kHeight; pass += kBlock / kMostDepth) {
      const int row = pass + lane / kMostDepth;
      const bool inside = row < height && column < width && (used == nullptr || used[row]);
      tile[row][column / 4][column % 4] = inside ? matrix[row * stride + column] * factor : 0;
    }
  }

  FLATRUN_PORTABLE static void publish(Place at, const std::array<float, kRows>& numbers, Shared& tiles) {
    FLATRUN_UNROLL
    for (int i = 0; i < kRows; ++i) tiles.partial[at.row + i * kSide][at.column] = numbers[i];
  }

  FLATRUN_PORTABLE void score(int lane, Lane& mine, Shared& tiles, const float* mask, const bool* seen, Index height,
                              Index width) const {
    const Place at(lane);
    mine.score = {};
    FLATRUN_UNROLL_BY(2)
    for (int quad = 0; quad * 4 < depth; ++quad) {
      FLATRUN_UNROLL
      for (int n = 0; n < kRows * 4; ++n) {
        const Quad query = tiles.query[at.row + n / 4 * kSide][quad];
        const Quad key = tiles.key_or_value[at.column + n % 4 * kSide][quad];
        FLATRUN_UNROLL
        for (int d = 0; d < 4; ++d) mine.score[n / 4][n % 4] += query[d] * key[d];
      }
    }
    std::array<float, kRows> peaks = mine.peak;
    FLATRUN_UNROLL
    for (int n = 0; n < kRows * 4; ++n) {
      const int row = at.row + n / 4 * kSide;
      const int key = at.column + n % 4 * kSide;
      float& x = mine.score[n / 4][n % 4];
      x = key < width ? x * score_scale : -kInfinity;
      const bool inside = row < height && key < width;
      if (selects && inside && !seen[row * rows[kSeen].stride + key]) x = hidden_score;
      if (masked && inside) x += mask[row * rows[kMask].stride + key * mask_step];
      peaks[n / 4] = std::fmax(peaks[n / 4], x);
    }
    publish(at, peaks, tiles);
  }

  // Turns scores into weights below the row's peak so far, and scales down what was summed under a lower peak.
  // A NaN goes into the total alone, so that the sums show whether the values were finite.
  FLATRUN_PORTABLE static void weigh(Place at, Lane& mine, Shared& tiles) {
    FLATRUN_UNROLL
    for (int i = 0; i < kRows; ++i) {
      const int row = at.row + i * kSide;
      float peak = -kInfinity;
      for (const float seen : tiles.partial[row]) peak = std::fmax(peak, seen);
      const float base = peak == -kInfinity ? 0 : peak;  // keys that are all masked out must not make a NaN yet
      const float decay = std::exp(mine.peak[i] - base);
      mine.peak[i] = peak;
      mine.total[i] *= decay;
      FLATRUN_UNROLL
      for (int n = 0; n < kQuads * 4; ++n) mine.result[i][n / 4][n % 4] *= std::fmax(decay, 0.F);
      FLATRUN_UNROLL
      for (int j = 0; j < 4; ++j) {
        const int key = at.column + j * kSide;
        const float weight = std::exp(mine.score[i][j] - base);
        tiles.weight[row][key / 4][key % 4] = std::fmax(weight, 0.F);
        mine.total[i] += weight;
      }
    }
  }

  FLATRUN_PORTABLE static void accumulate(Place at, Lane& mine, const Shared& tiles) {
    FLATRUN_UNROLL_BY(2)
    for (int quad = 0; quad < kKeyTile / 4; ++quad) {
      FLATRUN_UNROLL
      for (int n = 0; n < kRows * kQuads; ++n) {
        const Quad weights = tiles.weight[at.row + n / kQuads * kSide][quad];
        FLATRUN_UNROLL
        for (int j = 0; j < 4; ++j) {
          const Quad value = tiles.key_or_value[quad * 4 + j][at.column + n % kQuads * kSide];
          FLATRUN_UNROLL
          for (int d = 0; d < 4; ++d) mine.result[n / kQuads][n % kQuads][d] += weights[j] * value[d];
        }
      }
    }
  }

  FLATRUN_PORTABLE void finish(Place at, const Lane& mine, const Shared& tiles, float* result, Index height) const {
    FLATRUN_UNROLL
    for (int i = 0; i < kRows; ++i) {
      const int row = at.row + i * kSide;
      float total = 0;
      for (const float part : tiles.partial[row]) total += part;
      const bool vanishes = (zero_without_keys && total == 0) || (zero_for_nan && std::isnan(total));
      const float divisor = vanishes ? kInfinity : total * headroom;
      FLATRUN_UNROLL
      for (int n = 0; n < kQuads * 4; ++n) {
        const int column = (at.column + n / 4 * kSide) * 4 + n % 4;
        if (row >= height || column >= value_depth) continue;
        result[row * rows[kResult].stride + column] = mine.result[i][n / 4][n % 4] / divisor;
      }
    }
  }
};

}  // namespace flatrun::kernels::gpu::jobs
