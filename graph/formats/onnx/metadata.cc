#include "graph/formats/onnx/metadata.h"

#include <cstdint>

#include "graph/formats/onnx/protobuf.h"

namespace flatrun::graph {

std::map<std::string, std::string> read_metadata(const flatrun_onnx_Model* model) {
  const flatrun_onnx_Graph* graph = flatrun_onnx_Model_graph(model);
  const std::int64_t version = flatrun_onnx_Model_model_version(model);
  std::map<std::string, std::string> metadata{
      {"onnx:producer_name", to_text(flatrun_onnx_Model_producer_name(model))},
      {"onnx:producer_version", to_text(flatrun_onnx_Model_producer_version(model))},
      {"onnx:domain", to_text(flatrun_onnx_Model_domain(model))},
      {"onnx:model_version", flatrun_onnx_Model_has_model_version(model) ? std::to_string(version) : ""},
      {"onnx:doc_string", to_text(flatrun_onnx_Model_doc_string(model))},
      {"onnx:graph_name", to_text(flatrun_onnx_Graph_name(graph))},
      {"onnx:graph_doc_string", to_text(flatrun_onnx_Graph_doc_string(graph))},
  };
  std::erase_if(metadata, [](const auto& field) { return field.second.empty(); });
  const auto add = [&](const std::string& prefix, std::span<const flatrun_onnx_Entry* const> entries) {
    for (const flatrun_onnx_Entry* entry : entries) {
      metadata[prefix + to_text(flatrun_onnx_Entry_key(entry))] = to_text(flatrun_onnx_Entry_value(entry));
    }
  };
  add("onnx:graph:", repeated(flatrun_onnx_Graph_metadata, graph));
  add("", repeated(flatrun_onnx_Model_metadata, model));
  return metadata;
}

}  // namespace flatrun::graph
