#include "kernels/cpu/attention/cache_steps.h"

#include <algorithm>
#include <type_traits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/attention/cache_steps.cc"
#include <hwy/foreach_target.h>

#include "kernels/cpu/elementwise/halves-inl.h"

HWY_BEFORE_NAMESPACE();
namespace flatrun::kernels::cpu::simd::HWY_NAMESPACE {
namespace {

// A tile has twelve sums, which is three quarters of AVX2's registers.
constexpr Int kTileQueries = 3;
constexpr Int kTileKeys = 4;
constexpr Int kTileVectors = 4;
constexpr Int kKeysAtOnce = 8;  // whose values stay in the first-level cache for all the tiles
static_assert(kTileKeys == ReadAhead::kStreams);

template <DType kDType>
struct Stored {
  using Element = Half;

  HWY_INLINE static Vector load(const Half* from, Whole /*io*/) { return widen<kDType>(hn::LoadU(kHalfTag, from)); }
  HWY_INLINE static Vector load(const Half* from, Part part) {
    return widen<kDType>(hn::LoadN(kHalfTag, from, part.count));
  }
};

template <>
struct Stored<DType::kFloat32> {
  using Element = float;

  HWY_INLINE static Vector load(const float* from, auto io) { return io.load(from); }
};

// Calls step(first, size) for each tile of queries, with a size that is a constant.
HWY_INLINE void for_query_tiles(Int count, const auto& step) {
  Int first = 0;
  for (; count - first >= kTileQueries; first += kTileQueries) step(first, std::integral_constant<Int, kTileQueries>());
  if (count - first == 2) step(first, std::integral_constant<Int, 2>());
  if (count - first == 1) step(first, std::integral_constant<Int, 1>());
}

// Adds up a vector's blocks of four lanes.
template <class D>
HWY_INLINE auto sum_of_blocks(D tag, hn::Vec<D> x) {
  if constexpr (hn::MaxLanes(tag) == 4) {
    return x;
  } else {
    const hn::Half<D> half;
    return sum_of_blocks(half, hn::LowerHalf(half, x) + hn::UpperHalf(half, x));
  }
}

// Stores the sum of the lanes of each of four vectors, times `scale`.
HWY_INLINE void store_four_sums(const Vector* x, float scale, float* to) {
  const auto fold = [](Vector a, Vector b)
                        HWY_ATTR { return hn::InterleaveLower(kTag, a, b) + hn::InterleaveUpper(kTag, a, b); };
  const hn::FixedTag<float, 4> four;
  hn::StoreU(sum_of_blocks(kTag, fold(fold(x[0], x[2]), fold(x[1], x[3]))) * hn::Set(four, scale), four, to);
}

template <DType kDType>
class Steps {
 public:
  HWY_FLATTEN static void score(std::span<const Query> queries, const CacheRows& rows, Range keys, float scale,
                                ScoreRows scores, ReadAhead& ahead) {
    for (Int key = keys.begin; key < keys.end; key += kTileKeys) {
      ahead.advance();
      for_query_tiles(std::ssize(queries), [&](Int first, auto size) HWY_ATTR {
        score_tile<size>(&queries[first], rows, {key, keys.end}, scale,
                         {scores.row(first) + (key - keys.begin), scores.stride});
      });
    }
  }

  HWY_FLATTEN static void mix(std::span<const Query> queries, const CacheRows& rows, Range keys, ScoreRows weights,
                              ReadAhead& ahead) {
    for (Int key = keys.begin; key < keys.end; key += kKeysAtOnce) {
      const Range some{key, std::min(key + kKeysAtOnce, keys.end)};
      Int steps_owed = ceil_divide(some.size(), ReadAhead::kStreams);  // which are spread over the tiles
      const auto mix_columns = [&]<Int kVectors>(Int at, auto io) HWY_ATTR {
        for_query_tiles(std::ssize(queries), [&](Int first, auto size) HWY_ATTR {
          if (--steps_owed >= 0) ahead.advance();
          mix_tile<size, kVectors>(&queries[first], rows, some, at, io,
                                   {weights.row(first) + (key - keys.begin), weights.stride});
        });
      };
      Int done = 0;
      for (; done + kTileVectors * kWidth <= rows.depth; done += kTileVectors * kWidth) {
        mix_columns.template operator()<kTileVectors>(done, Whole{});
      }
      for_vectors(rows.depth - done,
                  [&](Int at, auto io) HWY_ATTR { mix_columns.template operator()<1>(done + at, io); });
      while (--steps_owed >= 0) ahead.advance();
    }
  }

