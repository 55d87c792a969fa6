#include "kernels/cpu/svd/orthogonal.h"

#include <algorithm>

#include "graph/base/interruption.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/svd/orthogonal.cc"
#include <hwy/foreach_target.h>

// After foreach_target.h.
#include <hwy/contrib/dot/dot-inl.h>

#include "kernels/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace flatrun::kernels::cpu::simd::HWY_NAMESPACE {

template <class T>
HWY_INLINE void add_multiple(T factor, const T* x, T* y, Int length) {
  constexpr hn::ScalableTag<T> kLanes;
  static_assert(Rows<T>::kPadding % hn::MaxLanes(kLanes) == 0);
  for (Int at = 0; at < length; at += hn::MaxLanes(kLanes)) {
    hn::StoreU(hn::MulAdd(hn::Set(kLanes, factor), hn::LoadU(kLanes, x + at), hn::LoadU(kLanes, y + at)), kLanes,
               y + at);
  }
}

HWY_INLINE double dot(const float* a, const float* b, Int length) {
  return sum_vectors(length, [&](Int at, auto io) HWY_ATTR { return io.load(a + at) * io.load(b + at); });
}

HWY_INLINE double dot(const double* a, const double* b, Int length) {
  return hn::Dot::Compute<hn::Dot::kMultipleOfVector>(hn::ScalableTag<double>(), a, b, length);
}

template <class T>
void reflect_rows(Rows<T> rows, const T* v, T tau) {
  note_work(rows.count * rows.length);
  for (Int i = 0; i < rows.count; ++i) {
    add_multiple(-tau * static_cast<T>(dot(rows[i], v, rows.length)), v, rows[i], rows.length);
  }
}

template <class T>
void reflect_columns(Rows<T> rows, const T* v, T tau, T* sums) {
  note_work(rows.count * rows.length);
  std::fill_n(sums, rows.length, 0);
  for (Int i = 0; i < rows.count; ++i) add_multiple(v[i], rows[i], sums, rows.length);
  for (Int i = 0; i < rows.count; ++i) add_multiple(-tau * v[i], sums, rows[i], rows.length);
}

// Goes down a strip of columns. The row that two rotations share stays in registers.
template <Int kVectors, class T>
HWY_INLINE void rotate_strip(T* row, Int stride, std::span<const Rotation> rotations) {
  constexpr hn::ScalableTag<T> kLanes;
  constexpr Int kStep = hn::MaxLanes(kLanes);
  // NOLINTNEXTLINE(*-avoid-c-arrays): std::array's members lack the target's attributes
  hn::Vec<hn::ScalableTag<T>> shared[kVectors];
  for (Int i = 0; i < kVectors; ++i) shared[i] = hn::LoadU(kLanes, row + i * kStep);
  for (const Rotation& rotation : rotations) {
    const auto cosine = hn::Set(kLanes, static_cast<T>(rotation.cosine));
    const auto sine = hn::Set(kLanes, static_cast<T>(rotation.sine));
#pragma GCC unroll 4
    for (Int i = 0; i < kVectors; ++i) {
      const auto next = hn::LoadU(kLanes, row + stride + i * kStep);
      hn::StoreU(hn::MulAdd(cosine, shared[i], sine * next), kLanes, row + i * kStep);
      shared[i] = hn::NegMulAdd(sine, shared[i], cosine * next);
    }
    row += stride;
  }
  for (Int i = 0; i < kVectors; ++i) hn::StoreU(shared[i], kLanes, row + i * kStep);
}

template <class T>
void rotate_rows(Rows<T> rows, std::span<const Rotation> rotations) {
  constexpr Int kStep = hn::MaxLanes(hn::ScalableTag<T>());
  note_work(std::ssize(rotations) * rows.length);
  Int at = 0;
  for (; at + 4 * kStep <= rows.length; at += 4 * kStep) rotate_strip<4>(rows.data + at, rows.stride, rotations);
  for (; at < rows.length; at += kStep) rotate_strip<1>(rows.data + at, rows.stride, rotations);
}

}  // namespace flatrun::kernels::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace flatrun::kernels::cpu::simd {

template <class T>
void reflect_rows(const Rows<T>& rows, const T* v, T tau) {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(reflect_rows<T>)(rows, v, tau);
}

template <class T>
void reflect_columns(const Rows<T>& rows, const T* v, T tau, T* sums) {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(reflect_columns<T>)(rows, v, tau, sums);
}

template <class T>
void rotate_rows(const Rows<T>& rows, std::span<const Rotation> rotations) {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(rotate_rows<T>)(rows, rotations);
}

template void reflect_rows(const Rows<float>&, const float*, float);
template void reflect_columns(const Rows<float>&, const float*, float, float*);
template void rotate_rows(const Rows<float>&, std::span<const Rotation>);
template void reflect_rows(const Rows<double>&, const double*, double);
template void reflect_columns(const Rows<double>&, const double*, double, double*);
template void rotate_rows(const Rows<double>&, std::span<const Rotation>);

}  // namespace flatrun::kernels::cpu::simd
#endif
