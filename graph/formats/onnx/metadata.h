#pragma once

#include <map>
#include <string>

#include "schema/onnx.upb.h"

namespace flatrun::graph {

// The model's metadata_props, and what else describes it and its graph under keys that start with "onnx:".
std::map<std::string, std::string> read_metadata(const flatrun_onnx_Model* model);

}  // namespace flatrun::graph
