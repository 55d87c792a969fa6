// The messages of SameDiff's gRPC service. Each is verified before it is read.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "flatrun/tensor.h"

namespace flatrun::graph {

// Which tensors an inference request gets back, as FlatGraph numbers them.
enum class OutputMode : std::int8_t { kUnread, kDeclared, kDeclaredAndUnread, kEveryTensor };

// The id of a tensor's node, and which of its outputs it is.
using TensorKey = std::pair<int, int>;

// The fields of a FlatGraph that only the gRPC service uses.
struct ServiceFacts {
  std::int64_t graph_id = 0;
  OutputMode output_mode = OutputMode::kUnread;
  bool declares_outputs = false;
  std::map<TensorKey, std::string> names;
};

struct KeyedTensor {
  std::optional<TensorKey> key;
  std::string name;  // may be empty in a request
  Tensor value;
};

struct InferenceRequest {
  std::int64_t graph_id = 0;
  std::vector<KeyedTensor> inputs;
  std::optional<OutputMode> output_mode;
};

// Nothing if this is not a FlatGraph.
std::optional<ServiceFacts> read_service_facts(std::span<const std::byte> content);
std::optional<ServiceFacts> read_service_facts(const std::string& path, bool map_file);

InferenceRequest read_inference_request(std::span<const std::byte> message);

// The id of the graph to forget.
std::int64_t read_drop_request(std::span<const std::byte> message);

std::string write_result(std::int64_t graph_id, const std::vector<KeyedTensor>& results);
std::string write_success();

}  // namespace flatrun::graph
