#include "tools/server/protocols/kserve/infer_response.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <memory>

#include "flatrun/error.h"
#include "tools/io/json/tensor.h"
#include "tools/server/protocols/kserve/tensor_codec.h"

namespace flatrun::server {
namespace {

struct Output {
  std::string name;
  Tensor tensor;
  bool is_binary = false;
};

struct Answer {
  // Written as text, since a tree with a node for each element would be slow, and would print floats with 17 digits.
  void write_json(const Sink& sink) const {
    std::string json = fmt::format(R"({{"model_name":{},"model_version":"{}",)", io::json_string(model), kModelVersion);
    const auto pass_on = [&] {
      sink(json);
      json.clear();
    };
    if (id) json += fmt::format(R"("id":{},)", io::json_string(*id));
    json += R"("outputs":[)";
    for (const char* separator = ""; const auto& [name, tensor, is_binary] : outputs) {
      json += fmt::format(R"({}{{"name":{},"datatype":"{}","shape":[{}],)", std::exchange(separator, ","),
                          io::json_string(name), datatype_name(tensor.dtype()), fmt::join(tensor.shape(), ","));
      if (is_binary) {
        json += fmt::format(R"("parameters":{{"binary_data_size":{}}})", binary_size(tensor));
      } else {
        json += R"("data":)";
        io::append_json_elements(tensor, io::Nesting::kFlat, json, pass_on);
      }
      json += '}';
    }
    json += "]}";
    pass_on();
  }

  void write_binary(const Sink& sink) const {
    for (const Output& output : outputs) {
      if (output.is_binary) write_binary_data(output.tensor, sink);
    }
  }

  std::string model;
  std::optional<std::string> id;
  std::vector<Output> outputs;
};

// A stream cannot take its status back.
void require_fits_json(const Tensor& result) try { io::require_fits_json(result); } catch (const Error& error) {
  refuse(Cause::kBadRequest, "{}; ask for binary_data", error.what());
}

}  // namespace

HttpResponse write_infer_response(const std::string& model, const InferRequest& request, const NamedTensors& results) {
  const auto answer = std::make_shared<Answer>(model, request.id);
  std::size_t held_bytes = 0;
  std::size_t binary_bytes = 0;
  for (const std::string& name : request.outputs) {
    const Output& output = answer->outputs.emplace_back(name, results.at(name), request.binary_outputs.contains(name));
    held_bytes += std::max(output.tensor.byte_size(), binary_size(output.tensor));
    if (output.is_binary) {
      binary_bytes += binary_size(output.tensor);
    } else {
      require_fits_json(output.tensor);
    }
  }
  const auto write = [answer](const Sink& sink) {
    answer->write_json(sink);
    answer->write_binary(sink);
  };
  HttpResponse response;
  const bool has_binary = !request.binary_outputs.empty();
  std::optional<std::size_t> length;
  if (held_bytes <= ByteBudget::kSmall) {
    write([&](std::string_view piece) { response.body += piece; });
    length = response.body.size();
  } else {
    if (has_binary) length = length_of(write);
    response.stream = {write, length, held_bytes};
  }
  if (has_binary) {
    response.content_type = "application/octet-stream";
    response.headers[kJsonSizeHeader] = std::to_string(length.value_or(0) - binary_bytes);
  }
  return response;
}

}  // namespace flatrun::server
