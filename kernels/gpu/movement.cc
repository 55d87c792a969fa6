#include "kernels/gpu/movement.h"

#include <algorithm>

#include "kernels/gpu/families.h"

namespace flatrun::kernels::gpu {
namespace {

// Restates the copy in units of `width` elements, if every row is a whole number of aligned ones.
bool widen(PlacedCopy& copy, Int width) {
  const auto divisible = [width](Int count) { return count % width == 0; };
  const auto suits = [&](const PlacedCopy::Place& place) {
    return place.strides.back() == 1 && divisible(place.offset) &&
           std::all_of(place.strides.begin(), place.strides.end() - 1, divisible);
  };
  if (copy.shape.empty() || !divisible(copy.shape.back()) || !suits(copy.to) || !suits(copy.from)) return false;
  copy.shape.back() /= width;
  for (PlacedCopy::Place* place : {&copy.to, &copy.from}) {
    place->offset /= width;
    std::for_each(place->strides.begin(), place->strides.end() - 1, [width](Int& stride) { stride /= width; });
  }
  return true;
}

template <class P>
Kernel rearrange(const P& primitive, const Request& request) {
  std::vector<std::pair<int, Call>> calls;
  for (const PlacedCopy& copy : placed_copies(primitive, request)) {
    calls.emplace_back(copy.input, copy_call(request.dtype(), copy));
  }
  return {kernel_name(P::kName), [calls](const Context& context) {
            for (const auto& [input, call] : calls) call(context, {context.output(), context.input(input)});
          }};
}

std::optional<Kernel> transpose_tiles(const ops::Transpose& primitive, const Request& request) {
  using Job = jobs::TransposeTiles;
  const Shape& shape = request.shape(0);
  if (shape.size() < 2 || size_of(request.dtype()) != 4) return std::nullopt;
  const Int down = primitive.permutation.back();
  const Int across = std::ssize(shape) - 1;
  if (down == across || std::min(shape[down], shape[across]) < Job::kSide / 4) return std::nullopt;

  const Ints from = row_major_strides(shape);
  const Ints to = pick(row_major_strides(request.result().shape), inverse_permutation(primitive.permutation));
  const Ints others = other_axes({down, across}, std::ssize(shape));
  const Shape matrices = pick(shape, others);
  const Job job{static_cast<Index>(shape[down]),      static_cast<Index>(shape[across]),
                static_cast<Index>(from[down]),       static_cast<Index>(to[across]),
                ceil_divide(shape[down], Job::kSide), ceil_divide(shape[across], Job::kSide),
                {matrices, pick(to, others)},         {matrices, pick(from, others)}};
  const Int tiles = element_count(matrices) * job.row_tiles.value() * job.column_tiles.value();
  return Kernel{kernel_name("transpose_tiles"), Call(job, tiles, kBlock, sizeof(Job::Tile))};
}

}  // namespace

Call copy_call(DType dtype, PlacedCopy copy) {
  const auto in_words = [&]<class Word> {
    return Call(jobs::Copy<Word>{{copy.shape, copy.to.strides, copy.to.offset},
                                 {copy.shape, copy.from.strides, copy.from.offset}},
                element_count(copy.shape));
  };
  if (widen(copy, sizeof(jobs::Quad) / size_of(dtype))) return in_words.operator()<jobs::Quad>();
  return dispatch_word(size_of(dtype), in_words);
}

void add_movement(KernelTable& table) {
  table.add(transpose_tiles);
  table.add(rearrange<ops::Transpose>);
  table.add(rearrange<ops::Broadcast>);
  table.add(rearrange<ops::Slice>);
  table.add(rearrange<ops::Concat>);
  table.add(rearrange<ops::Pad>);
}

}  // namespace flatrun::kernels::gpu
