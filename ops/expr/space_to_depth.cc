#include "ops/expr/space_to_depth.h"

#include <cstdint>

#include "ops/expr/expr.h"

namespace flatrun::ops {
namespace {

// Both forms of an image have these six axes, in different orders.
enum Axis : std::uint8_t { kBatch, kChannel, kRow, kColumn, kRowInBlock, kColumnInBlock };

Ints spatial_order(const Blocks& blocks) {
  const Ints place{kRow, kRowInBlock, kColumn, kColumnInBlock};
  return join({kBatch}, blocks.channels_last ? join(place, {kChannel}) : join({kChannel}, place));
}

Ints deep_order(const Blocks& blocks) {
  const Ints offset{kRowInBlock, kColumnInBlock};
  const Ints depth = blocks.offset_is_major ? join(offset, {kChannel}) : join({kChannel}, offset);
  return join({kBatch}, blocks.channels_last ? join({kRow, kColumn}, depth) : join(depth, {kRow, kColumn}));
}

Value reorder(Value image, const Shape& extents, const Ints& from, const Ints& to) {
  return transpose(reshape(image, pick(extents, from)), pick(inverse_permutation(from), to));
}

struct Extents {
  Int batch, channels, height, width;
};

Extents extents_of(Value image, const Blocks& blocks) {
  require(image.rank() == 4, "the input must have rank 4, found {}", image.shape());
  require(blocks.size > 0 && blocks.size <= INT32_MAX, "the block size must be from 1 to {}, found {}", INT32_MAX,
          blocks.size);
  const Shape shape = blocks.channels_last ? pick(image.shape(), {0, 3, 1, 2}) : image.shape();
  return {shape[0], shape[1], shape[2], shape[3]};
}

Shape shape_of(const Extents& extents, const Blocks& blocks) {
  const auto [n, c, h, w] = extents;
  return blocks.channels_last ? Shape{n, h, w, c} : Shape{n, c, h, w};
}

}  // namespace

Value space_to_depth(Value image, const Blocks& blocks) {
  const auto [n, c, h, w] = extents_of(image, blocks);
  const Int size = blocks.size;
  require(h % size == 0 && w % size == 0, "the block size {} must divide the height {} and the width {}", size, h, w);
  const Value deep = reorder(image, {n, c, h / size, w / size, size, size}, spatial_order(blocks), deep_order(blocks));
  return reshape(deep, shape_of({n, c * size * size, h / size, w / size}, blocks));
}

Value depth_to_space(Value image, const Blocks& blocks) {
  const auto [n, depth, h, w] = extents_of(image, blocks);
  const Int size = blocks.size;
  require(depth % (size * size) == 0, "the square of the block size {} must divide the {} channels", size, depth);
  const Int c = depth / (size * size);
  const Value spread = reorder(image, {n, c, h, w, size, size}, deep_order(blocks), spatial_order(blocks));
  return reshape(spread, shape_of({n, c, h * size, w * size}, blocks));
}

}  // namespace flatrun::ops
