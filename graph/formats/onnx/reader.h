#pragma once

#include "graph/base/file.h"
#include "graph/formats/onnx/external_data.h"
#include "graph/graph.h"

namespace flatrun::graph {

// Protobuf has no signature, but every exporter starts with the field for the IR version.
inline bool starts_like_onnx(Bytes bytes) { return as_text(bytes).starts_with('\x08'); }

// The graph keeps the files' content for its values.
Graph read_onnx(const SharedFile& file, ExternalData& external);

}  // namespace flatrun::graph
