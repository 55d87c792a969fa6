// FlatArray, the table that holds a tensor.
#pragma once

#include <optional>

#include "graph/tensor/encoded_tensor.h"
#include "schema/flatgraph_generated.h"

namespace flatrun::graph {

// `declared` is the dtype of the array's variable. `behind` holds the elements if they lie behind the FlatBuffer.
StoredTensor read_array(const SharedFile& file, const schema::FlatArray& array,
                        std::optional<DType> declared = std::nullopt, Bytes behind = {});

// Numbers are little-endian, and aligned for mapping.
flatbuffers::Offset<schema::FlatArray> write_array(flatbuffers::FlatBufferBuilder& builder, const Tensor& tensor);

// An array whose elements the caller puts behind the FlatBuffer.
flatbuffers::Offset<schema::FlatArray> write_array_header(flatbuffers::FlatBufferBuilder& builder,
                                                          const TensorType& type);

}  // namespace flatrun::graph