  HWY_FLATTEN static void copy(const CacheRows& rows, Range keys, Range columns, float* to) {
    const Int stride = rows.stride;
    const Element* row = rows.row<Element>(keys.begin) + columns.begin;
    for (Int key = 0; key < keys.size(); ++key) {
      for_vectors(columns.size(), [&](Int at, auto io) HWY_ATTR {
        Whole::store(Stored<kDType>::load(row + key * stride + at, io), to);
        to += kWidth;
      });
    }
  }

 private:
  using Element = Stored<kDType>::Element;

  // For the first few of the keys. If those run out, the last stands in for the rest.
  template <Int kQueries>
  HWY_INLINE static void score_tile(const Query* queries, const CacheRows& rows, Range keys, float scale,
                                    ScoreRows scores) {
    const Element* key_rows[kTileKeys];  // NOLINT(*-avoid-c-arrays): as Vectors
    FLATRUN_FULLY_UNROLL
    for (Int k = 0; k < kTileKeys; ++k) key_rows[k] = rows.row<Element>(std::min(keys.begin + k, keys.end - 1));
    Vectors<kQueries * kTileKeys> sums;
    FLATRUN_FULLY_UNROLL
    for (Vector& sum : sums) sum = splat(0);
    for_vectors(rows.depth, [&](Int at, auto io) HWY_ATTR {
      Vectors<kQueries> query;
      FLATRUN_FULLY_UNROLL
      for (Int q = 0; q < kQueries; ++q) query[q] = io.load(queries[q].elements + at);
      FLATRUN_FULLY_UNROLL
      for (Int k = 0; k < kTileKeys; ++k) {
        const Vector key = Stored<kDType>::load(key_rows[k] + at, io);
        FLATRUN_FULLY_UNROLL
        for (Int q = 0; q < kQueries; ++q) sums[q * kTileKeys + k] = hn::MulAdd(query[q], key, sums[q * kTileKeys + k]);
      }
    });
    FLATRUN_FULLY_UNROLL
    for (Int q = 0; q < kQueries; ++q) store_four_sums(sums + q * kTileKeys, scale, scores.row(q));
  }

  // For the columns from `at` on.
  template <Int kQueries, Int kVectors>
  HWY_INLINE static void mix_tile(const Query* queries, const CacheRows& rows, Range keys, Int at, auto io,
                                  ScoreRows weights) {
    Vectors<kQueries * kVectors> sums;
    FLATRUN_FULLY_UNROLL
    for (Int i = 0; i < kQueries * kVectors; ++i)
      sums[i] = io.load(queries[i / kVectors].sums + at + i % kVectors * kWidth);
    const Element* row = rows.row<Element>(keys.begin) + at;
    for (Int key = 0; key < keys.size(); ++key, row += rows.stride) {
      Vectors<kQueries> weight;
      FLATRUN_FULLY_UNROLL
      for (Int q = 0; q < kQueries; ++q) weight[q] = splat(weights.row(q)[key]);
      FLATRUN_FULLY_UNROLL
      for (Int v = 0; v < kVectors; ++v) {
        const Vector value = Stored<kDType>::load(row + v * kWidth, io);
        FLATRUN_FULLY_UNROLL
        for (Int q = 0; q < kQueries; ++q)
          sums[q * kVectors + v] = hn::MulAdd(weight[q], value, sums[q * kVectors + v]);
      }
    }
    FLATRUN_FULLY_UNROLL
    for (Int i = 0; i < kQueries * kVectors; ++i)
      io.store(sums[i], queries[i / kVectors].sums + at + i % kVectors * kWidth);
  }
};

template <DType kDType>
CacheSteps steps_for() {
  return {Steps<kDType>::score, Steps<kDType>::mix, Steps<kDType>::copy, sizeof(typename Stored<kDType>::Element)};
}

}  // namespace

CacheSteps describe_cache_steps(DType dtype) {
  if (dtype == DType::kFloat16) return steps_for<DType::kFloat16>();
  return dtype == DType::kBFloat16 ? steps_for<DType::kBFloat16>() : steps_for<DType::kFloat32>();
}

}  // namespace flatrun::kernels::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace flatrun::kernels::cpu::simd {

HWY_EXPORT(describe_cache_steps);

CacheSteps CacheSteps::best(DType dtype) { return HWY_DYNAMIC_DISPATCH(describe_cache_steps)(dtype); }

}  // namespace flatrun::kernels::cpu::simd
#endif
