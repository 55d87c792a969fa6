// Tensors in files.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "flatrun/tensor.h"

namespace flatrun {

using NamedTensors = std::map<std::string, Tensor, std::less<>>;

// Reads a NumPy .npy array, an ND4J .bin array or an ONNX .pb tensor, told apart by content.
Tensor load_tensor(const std::string& path);

// Reads a .npz archive.
NamedTensors load_tensors(const std::string& path);

// Writes a .npz archive, leaving an earlier file whole if that fails. NumPy has no bfloat16, so those are widened to
// float32; strings are saved as UTF-8 bytes.
void save_tensors(const std::string& path, const NamedTensors& tensors);

}  // namespace flatrun
