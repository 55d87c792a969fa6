#include "runtime/quantize/four_bits.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "graph/tensor/cast.h"
#include "graph/tensor/dtype.h"

namespace flatrun::runtime::quantize {
namespace {

// Channels are independent, so they are the lanes of all the arithmetic.
constexpr Int kLanes = 64;
using Lanes = Eigen::Array<float, kLanes, 1>;
using Columns = Eigen::Ref<const Eigen::ArrayXXf>;

constexpr float kTopCode = 15;
constexpr float kTiny = 1e-30F;

// The real numbers (code - zero) * scale.
struct Grid {
  Lanes scale;
  Lanes zero;
};

// For numbers from 0 to 2^22. SSE2 has no instruction for it.
auto nearest_integer(const auto& x) {
  constexpr float kNoFraction = 0x1.8p23F;
  return (x + kNoFraction) - kNoFraction;
}

auto nearest_code(const auto& x, const Lanes& inverse_scale, const Lanes& zero) {
  return nearest_integer((x * inverse_scale + zero).max(0).min(kTopCode));
}

// Tries grids around the one that spans the block. Each gives codes, and least squares gives those their best scale.
Grid fit_grid(const Columns& block, const float* costs) {
  const Lanes low = block.rowwise().minCoeff().min(0);
  const Lanes spanning = ((block.rowwise().maxCoeff().max(0) - low) / kTopCode).max(kTiny);
  Grid best{spanning, nearest_integer(-low / spanning)};
  Lanes best_gain = Lanes::Zero();
  for (const float side : {-0.5F, 0.5F}) {
    const Lanes zero = nearest_integer((side - low / spanning).max(0).min(kTopCode));
    for (const float factor : {1.08F, 1.03F, 0.98F, 0.93F, 0.88F, 0.82F}) {
      const Lanes inverse = (spanning * factor).inverse();
      Lanes products = Lanes::Zero();
      Lanes squares = Lanes::Constant(kTiny);
      for (Int k = 0; k < block.cols(); ++k) {
        const Eigen::Map<const Lanes> column(block.col(k).data());
        const Lanes steps = nearest_code(column, inverse, zero) - zero;
        products += costs[k] * steps * column;
        squares += costs[k] * steps.square();
      }
      for (Int lane = 0; lane < kLanes; ++lane) {
        const float scale = products[lane] / squares[lane];
        if (scale * products[lane] <= best_gain[lane]) continue;
        best_gain[lane] = scale * products[lane];
        best.scale[lane] = scale;
        best.zero[lane] = zero[lane];
      }
    }
  }
  return best;
}

// kLanes channels of one segment.
class Tile {
 public:
  Tile(const Weight& weight, const float* values, Int first_row, const Segment& segment, FourBitBlocks& result)
      : segment_(segment),
        result_(result),
        first_row_(first_row),
        rows_(std::min(kLanes, weight.channels() - first_row)),
        size_(std::ssize(segment.order)),
        exact_(Eigen::ArrayXXf::Zero(kLanes, size_)) {
    const Int row_step = weight.axis == 0 ? weight.depth() : 1;
    const Int column_step = weight.axis == 0 ? 1 : weight.channels();
    const float* corner = values + first_row * row_step + segment.first * column_step;
    for (Int k = 0; k < size_; ++k) {
      for (Int row = 0; row < rows_; ++row) exact_(row, k) = corner[row * row_step + k * column_step];
    }
  }

  void fit_grids() {
    std::vector<float> costs(size_);
    for (Int i = 0; i < size_; ++i) costs[segment_.order[i]] = segment_.costs[i];
    const DType dtype = result_.scales.dtype();
    for (Int k = 0; k < size_; k += kBlockSize) {
      Grid& grid = grids_.emplace_back(fit_grid(exact_.middleCols(k, std::min(kBlockSize, size_ - k)), &costs[k]));
      const Int block = (segment_.first + k) / kBlockSize;
      for (Int row = 0; row < rows_; ++row) {
        const Int index = (first_row_ + row) * result_.scales.shape()[1] + block;
        void* stored = static_cast<char*>(result_.scales.data()) + index * size_of(dtype);
        cast_function(DType::kFloat32, dtype)(&grid.scale[row], stored, 1);
        cast_function(dtype, DType::kFloat32)(stored, &grid.scale[row], 1);
      }
      store_nibbles(grid.zero, result_.zeros, block);
    }
  }

