#include "kernels/cpu/quantized/weights.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "graph/base/memory.h"

namespace flatrun::kernels::cpu::quantized {
namespace {

using enum ops::IntegerProduct::Input;

// Where the parts of a packed panel are, in the order that a product reads them. Only packing writes to them.
struct Record {
  static Int words_offset(Int steps, Int width) {
    return round_up(3 * width * kWordBytes + sizeof(KindEnds) + steps * sizeof(std::uint16_t), kAlignment);
  }
  static Int bytes(Int steps, Int width) {
    return round_up(words_offset(steps, width) + steps * width * kWordBytes, kAlignment);
  }

  Record(const void* block, Int offset, Int steps, Int width)
      : origins(static_cast<std::int32_t*>(const_cast<void*>(block)) + offset / kWordBytes),
        weight_sums(origins + width),
        zeros(weight_sums + width),
        ends(reinterpret_cast<KindEnds*>(zeros + width)),
        labels(reinterpret_cast<std::uint16_t*>(ends + 1)),
        words(origins + words_offset(steps, width) / kWordBytes) {}

  std::int32_t* origins;
  std::int32_t* weight_sums;
  std::int32_t* zeros;
  KindEnds* ends;
  std::uint16_t* labels;
  std::int32_t* words;
};

class Packer {
 public:
  Packer(const Tensor& weights, const Tensor& zeros, const Image& image, const Tiles& tiles)
      : matrix_(static_cast<const Byte*>(weights.data())),
        stride_(weights.shape().back()),
        depth_(weights.size() / stride_),
        zeros_(static_cast<const Byte*>(zeros.data()), zeros.size()),
        flip_(flip_of(weights.dtype())),
        run_length_(image.run_length()),
        steps_(std::ssize(image.offsets())),
        tiles_(tiles) {}

  void pack(simd::Panel panel, const Record& to) const {
    const std::span labels(to.labels, steps_);
    const Row centres = centre(panel, to.zeros);
    if (tiles_.has_bundles) {
      std::vector<std::int32_t> words(steps_ * panel.width);
      interleave(panel, centres, words.data());
      *to.ends = bundle_steps(words.data(), panel.width, labels);
      for (Int step = 0; step < steps_; ++step) {
        std::copy_n(&words[labels[step] % kMostSteps * panel.width], panel.width, to.words + step * panel.width);
      }
    } else {
      interleave(panel, centres, to.words);
      *to.ends = {};
      to.ends->back() = static_cast<std::int32_t>(steps_);
      std::iota(labels.begin(), labels.end(), 0);
    }
    measure(panel.width, to);
  }

 private:
  using Row = std::array<Byte, kWidestPanel>;

  // Returns what to subtract from each column, and leaves the rest of its zero point in `rests`.
  Row centre(simd::Panel panel, std::int32_t* rests) const {
    Row zeros{};
    for (Int c = 0; c < panel.columns; ++c) zeros[c] = zeros_[zeros_.size() == 1 ? 0 : panel.first + c] ^ flip_;
    Row lows = zeros;
    Row highs = zeros;
    const bool is_symmetric = std::ranges::count(zeros, 128) == panel.columns;
    for (Int k = 0; k < depth_ && !is_symmetric; ++k) {
      const Byte* weights = matrix_ + k * stride_ + panel.first;
      for (Int c = 0; c < panel.columns; ++c) {
        lows[c] = std::min<Byte>(lows[c], weights[c] ^ flip_);
        highs[c] = std::max<Byte>(highs[c], weights[c] ^ flip_);
      }
    }
    Row centres{};
    for (Int c = 0; c < panel.width; ++c) {
      const int centre = std::clamp<int>(zeros[c], highs[c] - 127, lows[c] + 128);
      rests[c] = zeros[c] - centre;
      centres[c] = centre ^ flip_;
    }
    return centres;
  }

