// Ops that cut strings into a sparse tensor of tokens, and make such a tensor dense.
#include "ops/expr/strings.h"

#include "ops/samediff/call.h"

namespace flatrun::ops::samediff {
namespace {

// The results: for each token, its string's coordinates and its place in that string, all in one vector; the tokens.
Values string_split(const Call& op) {
  const Value x = op.input(0);
  const Strings delimiters = read_strings(op.input(1));
  require(!delimiters.empty(), "the delimiter is missing");
  const Ints strides = row_major_strides(x.shape());
  Ints coordinates;
  Strings tokens;
  for (Int position = 0; const std::string& whole : read_strings(x)) {
    for (Int place = 0; const std::string& token : split_text(whole, delimiters[0])) {
      for (Int axis = 0; axis < x.rank(); ++axis) coordinates.push_back(position / strides[axis] % x.extent(axis));
      coordinates.push_back(place++);
      tokens.push_back(token);
    }
    ++position;
  }
  return {int64s(op.program(), coordinates), string_constant(op.program(), {std::ssize(tokens)}, tokens)};
}

// Inputs: the coordinates, the shape, the values, and perhaps what fills the other places.
Value sparse_to_dense(const Call& op) {
  const Shape shape = op.input(1).read_ints();
  const Value values = flatten(op.input(2));
  Value fill = values.dtype() == DType::kString ? string_constant(op.program(), {}, {""}) : scalar_like(values, 0);
  if (op.has_input(3)) fill = cast(reshape(op.input(3), {}), values.dtype());
  return scatter_nd(broadcast_to(fill, shape), reshape(op.input(0), {values.size(), std::ssize(shape)}), values);
}

}  // namespace

void add_strings(Ops& ops) {
  ops.add("compat_string_split", string_split);
  ops.add("split_string", string_split);  // libnd4j's takes the same inputs, and has no results
  ops.add("compat_sparse_to_dense", sparse_to_dense);
}

}  // namespace flatrun::ops::samediff
