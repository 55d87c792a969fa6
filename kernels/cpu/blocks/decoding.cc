#include "kernels/cpu/blocks/decoding.h"

#include "graph/base/check.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/blocks/decoding.cc"
#include <hwy/foreach_target.h>

#include "kernels/cpu/blocks/words-inl.h"

HWY_BEFORE_NAMESPACE();
namespace flatrun::kernels::cpu::blocks::HWY_NAMESPACE {

// `load` gives a vector of the parameter's values, from the start of a block and the number of the vector.
template <class Load>
HWY_INLINE void read_with(const Piece& piece, const Parameter& parameter, float* to, const Load& load) {
  const Int groups_per_block = piece.layout.groups_per_block;
  const Int block_bytes = parameter.block_bytes;
  const Int first_block = piece.groups.begin == 0 ? 0 : piece.groups.begin / groups_per_block;
  const std::byte* block = piece.panel + parameter.offset + first_block * block_bytes;
  Int in_block = piece.groups.begin - first_block * groups_per_block;
  for (Int left = piece.groups.size(); left > 0; --left, to += 2 * kPanelWidth) {
    FLATRUN_FULLY_UNROLL
    for (Int v = 0; v < kPanelVectors; ++v) Whole::store(load(block, v), to + v * kWidth);
    if (++in_block == groups_per_block) {
      in_block = 0;
      block += block_bytes;
    }
  }
}

template <class T>
HWY_INLINE auto load_as(const std::byte* from, Int v) {
  return hn::LoadU(hn::Rebind<T, Tag>(), reinterpret_cast<const T*>(from) + v * kWidth);
}

void read_parameter(const Piece& piece, const Parameter& parameter, float* to) {
  const auto read = [&](const auto& load) HWY_ATTR { read_with(piece, parameter, to, load); };
  switch (parameter.type) {
    case Parameter::kUniform:
      return read([value = parameter.uniform](const std::byte*, Int) HWY_ATTR { return splat(value); });
    case Parameter::kNibble:
      return read([](const std::byte* from, Int v) HWY_ATTR {
        const Words bytes = hn::PromoteTo(kWordTag, load_as<std::uint8_t>(from, 0));
        return hn::ConvertTo(kTag, v == 0 ? bytes & splat_word(15) : hn::ShiftRight<4>(bytes));
      });
    case Parameter::kByte:
      return read([](const std::byte* from, Int v) HWY_ATTR {
        return hn::ConvertTo(kTag, hn::PromoteTo(kWordTag, load_as<std::uint8_t>(from, v)));
      });
    case Parameter::kFloat16:
      return read([](const std::byte* from, Int v)
                      HWY_ATTR { return hn::PromoteTo(kTag, load_as<hwy::float16_t>(from, v)); });
    case Parameter::kBFloat16:
      return read([](const std::byte* from, Int v)
                      HWY_ATTR { return hn::PromoteTo(kTag, load_as<hwy::bfloat16_t>(from, v)); });
    case Parameter::kFloat32:
      return read([](const std::byte* from, Int v) HWY_ATTR { return load_as<float>(from, v); });
  }
}

void read_parameters(const Piece& piece, float* to) {
  read_parameter(piece, piece.layout.scales, to);
  read_parameter(piece, piece.layout.zeros, to + kPanelWidth);
}

template <int kBits>
void widen(const Piece& piece, std::uint32_t* to) {
  const std::uint32_t* from = piece.words();
  for (Int left = piece.groups.size() * piece.layout.group_size * piece.layout.bits / 32; left > 0; --left) {
    FLATRUN_FULLY_UNROLL
    for (int i = 0; i < 8 / kBits * kPanelVectors; ++i, to += kWidth) {
      const Words bytes = field<kBits>(load_words(from + i % kPanelVectors * kWidth), i / kPanelVectors);
      hn::StoreU(bytes, kWordTag, reinterpret_cast<std::int32_t*>(to));
    }
    from += kPanelWidth;
  }
}

void widen_codes(const Piece& piece, std::uint32_t* to) { (piece.layout.bits == 2 ? widen<2> : widen<4>)(piece, to); }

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
  const std::uint32_t* from = piece.words() + v * kWidth;
  for (Int left = piece.groups.size(); left > 0; --left, parameters += 2 * kPanelWidth) {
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
