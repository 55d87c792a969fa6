#include "kernels/cpu/elementwise/halves.h"

#include "graph/tensor/dtype.h"
#include "kernels/cpu/simd/kernels.h"
#include "ops/primitives/elementwise.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/elementwise/halves.cc"
#include <hwy/foreach_target.h>

#include "kernels/cpu/elementwise/halves-inl.h"

HWY_BEFORE_NAMESPACE();
namespace flatrun::kernels::cpu::simd::HWY_NAMESPACE {

template <DType kHalf>
void widen_row(const Half* from, Int count, float* to) {
  Int at = 0;
  for (; at + kWidth <= count; at += kWidth) Whole::store(widen<kHalf>(hn::LoadU(kHalfTag, from + at)), to + at);
  if (at < count) hn::StoreN(widen<kHalf>(hn::LoadN(kHalfTag, from + at, count - at)), kTag, to + at, count - at);
}

template <DType kHalf>
void round_row(const float* from, Int count, Half* to) {
  Int at = 0;
  for (; at + kWidth <= count; at += kWidth) hn::StoreU(round_to<kHalf>(Whole::load(from + at)), kHalfTag, to + at);
  if (at < count) hn::StoreN(round_to<kHalf>(hn::LoadN(kTag, from + at, count - at)), kHalfTag, to + at, count - at);
}

template <DType kHalf>
bool is_row_exact(const float* from, Int count) {
  auto changed = hn::MaskFalse(kTag);
  for_vectors(count, [&](Int at, auto io) HWY_ATTR {
    const Vector x = io.load(from + at);
    changed = hn::Or(changed, hn::Not(widen<kHalf>(round_to<kHalf>(x)) - x == splat(0)));
  });
  return hn::AllFalse(kTag, changed);
}

template <DType kHalf>
constexpr HalfRows kHalfRows{widen_row<kHalf>, round_row<kHalf>, is_row_exact<kHalf>};

HalfRows describe_half_rows(DType half) {
  return half == DType::kFloat16 ? kHalfRows<DType::kFloat16> : kHalfRows<DType::kBFloat16>;
}

}  // namespace flatrun::kernels::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace flatrun::kernels::cpu::simd {
namespace {

HWY_EXPORT(describe_half_rows);

template <class From, class To>
Kernel conversion(void (*row)(const From*, Int, To*), Int count) {
  return {kernel_name("half_cast"), [=](const Context& context) {
            context.threads.for_ranges(count, 1, [&](Int begin, Int end) {
              row(context.input<From>(0) + begin, end - begin, context.output<To>() + begin);
            });
          }};
}

std::optional<Kernel> cast(const ops::Cast& primitive, const Request& request) {
  const DType from = request.dtype();
  const DType to = primitive.dtype;
  const Int count = element_count(request.shape(0));
  if (is_half(from) && to == DType::kFloat32) return conversion(HalfRows::best(from).widen, count);
  if (from == DType::kFloat32 && is_half(to)) return conversion(HalfRows::best(to).round, count);
  return std::nullopt;
}

}  // namespace

HalfRows HalfRows::best(DType half) { return HWY_DYNAMIC_DISPATCH(describe_half_rows)(half); }

void add_half_casts(KernelTable& table) { table.add(cast); }

}  // namespace flatrun::kernels::cpu::simd
#endif
