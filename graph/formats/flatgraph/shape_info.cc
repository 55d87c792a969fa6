#include "graph/formats/flatgraph/shape_info.h"

#include "graph/base/check.h"
#include "graph/formats/flatgraph/codes.h"

namespace flatrun::graph {

constexpr Int kEmptyBit = 8;

Layout read_layout(std::span<const Int> record) {
  const Int rank = record.empty() ? -1 : record[0];
  require_intact(rank >= 0 && rank <= kMaxRank && std::ssize(record) == 2 * rank + 4,
                 "an array's shape info is corrupt");
  const Shape shape(record.begin() + 1, record.begin() + 1 + rank);
  if (element_count(shape) == 0) return {shape};
  if ((record[2 * rank + 1] & kEmptyBit) == 0) return {shape, {record.begin() + 1 + rank, record.end() - 3}};
  require_intact(rank == 0, "an array of shape {} is marked as empty", shape);
  return {{0}};
}

Ints layout_record(const TensorType& type) {
  const Int bits = layout_bits(type.dtype) | (element_count(type.shape) == 0 ? kEmptyBit : 0);
  return join(join(join({std::ssize(type.shape)}, type.shape), row_major_strides(type.shape)), {bits, 1, 'c'});
}

}  // namespace flatrun::graph
