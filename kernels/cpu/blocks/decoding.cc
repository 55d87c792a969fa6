#include "kernels/cpu/blocks/decoding.h"

#include "graph/base/check.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/blocks/decoding.cc"
#include <hwy/foreach_target.h>

#include "kernels/cpu/blocks/words-inl.h"

HWY_BEFORE_NAMESPACE();
namespace flatrun::kernels::cpu::blocks::HWY_NAMESPACE {

void read_parameters(const Piece& piece, float* to) {
  Cursor cursor(piece);
  for (Int left = piece.groups.size(); left > 0; --left, cursor.advance()) {
    Vectors<2 * kPanelVectors> values;
    load_parameters(piece.layout, cursor.parameters(), values);
    FLATRUN_FULLY_UNROLL
    for (Int i = 0; i < 2 * kPanelVectors; ++i, to += kWidth) Whole::store(values[i], to);
  }
}

template <int kBits>
void widen(const Piece& piece, std::uint32_t* to) {
  const Int words_per_group = piece.layout.group_size * piece.layout.bits / 32;
  Cursor cursor(piece);
  for (Int left = piece.groups.size(); left > 0; --left, cursor.advance()) {
    const std::uint32_t* from = cursor.words();
    for (Int word = 0; word < words_per_group; ++word, from += kPanelWidth) {
      FLATRUN_FULLY_UNROLL
      for (int i = 0; i < 8 / kBits * kPanelVectors; ++i, to += kWidth) {
        const Words bytes = field<kBits>(load_words(from + i % kPanelVectors * kWidth), i / kPanelVectors);
        hn::StoreU(bytes, kWordTag, reinterpret_cast<std::int32_t*>(to));
      }
    }
  }
}

void widen_codes(const Piece& piece, std::uint32_t* to) {
  const int bits = piece.layout.bits;
  (bits == 2 ? widen<2> : (bits == 4 ? widen<4> : widen<8>))(piece, to);
}

// In a table of 16 numbers.
HWY_INLINE Vector look_up(const float* table, Words codes) {
#if HWY_TARGET == HWY_AVX2
  return hn::TwoTablesLookupLanes(kTag, Whole::load(table), Whole::load(table + 8), hn::IndicesFromVec(kTag, codes));
#elif HWY_TARGET <= HWY_AVX3
  return hn::TableLookupLanes(Whole::load(table), hn::IndicesFromVec(kTag, codes));
#else
  return hn::GatherIndex(kTag, table, codes);
#endif
}

template <int kBits, bool kHasBook>
void dequantize_vector(const Piece& piece, Int v, const float* parameters, float* __restrict to, Int stride) {
  constexpr int kTerms = 32 / kBits;
  const Int words_per_group = piece.layout.group_size / kTerms;
  const float* book = piece.layout.code_book.data();
  Cursor cursor(piece);
  for (Int left = piece.groups.size(); left > 0; --left, parameters += 2 * kPanelWidth, cursor.advance()) {
    const std::uint32_t* from = cursor.words() + v * kWidth;
    const Vector scale = Whole::load(parameters + v * kWidth);
    const Vector zero = Whole::load(parameters + kPanelWidth + v * kWidth);
    for (Int word = 0; word < words_per_group; ++word, from += kPanelWidth) {
      const Words words = load_words(from);
      FLATRUN_FULLY_UNROLL
      for (int term = 0; term < kTerms; ++term, to += stride) {
        const Words codes = shifted_down(words, bit_of_term(kBits, term)) & splat_word((1 << kBits) - 1);
        Whole::store(((kHasBook ? look_up(book, codes) : hn::ConvertTo(kTag, codes)) - zero) * scale, to);
      }
    }
  }
}

void dequantize(const Piece& piece, const float* parameters, Int columns, float* to, Int stride) {
  auto* run = piece.layout.code_book.empty() ? dequantize_vector<4, false> : dequantize_vector<4, true>;
  if (piece.layout.bits != 4) run = piece.layout.bits == 2 ? dequantize_vector<2, false> : dequantize_vector<8, false>;
  for (Int v = 0; v * kWidth < columns; ++v) run(piece, v, parameters, to + v * kWidth, stride);
}

Decoder describe_decoder() {
  return {hwy::TargetName(HWY_TARGET), kPanelWidth, read_parameters, widen_codes, dequantize};
}

}  // namespace flatrun::kernels::cpu::blocks::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace flatrun::kernels::cpu::blocks {

HWY_EXPORT(describe_decoder);

Decoder Decoder::best() { return HWY_DYNAMIC_DISPATCH(describe_decoder)(); }

std::string Decoder::kernel_name(std::string_view work) const { return text("simd:{}:{}", instruction_set, work); }

}  // namespace flatrun::kernels::cpu::blocks
#endif
