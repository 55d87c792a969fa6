#include "kernels/cpu/blocks/product.h"

#include <algorithm>
#include <array>

#include "kernels/cpu/gemm/streams.h"

namespace flatrun::kernels::cpu::blocks {
namespace {

using simd::Range;

constexpr Int kCacheLine = 64;
constexpr Int kMostBlockRows = 240;
constexpr Int kLongestFloatPass = 384;
constexpr Int kWidenedBytes = 16 << 10;
constexpr Int kPanelsPerActivation = 16;  // few enough that their results are still in cache

}  // namespace

Product::Product(const ops::BlockProduct& primitive, const Request& request, Int result_stride)
    : weights_(pack_blocks(primitive.format, request, decoder_.panel_width)),
      kernels_(Microkernels::best(layout())),
      sweep_(best_sweep(layout())),
      takes_bytes_(primitive.allows_byte_activations && layout().code_book.empty()),
      rounding_{takes_bytes_ ? 1 : Rounding::kFloatLevels, kernels_.planes},
      depth_(primitive.format.depth),
      columns_(request.result().shape.back()),
      rows_(element_count(request.shape(0)) / depth_),
      result_stride_(result_stride),
      activation_(primitive.epilogue.activation) {
  cut_work(request.threads);
}

void Product::cut_work(int threads) {
  const Int width = layout().width;
  const Int groups = layout().groups;
  row_unit_ = takes_bytes_ ? kernels_.tile_rows : simd::kTileRows;
  panel_unit_ = takes_bytes_ ? 1 : float_tiles_.lanes * float_tiles_.most_vectors / width;

  const Int longest = (takes_bytes_ ? kWidenedBytes / width : kLongestFloatPass) / layout().group_size;
  const Int count = ceil_divide(groups, longest);
  for (Int i = 0; i < count; ++i) passes_.push_back(Range{0, groups}.share(i, count));
  const Int pass_groups = ceil_divide(groups, count);
  const Int pass_terms = pass_groups * layout().group_size;

  const Int row_bytes = takes_bytes_ ? groups * kernels_.planes * Int{sizeof(ByteGroup)} : pass_terms * 4;
  const Int fitting = std::min({simd::cache_bytes() * 2 / 5 / row_bytes, kMostBlockRows, rows_});
  block_rows_ = std::max<Int>(ceil_divide(fitting, row_unit_), 1) * row_unit_;

  // In cycles, for a vector of weights: about a fifth for each row of bytes, and a half for each row of floats.
  const Int panels = ceil_divide(columns_, width * panel_unit_);
  const auto weights = static_cast<double>(depth_ * columns_);
  const auto rows = static_cast<double>(rows_);
  const auto vectors = weights / static_cast<double>(float_tiles_.lanes);
  const double shared_bytes = 4 * rows * static_cast<double>(depth_ + columns_);
  split_ = simd::Split::choose(threads, {rows_, panels, rows * vectors / (takes_bytes_ ? 5 : 2),
                                         shared_bytes * simd::Split::kRemoteByte, vectors / (takes_bytes_ ? 2 : 1)});

  // A block of rows may be nearly a unit longer than the mean.
  const Int byte_rows = takes_bytes_ ? block_rows_ + row_unit_ : Sweep::kMostRows;
  const Int activation_bytes = byte_rows * groups * kernels_.planes * Int{sizeof(ByteGroup)};
  parameter_bytes_ = pass_groups * 2 * width * sizeof(float);
  weight_bytes_ = pass_terms * width * (takes_bytes_ ? 1 : panel_unit_ * Int{sizeof(float)});
  task_bytes_ = round_up(parameter_bytes_ + weight_bytes_ + activation_bytes, kCacheLine);
}

void Product::run(const simd::Buffers& data, const Context& context) const {
  if (split_.tasks() == 1) return run_task(data, 0, context.scratch);
  context.threads.run(split_.tasks(), [&](Int task) { run_task(data, task, context.scratch + task * task_bytes_); });
}

void Product::run_task(const simd::Buffers& data, Int task, std::byte* scratch) const {
  const Range rows = Range{0, rows_}.share(task / split_.panel_parts, split_.row_parts, row_unit_);
  const Range panels =
      Range{0, ceil_divide(columns_, layout().width)}.share(task % split_.panel_parts, split_.panel_parts, panel_unit_);
  const Int blocks = ceil_divide(rows.size(), block_rows_);
  Pace pace;
  for (Int index = 0; index < blocks; ++index) {
    const Range block = rows.share(index, blocks, row_unit_);
    if (block.size() == 0 || panels.size() == 0) continue;
    Part part{data.from(block.begin * result_stride_),
              block.size(),
              panels,
              reinterpret_cast<float*>(scratch),
              scratch + parameter_bytes_,
              reinterpret_cast<ByteGroup*>(scratch + parameter_bytes_ + weight_bytes_)};
    part.data.x += block.begin * depth_;
    run_block(part, pace);
  }
}

void Product::run_block(Part part, Pace& pace) const {
  const bool is_swept = tiled_rows(part) == 0 && layout().code_book.empty();
  if (is_swept) start_streams(part.panels);
  bool in_bytes = takes_bytes_;
  if (takes_bytes_ || is_swept) in_bytes |= round_to_bytes(part, pace);
  const Int panels_at_once = in_bytes && is_swept ? part.panels.size() : kPanelsPerActivation;
  for (const Int end = part.panels.end; part.panels.begin < end; part.panels.begin = part.panels.end) {
    part.panels.end = std::min(part.panels.begin + panels_at_once, end);
    in_bytes ? multiply_bytes(part, pace) : multiply_dequantized(part, pace);
    const Range columns = columns_of(part.panels);
    activation_.apply_rest(part.data.y + columns.begin, part.rows, columns.size(), result_stride_);
  }
}

Range Product::columns_of(Range panels) const {
  return {panels.begin * layout().width, std::min(panels.end * layout().width, columns_)};
}

simd::Finish Product::finish_of(const Part& part, Range pass, Int column) const {
  simd::Finish finish = pass.end == layout().groups ? activation_.clipping() : simd::Finish{};
  finish.addend_stride = result_stride_;
  if (pass.begin > 0) {
    finish.addend = part.data.y + column;
  } else {
    if (part.data.bias != nullptr) finish.bias = part.data.bias + column;
    if (part.data.residual != nullptr) finish.addend = part.data.residual + column;
  }
  return finish;
}

// The rows that are left after these are swept.
Int Product::tiled_rows(const Part& part) const {
  if (part.rows * rounding_.levels <= Sweep::kMostRows) return 0;
  return takes_bytes_ ? part.rows - part.rows % kernels_.tile_rows : part.rows;
}

// Their first lines arrive while x is being rounded.
void Product::start_streams(Range panels) const {
  const simd::Streams streams(panels);
  for (Int stream = 0; stream < simd::Streams::kMost; ++stream) {
    simd::read_ahead(weights_.panel(streams.panel(stream, 0)), simd::kReadAhead, 0);
  }
}

// What a pass reads of a panel.
simd::Stretch Product::stretch_of(Int panel, Range pass) const {
  const Int start = layout().group_offset(pass.begin);
  return {reinterpret_cast<const float*>(weights_.panel(panel) + start - layout().codes_offset),
          (layout().group_offset(pass.end) - start) / 4};
}

// The rows that are swept form one last tile. False as for ToBytes.
bool Product::round_to_bytes(const Part& part, Pace& pace) const {
  const Int tiled = tiled_rows(part);
  const Int size = rounding_.size();
  bool are_moderate = true;
  for (Int top = 0; top < part.rows;) {
    const Int height = top < tiled ? kernels_.tile_rows : part.rows - tiled;
    ByteGroup* tile = part.groups + top * layout().groups * size;
    for (Int row = 0; row < height; ++row, ++top, pace.note(depth_)) {
      are_moderate &=
          to_bytes_(layout(), rounding_, part.data.x + top * depth_, depth_, tile + row * size, height * size);
    }
  }
  return are_moderate;
}

void Product::multiply_bytes(const Part& part, Pace& pace) const {
  const Int tiled = tiled_rows(part);
  if (tiled > 0) multiply_byte_tiles(part, pace);
  if (tiled == part.rows) return;
  const ByteGroup* x = part.groups + tiled * layout().groups * rounding_.size();
  const Result result{columns_, part.data.y, finish_of(part, {0, layout().groups}, 0)};
  sweep_({layout(), weights_.panel(0), part.panels, {tiled, part.rows}, rounding_.levels, x, result});
}

void Product::multiply_byte_tiles(const Part& part, Pace& pace) const {
  const Int step = kernels_.tile_rows * kernels_.planes;  // from group to group of a tile
  const Int rows = tiled_rows(part);
  const Int group_bytes = layout().panel_bytes() / layout().groups;
  // The tiles share out the prefetching of the next piece.
  const Int upcoming_step = std::min(kCacheLine, ceil_divide(group_bytes, rows / kernels_.tile_rows));
  auto* words = reinterpret_cast<std::uint32_t*>(part.weights);
  for (Int panel = part.panels.begin; panel < part.panels.end; ++panel) {
    const Range columns = columns_of({panel, panel + 1});
    for (const Range pass : passes_) {
      const Piece piece{layout(), weights_.panel(panel), pass};
      decoder_.read_parameters(piece, part.parameters);
      decoder_.widen_codes(piece, words);
      const Result result{columns.size(), part.data.y + columns.begin, finish_of(part, pass, columns.begin)};
      const std::uintptr_t upcoming = reinterpret_cast<std::uintptr_t>(piece.panel) + pass.end * group_bytes;
      kernels_.byte_tiles({words, part.parameters, pass.size(), result, upcoming, upcoming_step},
                          part.groups + pass.begin * step, layout().groups * step, rows);
      pace.note(rows * pass.size() * kLongGroup);
    }
  }
}

void Product::multiply_dequantized(const Part& part, Pace& pace) const {
  auto* floats = reinterpret_cast<float*>(part.weights);
  for (const Range& pass : passes_) {
    const Int first_term = pass.begin * layout().group_size;
    const std::array segments{simd::Segment{first_term, std::min(pass.end * layout().group_size, depth_) - first_term}};
    for (Int first = part.panels.begin; first < part.panels.end; first += panel_unit_) {
      const Range panels{first, std::min(first + panel_unit_, part.panels.end)};
      const Range columns = columns_of(panels);
      const Int stride = ceil_divide(columns.size(), float_tiles_.lanes) * float_tiles_.lanes;
      for (Int panel = panels.begin; panel < panels.end; ++panel) {
        const Piece piece{layout(), weights_.panel(panel), pass};
        decoder_.read_parameters(piece, part.parameters);
        decoder_.dequantize(piece, part.parameters, columns_of({panel, panel + 1}).size(),
                            floats + (panel - first) * layout().width, stride);
      }
      simd::Strip strip{part.data.x,    depth_,
                        nullptr,        part.rows,
                        segments,       floats,
                        columns.size(), part.data.y + columns.begin,
                        result_stride_, finish_of(part, pass, columns.begin)};
      if (panels.end < part.panels.end) {
        strip.upcoming = stretch_of(panels.end, pass);
      } else if (&pass != &passes_.back()) {
        strip.upcoming = stretch_of(part.panels.begin, (&pass)[1]);
      }
      float_tiles_.multiply(strip);
      pace.note(part.rows * segments[0].length);
    }
  }
}

}  // namespace flatrun::kernels::cpu::blocks
