// The .npz format: a ZIP archive of .npy arrays.
#pragma once

#include "flatrun/tensor_io.h"
#include "graph/base/file.h"

namespace flatrun::graph {

bool is_zip(Bytes bytes);

NamedTensors decode_npz(Bytes bytes);

void write_npz(const NamedTensors& tensors, AtomicFile& file);

}  // namespace flatrun::graph
