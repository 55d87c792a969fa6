// The steps of attention that read keys and values as they lie, in 32 or 16 bits.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "flatrun/tensor.h"
#include "kernels/cpu/attention/softmax_steps.h"

namespace flatrun::kernels::cpu::simd {

// One head's keys, or its values.
struct CacheRows {
  const std::byte* start;
  Int stride;  // in elements
  Int depth;
  Int element_bytes;

  template <class Element>
  const Element* row(Int key) const {
    return reinterpret_cast<const Element*>(start + key * stride * element_bytes);
  }
};

// Fetches the rows that the next step will read. It follows several streams, for the reason in gemm/streams.h.
class ReadAhead {
 public:
  static constexpr Int kStreams = 4;

  ReadAhead() = default;
  ReadAhead(const CacheRows& rows, Range keys)
      : next_(reinterpret_cast<std::uintptr_t>(rows.row<std::byte>(keys.begin))),
        row_bytes_(rows.depth * rows.element_bytes),
        row_stride_(rows.stride * rows.element_bytes),
        steps_left_(ceil_divide(keys.size(), kStreams)),
        stream_stride_(steps_left_ * row_stride_) {}

  // By a row of each stream.
  [[gnu::always_inline]] void advance() {
    constexpr Int kLine = 64;
    if (--steps_left_ < 0) return;
    for (Int at = 0; at < row_bytes_; at += kLine) {
#pragma GCC unroll 4
      for (Int stream = 0; stream < kStreams; ++stream) {
        // NOLINTNEXTLINE(performance-no-int-to-ptr): the last stream may pass the end
        __builtin_prefetch(reinterpret_cast<const void*>(next_ + stream * stream_stride_ + at), 0, 2);
      }
    }
    next_ += row_stride_;
  }

 private:
  std::uintptr_t next_ = 0;
  Int row_bytes_ = 0;
  Int row_stride_ = 0;
  Int steps_left_ = 0;
  Int stream_stride_ = 0;
};

// For the best instruction set of this CPU. A row comes from memory once, however many queries there are.
struct CacheSteps {
  static CacheSteps best(DType dtype);

  // scores = scale * queries * keys^T.
  void (*score)(std::span<const Query>, const CacheRows&, Range keys, float scale, ScoreRows scores, ReadAhead&);
  // sums += weights * values.
  void (*mix)(std::span<const Query>, const CacheRows&, Range keys, ScoreRows weights, ReadAhead&);
  // Copies some columns as float32, into rows that are padded with zeros to whole vectors.
  void (*copy)(const CacheRows&, Range keys, Range columns, float* to);
  Int element_bytes;
};

}  // namespace flatrun::kernels::cpu::simd
