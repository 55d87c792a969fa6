#include "tools/server/infer_messages.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <charconv>

#include "flatrun/error.h"
#include "graph/json/tensor.h"
#include "tools/server/tensor_codec.h"

namespace flatrun::server {
namespace {

constexpr const char* kJsonSizeHeader = "Inference-Header-Content-Length";

// Binary tensors take the rest of the body.
std::size_t json_size(const std::string& header, std::size_t body_size) {
  if (header.empty()) return body_size;
  std::size_t size = 0;
  const auto [end, error] = std::from_chars(header.data(), header.data() + header.size(), size);
  expect(error == std::errc() && *end == '\0' && size <= body_size,
         "{} must be from 0 to the body's {} bytes, found {}", kJsonSizeHeader, body_size, header);
  return size;
}

// Ignoring one of these would answer another question than the one asked.
const Json& tensor_parameters(const Json& tensor) {
  const Json& parameters = optional_object(tensor, "parameters");
  for (const char* key : {"shared_memory_region", "classification"}) {
    expect(find_member(parameters, key) == nullptr, "the parameter '{}' is not supported", key);
  }
  return parameters;
}

// Takes its bytes, if any, from the front of `binary`.
Tensor read_input(const Json& input, const std::string& name, std::string_view& binary) try {
  const TensorType type = read_type(input);
  const Json* data = find_member(input, "data");
  const std::optional<std::uint64_t> size = optional_count(tensor_parameters(input), "binary_data_size");
  expect((data != nullptr) != size.has_value(), "it needs either 'data' or the parameter 'binary_data_size'");
  if (!size) return graph::read_json_elements(*data, type, datatype_name(type.dtype));
  expect(*size <= binary.size(), "'binary_data_size' is {}, and {} bytes are left in the body", *size, binary.size());
  return read_binary_data(type, std::exchange(binary, binary.substr(*size)).substr(0, *size));
} catch (const std::exception&) {
  const Failure failure = current_failure();
  refuse(failure.cause(), "input '{}': {}", name, failure.what());
}

void read_outputs(const Json& outputs, InferRequest& request) {
  std::set<std::string_view> seen;
  for (const Json& output : outputs) {
    const std::string& name = required_string(output, "name");
    expect(seen.insert(name).second, "output '{}' is asked for twice", name);
    request.outputs.push_back(name);
    if (optional_flag(tensor_parameters(output), "binary_data").value_or(request.is_binary_by_default)) {
      request.binary_outputs.insert(name);
    }
  }
}

void append_data(const Tensor& result, std::string& body) try {
  graph::append_json_elements(result, graph::Nesting::kFlat, body);
} catch (const Error& error) {
  if (error.kind() != ErrorKind::kInvalidArgument) throw;
  refuse(Cause::kBadRequest, "{}; ask for binary_data", error.what());
}

}  // namespace

void InferRequest::ask_for(const std::vector<TensorInfo>& tensors) {
  for (const TensorInfo& tensor : tensors) outputs.push_back(tensor.name);
  if (is_binary_by_default) binary_outputs.insert(outputs.begin(), outputs.end());
}

InferRequest read_infer_request(const HttpRequest& http) {
  const std::string body = http.read_body();
  const std::size_t split = json_size(http.header(kJsonSizeHeader), body.size());
  const Json json = parse_object(std::string_view(body).substr(0, split));
  std::string_view binary = std::string_view(body).substr(split);

  InferRequest request;
  if (find_member(json, "id") != nullptr) request.id = required_string(json, "id");
  const Json& parameters = optional_object(json, "parameters");
  request.is_binary_by_default = optional_flag(parameters, "binary_data_output").value_or(false);
  if (const std::uint64_t timeout = optional_count(parameters, "timeout").value_or(0); timeout > 0) {
    request.timeout = std::chrono::duration<double, std::micro>(timeout);
  }
  expect(find_member(json, "inputs") != nullptr, "'inputs' is missing");
  for (const Json& input : optional_array(json, "inputs")) {
    const std::string& name = required_string(input, "name");
    expect(request.inputs.emplace(name, read_input(input, name, binary)).second, "input '{}' is given twice", name);
  }
  expect(binary.empty(), "{} bytes of binary data belong to no input", binary.size());
  read_outputs(optional_array(json, "outputs"), request);
  return request;
}

// Written as text, since a tree with a node for each element would be slow, and would print floats with 17 digits.
HttpResponse write_infer_response(const std::string& model, const InferRequest& request, const NamedTensors& results) {
  std::string body = fmt::format(R"({{"model_name":{},"model_version":"{}",)", to_text(model), kModelVersion);
  if (request.id) body += fmt::format(R"("id":{},)", to_text(*request.id));
  body += R"("outputs":[)";
  std::string binary;
  for (const std::string& name : request.outputs) {
    const Tensor& result = results.at(name);
    if (body.back() != '[') body += ',';
    body += fmt::format(R"({{"name":{},"datatype":"{}","shape":[{}],)", to_text(name), datatype_name(result.dtype()),
                        fmt::join(result.shape(), ","));
    if (request.binary_outputs.contains(name)) {
      const std::size_t start = binary.size();
      append_binary_data(result, binary);
      body += fmt::format(R"("parameters":{{"binary_data_size":{}}})", binary.size() - start);
    } else {
      body += R"("data":)";
      append_data(result, body);
    }
    body += '}';
  }
  body += "]}";
  if (request.binary_outputs.empty()) return {.body = std::move(body)};
  return {.body = body + binary,
          .content_type = "application/octet-stream",
          .headers = {{kJsonSizeHeader, std::to_string(body.size())}}};
}

}  // namespace flatrun::server
