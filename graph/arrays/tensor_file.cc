#include "graph/arrays/tensor_file.h"

#include "flatrun/tensor_io.h"
#include "graph/arrays/nd4j.h"
#include "graph/arrays/npy.h"
#include "graph/arrays/npz.h"
#include "graph/base/check.h"
#include "graph/formats/onnx/tensor_reader.h"

namespace flatrun {

std::optional<Tensor> graph::decode_tensor(const SharedFile& file) {
  const Bytes bytes = file->bytes();
  require_intact(!bytes.empty(), "the file is empty");
  if (is_npy(bytes)) return decode_npy(bytes);
  if (is_nd4j_array(bytes)) return decode_nd4j_array(bytes);
  if (!is_zip(bytes)) return decode_onnx_tensor(file);
  const NamedTensors arrays = decode_npz(bytes);
  require_intact(arrays.size() == 1, "expected one array, found an archive of {}", arrays.size());
  return arrays.begin()->second;
}

Tensor load_tensor(const std::string& path) try {
  const std::optional<Tensor> tensor = graph::decode_tensor(std::make_shared<const graph::FileContent>(path));
  if (!tensor) fail(ErrorKind::kInvalidFile, "not a NumPy array, an ND4J array or an ONNX tensor");
  return *tensor;
} catch (...) {
  rethrow_in_file(path);
}

NamedTensors load_tensors(const std::string& path) try {
  return graph::decode_npz(graph::FileContent(path).bytes());
} catch (...) {
  rethrow_in_file(path);
}

void save_tensors(const std::string& path, const NamedTensors& tensors) try {
  graph::AtomicFile file(path);
  graph::write_npz(tensors, file);
  file.commit();
} catch (...) {
  rethrow_in(path);
}

}  // namespace flatrun
