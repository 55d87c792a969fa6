#include "tools/server/protocols/kserve/infer_request.h"

#include <algorithm>
#include <charconv>

#include "graph/tensor/shape.h"
#include "tools/io/json/tensor.h"
#include "tools/server/protocols/kserve/tensor_codec.h"

namespace flatrun::server {
namespace {

using Share = ByteBudget::Share;

std::optional<std::size_t> json_size(const std::string& header, std::size_t body_size) {
  if (header.empty()) return std::nullopt;
  std::size_t size = 0;
  const auto [end, error] = std::from_chars(header.data(), header.data() + header.size(), size);
  expect(error == std::errc() && *end == '\0' && size <= body_size,
         "{} must be from 0 to the body's {} bytes, found {}", kJsonSizeHeader, body_size, header);
  return size;
}

// Ignoring one of these would answer another question than the one asked.
JsonObject tensor_parameters(const JsonObject& tensor) {
  JsonObject parameters = tensor.object("parameters");
  for (const char* key : {"shared_memory_region", "classification"}) {
    expect(!parameters.find(key), "the parameter '{}' is not supported", key);
  }
  return parameters;
}

std::size_t memory_for(const TensorType& type, std::string_view encoded) {
  return byte_size(type) + (type.dtype == DType::kString ? encoded.size() : 0);
}

Tensor read_binary(const TensorType& type, std::string_view bytes, Share& share) {
  require_binary_size(type, bytes);
  share.add(memory_for(type, bytes));
  return read_binary_data(type, bytes);
}

// Takes its bytes, if any, from the front of `binary`.
Tensor read_input(const JsonObject& input, const std::string& name, std::string_view& binary, Share& share) try {
  const TensorType type = read_type(input);
  const std::optional<JsonView> data = input.find("data");
  const std::optional<std::uint64_t> size = tensor_parameters(input).count("binary_data_size");
  if (data && !size) {
    io::require_json_shape(*data, type.shape);
    share.add(memory_for(type, data->text()));
    return io::read_json_elements(*data, type, datatype_name(type.dtype));
  }
  if (data || !size) refuse(Cause::kBadRequest, "it needs either 'data' or the parameter 'binary_data_size'");
  expect(*size <= binary.size(), "'binary_data_size' is {}, and {} bytes are left in the body", *size, binary.size());
  return read_binary(type, std::exchange(binary, binary.substr(*size)).substr(0, *size), share);
} catch (const std::exception&) {
  const Failure failure = current_failure();
  refuse(failure.cause(), "input '{}': {}", name, failure.what());
}

void ask_for_all(const ExposedTensors& exposure, bool in_binary, InferRequest& request) {
  expect(!exposure.outputs().empty(),
         "the model has no output that depends on an input; start the server with --expose NAME");
  for (const TensorInfo& output : exposure.outputs()) request.outputs.push_back(output.name);
  if (in_binary) request.binary_outputs.insert(request.outputs.begin(), request.outputs.end());
}

void read_outputs(const JsonView& outputs, const ExposedTensors& exposure, bool is_binary_by_default,
                  InferRequest& request) {
  std::set<std::string> seen;
  outputs.for_each(1, [&](const JsonView& element) {
    const JsonObject output(element);
    const std::string& name = request.outputs.emplace_back(output.required_string("name"));
    exposure.require_output(name);
    expect(seen.insert(name).second, "output '{}' is asked for twice", name);
    if (tensor_parameters(output).flag("binary_data").value_or(is_binary_by_default)) {
      request.binary_outputs.insert(name);
    }
  });
  if (seen.empty()) ask_for_all(exposure, is_binary_by_default, request);
}

InferRequest read_described(const JsonObject& json, std::string_view binary, const ExposedTensors& exposure,
                            Share& share) {
  InferRequest request;
  if (json.find("id")) request.id = json.required_string("id");
  const JsonObject parameters = json.object("parameters");
  if (const std::uint64_t timeout = parameters.count("timeout").value_or(0); timeout > 0) {
    request.timeout = std::chrono::duration<double, std::micro>(timeout);
  }
  read_outputs(json.array("outputs"), exposure, parameters.flag("binary_data_output").value_or(false), request);
  expect(json.find("inputs").has_value(), "'inputs' is missing");
  json.array("inputs").for_each(1, [&](const JsonView& element) {
    const JsonObject input(element);
    const std::string name = input.required_string("name");
    exposure.require_input(name);
    expect(!request.inputs.contains(name), "input '{}' is given twice", name);
    request.inputs[name] = read_input(input, name, binary, share);
  });
  expect(binary.empty(), "{} bytes of binary data belong to no input", binary.size());
  return request;
}

// The size of the body decides one axis. If there is another, the first is a batch of one.
Shape raw_shape(Shape shape, DType dtype, std::size_t size) {
  const auto open_axes = [&] { return std::ranges::count(shape, -1); };
  if (open_axes() > (dtype == DType::kString ? 0 : 1) && shape[0] == -1) shape[0] = 1;
  if (dtype == DType::kString) {
    expect(open_axes() == 0 && element_count(shape) == 1, "a raw request of BYTES needs an input of one element");
    return shape;
  }
  expect(open_axes() <= 1, "a raw request can fill in only one unknown dimension, and the input's shape is {}",
         to_string(shape));
  if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
    *open = 1;
    *open = static_cast<Int>(size / std::max<std::size_t>(byte_size({dtype, shape}), 1));
  }
  return shape;
}

// The body is the elements of the only input, and nothing else.
InferRequest read_raw(std::string_view bytes, const ExposedTensors& exposure, Share& share) {
  expect(exposure.inputs().size() == 1, "a raw request needs a model with one input, and this has {}",
         exposure.inputs().size());
  const TensorInfo& input = exposure.inputs()[0];
  if (!input.dtype || !input.shape) {
    refuse(Cause::kBadRequest, "a raw request needs an input whose datatype and shape the model declares");
  }
  InferRequest request;
  ask_for_all(exposure, /*in_binary=*/true, request);
  const TensorType type{*input.dtype, raw_shape(*input.shape, *input.dtype, bytes.size())};
  if (type.dtype == DType::kString) {
    share.add(memory_for(type, bytes));
    (request.inputs[input.name] = Tensor(type.dtype, type.shape)).values<std::string>()[0] = bytes;
  } else {
    request.inputs[input.name] = read_binary(type, bytes, share);
  }
  return request;
}

}  // namespace

InferRequest read_infer_request(const HttpRequest& http, const ExposedTensors& exposure) {
  const std::string body = http.read_body();
  const std::string_view whole = body;
  const std::optional<std::size_t> declared = json_size(http.header(kJsonSizeHeader), whole.size());
  const std::size_t split = declared.value_or(whole.size());
  InferRequest request =
      declared == 0U ? read_raw(whole, exposure, http.share)
                     : read_described(parse_object(whole.substr(0, split)), whole.substr(split), exposure, http.share);
  http.share.remove(whole.size());
  return request;
}

}  // namespace flatrun::server
