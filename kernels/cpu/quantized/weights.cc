#include "kernels/cpu/quantized/weights.h"

#include <algorithm>

namespace flatrun::kernels::cpu::quantized {
namespace {

using enum ops::IntegerProduct::Input;

// Moves uint8 to the range of int8, which changes no difference.
int as_signed(Byte weight, Byte flip) { return (weight ^ flip) - 128; }

// Calls visit(term, word, shift) for each term of a column: the index of its word, and its first bit there.
template <class Visit>
void for_each_term(const Image& image, const Tiles& tiles, const Visit& visit) {
  const Int length = image.run_length();
  for (Int run = 0; run < std::ssize(image.segments()); ++run) {
    for (Int i = 0; i < length; ++i) {
      const Int byte = i * tiles.term_bytes;
      visit(run * length + i, run * image.segments()[0].length + byte / kWordBytes,
            static_cast<int>(byte % kWordBytes * 8));
    }
  }
}

void pack_panel(const Tensor& weights, const Image& image, const Tiles& tiles, simd::Panel panel, std::int32_t* sums,
                std::int32_t* words) {
  const Byte flip = flip_of(weights.dtype());
  const int mask = tiles.term_bytes == 1 ? 0xFF : 0xFFFF;
  const auto* matrix = static_cast<const Byte*>(weights.data()) + panel.first;
  const Int stride = weights.shape().back();
  std::fill_n(sums, panel.width, 0);
  for_each_term(image, tiles, [=](Int term, Int word, int shift) {
    const Byte* from = matrix + term * stride;
    std::int32_t* to = words + word * panel.width;
    if (shift == 0) std::fill_n(to, panel.width, 0);
    for (Int c = 0; c < panel.columns; ++c) {
      const int weight = as_signed(from[c], flip);
      to[c] |= (weight & mask) << shift;
      sums[c] += weight;
    }
  });
}

}  // namespace

Weights::Weights(const Request& request, const Image& image, const Tiles& tiles)
    : panels_(simd::cut_into_panels(request.result().shape.back(), {tiles.lanes, tiles.most_vectors})),
      padded_columns_(simd::padded_columns(panels_)),
      words_(std::ssize(image.segments()) * image.segments()[0].length) {
  const std::size_t size = byte_size({DType::kInt32, {padded_columns_, 1 + words_}});
  const ops::Digest layout = ops::digest_of(std::string_view(tiles.name), image.run_length(), size);
  block_ = request.weights->packed(*request.constant(kWeights), layout, size, [&](const Tensor& value, void* packed) {
    auto* sums = static_cast<std::int32_t*>(packed);
    ThreadPool::shared(request.threads)->for_ranges(std::ssize(panels_), words_ * 64, [&](Int begin, Int end) {
      for (const simd::Panel& panel : std::span(panels_).subspan(begin, end - begin)) {
        pack_panel(value, image, tiles, panel, sums + panel.first, sums + padded_columns_ + panel.first * words_);
      }
    });
  });

  const Tensor zeros = request.constant(kWeightZeros)->load();
  const std::span bytes(static_cast<const Byte*>(zeros.data()), zeros.size());
  const Byte flip = flip_of(zeros.dtype());
  if (std::ranges::all_of(bytes, [&](Byte zero) { return as_signed(zero, flip) == 0; })) return;
  zeros_.resize(padded_columns_);
  for (std::size_t c = 0; c < zeros_.size(); ++c) zeros_[c] = as_signed(bytes[std::min(c, bytes.size() - 1)], flip);
  ones_.resize(words_ * tiles.lanes);
  for_each_term(image, tiles, [&](Int, Int word, int shift) {
    for (std::int32_t& lane : std::span(ones_).subspan(word * tiles.lanes, tiles.lanes)) lane |= 1 << shift;
  });
}

}  // namespace flatrun::kernels::cpu::quantized
