#include "kernels/strided_copy.h"

namespace flatrun::kernels {
namespace {

PlacedCopy filling_result(const Request& request, const PlacedCopy::Place& from, int input = 0) {
  return {request.result().shape, {row_major_strides(request.result().shape)}, from, input};
}

}  // namespace

std::vector<PlacedCopy> placed_copies(const ops::Reshape& reshape, const Request& request) {
  return {filling_result(request, {row_major_strides(reshape.shape)})};
}

std::vector<PlacedCopy> placed_copies(const ops::Transpose& transpose, const Request& request) {
  return {filling_result(request, {pick(row_major_strides(request.shape(0)), transpose.permutation)})};
}

std::vector<PlacedCopy> placed_copies(const ops::Broadcast& broadcast, const Request& request) {
  return {filling_result(request, {broadcast_strides(request.shape(0), broadcast.shape)})};
}

std::vector<PlacedCopy> placed_copies(const ops::Slice& slice, const Request& request) {
  PlacedCopy::Place from{row_major_strides(request.shape(0))};
  for (std::size_t axis = 0; axis < from.strides.size(); ++axis) {
    from.offset += slice.starts[axis] * from.strides[axis];
    from.strides[axis] *= slice.steps[axis];
  }
  return {filling_result(request, from)};
}

std::vector<PlacedCopy> placed_copies(const ops::Concat& concat, const Request& request) {
  PlacedCopy::Place to{row_major_strides(request.result().shape)};
  std::vector<PlacedCopy> copies;
  for (int input = 0; const TensorType& part : request.inputs) {
    copies.push_back({part.shape, to, {row_major_strides(part.shape)}, input++});
    to.offset += part.shape[concat.axis] * to.strides[concat.axis];
  }
  return copies;
}

std::vector<PlacedCopy> placed_copies(const ops::Pad& pad, const Request& request) {
  return {filling_result(request, {Ints(pad.before.size(), 0)}, 1),
          middle_of(pad, request.shape(0), request.result().shape)};
}

PlacedCopy middle_of(const ops::Pad& pad, const Shape& shape, const Shape& padded) {
  PlacedCopy::Place to{row_major_strides(padded)};
  for (std::size_t axis = 0; axis < padded.size(); ++axis) to.offset += pad.before[axis] * to.strides[axis];
  return {shape, to, {row_major_strides(shape)}};
}

}  // namespace flatrun::kernels