  // Puts four neighbouring terms of each column in a word.
  void interleave(simd::Panel panel, const Row& centres, std::int32_t* words) const {
    for (Int run = 0; run < depth_; run += run_length_) {
      for (Int k = run; k < run + run_length_; k += kWordBytes, words += panel.width) {
        const auto row = [&](Int term) {
          return term < run + run_length_ ? matrix_ + term * stride_ + panel.first : centres.data();
        };
        const std::array rows{row(k), row(k + 1), row(k + 2), row(k + 3)};
        Byte* __restrict bytes = reinterpret_cast<Byte*>(words);
        for (Int c = 0; c < panel.columns; ++c) {
          bytes[4 * c] = rows[0][c] - centres[c];
          bytes[4 * c + 1] = rows[1][c] - centres[c];
          bytes[4 * c + 2] = rows[2][c] - centres[c];
          bytes[4 * c + 3] = rows[3][c] - centres[c];
        }
        if (panel.columns < panel.width) std::fill(words + panel.columns, words + panel.width, 0);
      }
    }
  }

  // A row of zeros gives the origins. A row of ones gives the weight sums on top, which come next in the record.
  void measure(Int width, const Record& to) const {
    static constexpr std::array<std::int32_t, kWidestPanel> kNothing{};
    static constexpr std::array<Byte, 2 * kWordBytes> kRows{0, 0, 0, 0, 1, 1, 1, 1};
    static constexpr std::array<Int, 2> kStarts{0, kWordBytes};
    const std::vector<Int> offsets(steps_);
    const PackedPanel panel{width, to.words, to.labels, *to.ends, kNothing.data(), kNothing.data(), nullptr};
    Strip strip{kRows.data(), kStarts, offsets.data(), 0, nullptr, &panel, to.origins};
    tiles_.multiply(strip);
    for (Int c = 0; c < width; ++c) to.weight_sums[c] -= to.origins[c];
  }

  const Byte* matrix_;
  Int stride_;
  Int depth_;
  std::span<const Byte> zeros_;
  Byte flip_;
  Int run_length_;
  Int steps_;
  Tiles tiles_;
};

simd::Panels cut_groups(Int columns, Int groups, const Tiles& tiles) {
  const simd::Panels of_group = simd::cut_into_panels(columns / groups, {tiles.lanes, tiles.most_vectors});
  simd::Panels panels;
  for (Int left = 0; left < columns; left += columns / groups) {
    for (const auto [first, count, width] : of_group) panels.push_back({left + first, count, width});
  }
  return panels;
}

}  // namespace

Weights::Weights(const Request& request, Int groups, const Image& image, const Tiles& tiles)
    : panels_(cut_groups(request.result().shape.back(), groups, tiles)) {
  const Int steps = std::ssize(image.offsets());
  Ints offsets{0};
  for (const simd::Panel& panel : panels_) offsets.push_back(offsets.back() + Record::bytes(steps, panel.width));

  const ops::Constant& zeros = *request.constant(kWeightZeros);
  const ops::Digest layout =
      ops::digest_of(std::string_view(tiles.name), tiles.has_bundles, image.run_length(), groups, zeros.digest);
  const auto pack = [&](const Tensor& value, void* block) {
    const Tensor zero_points = zeros.load();
    const Packer packer(value, zero_points, image, tiles);
    ThreadPool::shared(request.threads)->for_ranges(std::ssize(panels_), steps * 64, [&](Int begin, Int end) {
      for (Int i = begin; i < end; ++i) packer.pack(panels_[i], {block, offsets[i], steps, panels_[i].width});
    });
  };
  block_ = request.weights->packed(*request.constant(kWeights), layout, offsets.back(), pack);

  for (std::size_t i = 0; i < panels_.size(); ++i) {
    const Int width = panels_[i].width;
    const Record record(block_.get(), offsets[i], steps, width);
    const bool has_zeros = std::count(record.zeros, record.zeros + width, 0) < width;
    packed_.push_back({width, record.words, record.labels, *record.ends, record.origins, record.weight_sums,
                       has_zeros ? record.zeros : nullptr});
  }
}

}  // namespace flatrun::kernels::cpu::quantized
