#pragma once

#include <optional>
#include <utility>

#include "graph/formats/onnx/codes.h"
#include "graph/formats/onnx/external_data.h"
#include "graph/tensor/encoded_tensor.h"
#include "schema/onnx.upb.h"

namespace flatrun::graph {

// A tensor of a narrow type, as the file has it.
struct PackedTensor {
  const NarrowType* type;
  Shape shape;
  StoredTensor bytes;  // a vector of uint8
};

// Reads the tensors of one ONNX model, from the model's file or from the data files beside it.
class OnnxTensorReader {
 public:
  OnnxTensorReader(SharedFile file, ExternalData& external) : file_(std::move(file)), external_(external) {}

  StoredTensor read(const flatrun_onnx_Tensor* tensor);
  // Loading gives the dense tensor.
  StoredTensor read(const flatrun_onnx_SparseTensor* sparse);
  // Nothing unless its type is narrow.
  std::optional<PackedTensor> read_packed(const flatrun_onnx_Tensor* tensor);

 private:
  StoredTensor read_as(const flatrun_onnx_Tensor* tensor, const TensorType& type);
  StoredTensor read_external(const flatrun_onnx_Tensor* tensor, const TensorType& type);

  SharedFile file_;
  ExternalData& external_;
};

// A file that is one TensorProto, as in ONNX's test data. Nothing if it is not one.
std::optional<Tensor> decode_onnx_tensor(const SharedFile& file);

}  // namespace flatrun::graph