  void round_columns() {
    constexpr Int kPanel = 32;  // the errors from before a panel reach it in one matrix product
    const Eigen::MatrixXf& feedback = segment_.feedback;
    Eigen::MatrixXf errors(kLanes, size_);
    Eigen::MatrixXf owed = Eigen::MatrixXf::Zero(kLanes, kPanel);
    for (Int i = 0; i < size_; ++i) {
      const Int place = i % kPanel;
      if (feedback.size() > 0) {
        const Int width = std::min(kPanel, size_ - i);
        if (place == 0) owed.leftCols(width).noalias() = errors.leftCols(i) * feedback.block(0, i, i, width);
        owed.col(place).noalias() += errors.middleCols(i - place, place) * feedback.col(i).segment(i - place, place);
      }
      const Int k = segment_.order[i];
      const Grid& grid = grids_[k / kBlockSize];
      const Lanes wanted = exact_.col(k) + owed.col(place).array();
      const Lanes codes = nearest_code(wanted, grid.scale.max(kTiny).inverse(), grid.zero);
      const Lanes rounded = (codes - grid.zero) * grid.scale;
      errors.col(i) = exact_.col(k) - rounded;
      store_nibbles(codes, result_.codes, segment_.first + k);
      squared_error += static_cast<double>(segment_.costs[i]) * (wanted - rounded).square().sum();
      squares += static_cast<double>(segment_.energies[i]) * exact_.col(k).square().sum();
    }
  }

  double squared_error = 0;
  double squares = 0;

 private:
  void store_nibbles(const Lanes& numbers, Tensor& packed, Int column) const {
    const Int stride = packed.shape()[1];
    std::uint8_t* bytes = static_cast<std::uint8_t*>(packed.data()) + first_row_ * stride + column / 2;
    for (Int row = 0; row < rows_; ++row) bytes[row * stride] |= static_cast<int>(numbers[row]) << (4 * (column % 2));
  }

  const Segment& segment_;
  FourBitBlocks& result_;
  Int first_row_;
  Int rows_;
  Int size_;
  Eigen::ArrayXXf exact_;  // rows past the matrix's last are 0
  std::vector<Grid> grids_;
};

Tensor zero_bytes(Int rows, Int nibbles) {
  Tensor bytes(DType::kUInt8, {rows, ceil_divide(nibbles, 2)});
  std::memset(bytes.data(), 0, bytes.byte_size());
  return bytes;
}

float nibble_at(const std::uint8_t* bytes, Int index) {
  return static_cast<float>(bytes[index / 2] >> (4 * (index % 2)) & 0xF);
}

}  // namespace

Tensor RoundedMatrix::dequantized(bool is_transposed) const {
  const Int rows = weight->channels();
  const Int depth = weight->depth();
  Tensor matrix(DType::kFloat32, is_transposed ? Shape{depth, rows} : Shape{rows, depth});
  const std::span values = matrix.values<float>();
  const Tensor all_scales = blocks.scales.to(DType::kFloat32);
  for (Int row = 0; row < rows; ++row) {
    note_work(8 * depth);
    const std::uint8_t* codes = &blocks.codes.values<std::uint8_t>()[row * blocks.codes.shape()[1]];
    const std::uint8_t* zeros = &blocks.zeros.values<std::uint8_t>()[row * blocks.zeros.shape()[1]];
    const float* scales = &all_scales.values<float>()[row * all_scales.shape()[1]];
    for (Int k = 0; k < depth; ++k) {
      values[is_transposed ? k * rows + row : row * depth + k] =
          (nibble_at(codes, k) - nibble_at(zeros, k / kBlockSize)) * scales[k / kBlockSize];
    }
  }
  return matrix;
}

RoundedMatrix round_to_four_bits(const Weight& weight, const std::vector<Segment>& segments,
                                 kernels::ThreadPool& threads) {
  const Tensor floats = weight.value->load().to(DType::kFloat32);
  const float* values = floats.values<float>().data();
  const float largest = Eigen::Map<const Eigen::ArrayXf>(values, weight.size()).abs().maxCoeff();
  const Int rows = weight.channels();
  const Int blocks = ceil_divide(weight.depth(), kBlockSize);
  RoundedMatrix result{
      &weight,
      {zero_bytes(rows, blocks * kBlockSize),
       Tensor(largest > 0x1p-9F && largest < 0x1p15F ? DType::kFloat16 : DType::kFloat32, {rows, blocks}),
       zero_bytes(rows, blocks)}};
  const Int count = std::ssize(segments);
  Eigen::Array2Xd sums(2, ceil_divide(rows, kLanes) * count);
  threads.run(sums.cols(), [&](Int task) {
    Tile tile(weight, values, task / count * kLanes, segments[task % count], result.blocks);
    tile.fit_grids();
    tile.round_columns();
    sums(0, task) = tile.squared_error;
    sums(1, task) = tile.squares;
  });
  result.noise = sums.row(1).sum() > 0 ? sums.row(0).sum() / sums.row(1).sum() : 0;
  return result;
}

}  // namespace flatrun::runtime::quantize
