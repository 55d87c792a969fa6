#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "graph/encoded_tensor.h"
#include "graph/file.h"
#include "schema/onnx.upb.h"

namespace flatrun::graph {

// Reads the tensors of one ONNX model, from the model's file or from the data files beside it.
class OnnxTensorReader {
 public:
  OnnxTensorReader(SharedFile file, const std::string& path);

  StoredTensor read(const flatrun_onnx_Tensor* tensor);
  // Loading gives the dense tensor.
  StoredTensor read(const flatrun_onnx_SparseTensor* sparse);

 private:
  StoredTensor read_external(const flatrun_onnx_Tensor* tensor, const TensorType& type);
  const SharedFile& data_file(const std::string& location);

  SharedFile file_;
  std::filesystem::path path_;
  std::map<std::string, SharedFile> data_files_;
};

// A file that is one TensorProto, as in ONNX's test data. Nothing if it is not one.
std::optional<Tensor> decode_onnx_tensor(const SharedFile& file);

}  // namespace flatrun::graph
