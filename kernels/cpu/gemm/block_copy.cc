#include "kernels/cpu/gemm/block_copy.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/gemm/block_copy.cc"
#include <hwy/foreach_target.h>

#include "kernels/cpu/elementwise/halves-inl.h"

HWY_BEFORE_NAMESPACE();
namespace flatrun::kernels::cpu::simd::HWY_NAMESPACE {

template <DType kDType>
using Element = std::conditional_t<kDType == DType::kFloat32, float, Half>;

template <DType kFrom>
HWY_INLINE Vector load_widened(const std::uint8_t* from) {
  const hn::Rebind<Element<kFrom>, Tag> tag;
  const auto stored = hn::BitCast(tag, hn::LoadU(hn::Repartition<std::uint8_t, decltype(tag)>(), from));
  if constexpr (kFrom == DType::kFloat32) {
    return stored;
  } else {
    return widen<kFrom>(stored);
  }
}

// Returns zeros, but for the lanes that changed or are not finite.
template <DType kTo>
HWY_INLINE Vector store_rounded(Vector x, Element<kTo>* to) {
  if constexpr (kTo == DType::kFloat32) {
    Whole::store(x, to);
    return splat(0);
  } else {
    const HalfVector rounded = round_to<kTo>(x);
    hn::StoreU(rounded, kHalfTag, to);
    return widen<kTo>(rounded) - x;
  }
}

template <DType kFrom, DType kTo>
bool copy_block(const BlockCopy& block) {
  constexpr Int kFromSize = sizeof(Element<kFrom>);
  const auto [source, from_stride, target, to_stride, rows, columns] = block;
  const auto* from = static_cast<const std::uint8_t*>(source);
  auto* to = static_cast<Element<kTo>*>(target);
  Vector errors = splat(0);
  for (Int row = 0; row < rows; ++row) {
    const std::uint8_t* from_row = from + row * from_stride * kFromSize;
    Element<kTo>* to_row = to + row * to_stride;
    Int at = 0;
    for (; at + kWidth <= columns; at += kWidth) {
      errors = hn::Or(errors, store_rounded<kTo>(load_widened<kFrom>(from_row + at * kFromSize), to_row + at));
    }
    if (at == columns) continue;
    std::array<std::uint8_t, kWidth * kFromSize> rest{};
    std::array<Element<kTo>, kWidth> converted;
    std::copy_n(from_row + at * kFromSize, (columns - at) * kFromSize, rest.data());
    errors = hn::Or(errors, store_rounded<kTo>(load_widened<kFrom>(rest.data()), converted.data()));
    std::copy_n(converted.data(), columns - at, to_row + at);
  }
  return hn::AllTrue(kTag, errors == splat(0));
}

template <DType kFrom>
CopyBlock copy_from(DType to) {
  if (to == DType::kFloat32) return copy_block<kFrom, DType::kFloat32>;
  return to == DType::kFloat16 ? copy_block<kFrom, DType::kFloat16> : copy_block<kFrom, DType::kBFloat16>;
}

CopyBlock find_block_copy(DType from, DType to) {
  if (from == DType::kFloat32) return copy_from<DType::kFloat32>(to);
  return from == DType::kFloat16 ? copy_from<DType::kFloat16>(to) : copy_from<DType::kBFloat16>(to);
}

}  // namespace flatrun::kernels::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace flatrun::kernels::cpu::simd {

HWY_EXPORT(find_block_copy);

CopyBlock best_block_copy(DType from, DType to) { return HWY_DYNAMIC_DISPATCH(find_block_copy)(from, to); }

}  // namespace flatrun::kernels::cpu::simd
#endif
