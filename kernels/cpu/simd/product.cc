#include "kernels/cpu/simd/product.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <limits>

namespace flatrun::kernels::cpu::simd {
namespace {

constexpr Int kMostBlockRows = 40 * kTileRows;
constexpr Int kLongestPass = 512;

}  // namespace

Int cache_bytes() {
  constexpr Int kUsual = 512 << 10;
  static const Int reported = sysconf(_SC_LEVEL2_CACHE_SIZE);
  return reported > 0 ? std::clamp(reported, kUsual / 2, 4 * kUsual) : kUsual;
}

Range Range::share(Int index, Int count, Int unit) const {
  if (count == 1) return *this;
  // To the nearest unit, so that a last short one does not tip the balance.
  const auto edge = [&](Int i) { return std::min(begin + (size() * i / count + unit / 2) / unit * unit, end); };
  return {edge(index), index + 1 == count ? end : edge(index + 1)};
}

Split Split::choose(Int threads, Int rows, Int panels, double cycles, double row_bytes, double panel_bytes) {
  constexpr double kCyclesToWakeAThread = 3000;
  constexpr double kBytesPerCycle = 16;
  Split best;
  double least = std::numeric_limits<double>::infinity();
  for (Int by_rows = 1; by_rows <= std::min(threads, ceil_divide(rows, kTileRows)); ++by_rows) {
    for (const Int by_panels : {Int{1}, std::min(threads / by_rows, panels)}) {
      const double row_share = static_cast<double>(Range{0, rows}.share(0, by_rows, kTileRows).size());
      const double of_rows = std::max(row_share / static_cast<double>(rows), 1 / static_cast<double>(by_rows));
      const double of_panels = static_cast<double>(ceil_divide(panels, by_panels)) / static_cast<double>(panels);
      const double time = cycles * of_rows * of_panels +
                          (row_bytes * of_rows + panel_bytes * of_panels) / kBytesPerCycle +
                          (by_rows * by_panels > 1 ? kCyclesToWakeAThread : 0);
      if (time < least) {
        least = time;
        best = {by_rows, by_panels};
      }
    }
  }
  return best;
}

Product::Product(Rows rows, Int columns, Int result_stride, const ops::Unary& activation, double scale, int threads)
    : rows_(std::move(rows)),
      result_stride_(result_stride),
      panels_(cut_into_panels(columns, tiles_)),
      activation_(activation),
      scale_(static_cast<float>(scale)) {
  for (const Segment& segment : rows_.segments) depth_ += segment.length;
  // A single tile of rows reads each weight once, so there is nothing to keep in cache.
  const Int longest = rows_.count <= kTileRows ? depth_ : ceil_divide(depth_, ceil_divide(depth_, kLongestPass));
  passes_.emplace_back();
  for (Segment rest : rows_.segments) {
    while (rest.length > 0) {
      if (passes_.back().depth == longest) passes_.push_back({passes_.back().first + longest});
      const Int length = std::min(rest.length, longest - passes_.back().depth);
      passes_.back().segments.push_back({rest.offset, length});
      passes_.back().depth += length;
      rest = {rest.offset + length, rest.length - length};
    }
  }

  // Large weights pass through the cache once for each block of rows, so those are tall. Small weights stay there, and
  // then short blocks write the result in order.
  const Int weight_bytes = depth_ * padded_columns(panels_) * 4;
  streams_weights_ = weight_bytes > cache_bytes() / 4;
  const Int fitting = cache_bytes() * 2 / 5 / (longest * 4) / kTileRows * kTileRows;
  block_rows_ = streams_weights_ ? std::clamp(fitting, kTileRows, kMostBlockRows) : 4 * kTileRows;

  const double row_bytes = 4 * static_cast<double>(rows_.count) * static_cast<double>(depth_);
  const double cycles = static_cast<double>(rows_.count) * static_cast<double>(weight_bytes / 4 / tiles_.lanes);
  split_ =
      Split::choose(threads, rows_.count, std::ssize(panels_), cycles, row_bytes, static_cast<double>(weight_bytes));
}

void Product::run(const Buffers& data, const void* weights, ThreadPool& threads) const {
  const Range rows{0, rows_.count};
  const Range panels{0, std::ssize(panels_)};
  if (split_.tasks() == 1) return run(data, weights, rows, panels);
  threads.run(split_.tasks(), [&](Int task) {
    run(data, weights, rows.share(task / split_.panel_parts, split_.row_parts, kTileRows),
        panels.share(task % split_.panel_parts, split_.panel_parts));
  });
}

void Product::run(const Buffers& data, const void* weights, Range rows, Range panels) const {
  const Int blocks = rows.size() <= block_rows_ ? 1 : ceil_divide(rows.size(), block_rows_);
  for (Int block = 0; block < blocks; ++block) {
    run_block(data, static_cast<const float*>(weights), rows.share(block, blocks, kTileRows), panels);
  }
}

void Product::run_block(const Buffers& data, const float* weights, Range rows, Range panels) const {
  if (rows.size() == 0) return;
  Strip strip{.a = data.x + rows.begin * rows_.stride,
              .a_stride = rows_.stride,
              .rows = rows.size(),
              .c_stride = result_stride_};
  std::array<Int, kMostBlockRows + kTileRows> starts;  // only for a convolution
  if (rows_.starts) {
    rows_.starts->for_each(rows.begin, rows.end, [&](Int row, auto at) { starts[row - rows.begin] = at[0]; });
    strip.a_rows = starts.data();
  }
  const auto piece = [&](const Pass& pass, const Panel& panel) {
    return Stretch{weights + panel.first * depth_ + pass.first * panel.width, pass.depth * panel.width};
  };
  const Int top = rows.begin * result_stride_;
  for (const Pass& pass : passes_) {
    const bool is_last = &pass == &passes_.back();
    strip.segments = pass.segments;
    strip.finish = is_last ? activation_.clipping() : Finish{};
    strip.finish.scale = scale_;
    strip.finish.addend_stride = result_stride_;
    for (Int index = panels.begin; index < panels.end; ++index) {
      const Panel& panel = panels_[index];
      strip.b = piece(pass, panel).start;
      strip.columns = panel.columns;
      strip.c = data.y + top + panel.first;
      if (pass.first > 0) {
        strip.finish.addend = strip.c;
      } else {
        if (data.bias != nullptr) strip.finish.bias = data.bias + panel.first;
        if (data.residual != nullptr) strip.finish.addend = data.residual + top + panel.first;
      }
      if (streams_weights_ && rows.size() > kTileRows) {
        strip.upcoming = index + 1 < panels.end ? piece(pass, panels_[index + 1])
                                                : piece(is_last ? passes_[0] : (&pass)[1], panels_[panels.begin]);
      }
      tiles_.multiply(strip);
    }
  }
  const Int left = panels_[panels.begin].first;
  const Panel& last = panels_[panels.end - 1];
  activation_.apply_rest(data.y + top + left, rows.size(), last.first + last.columns - left, result_stride_);
}

}  // namespace flatrun::kernels::cpu::simd
