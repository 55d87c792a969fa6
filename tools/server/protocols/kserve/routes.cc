#include "tools/server/protocols/kserve/routes.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "flatrun/version.h"
#include "tools/server/protocols/kserve/infer_response.h"
#include "tools/server/protocols/kserve/tensor_codec.h"

namespace flatrun::server {
namespace {

constexpr std::string_view kUploadPrefix = "file:";

// Only a new process can use the GPU again, so the probes must ask for one.
void require_working_device() {
  const std::string error = fatal_device_error();
  if (!error.empty()) refuse(Cause::kBroken, "the server must be restarted: {}", error);
}

JsonObject parse_optional_object(const std::string& body) { return body.empty() ? JsonObject() : parse_object(body); }

struct Call {
  const ServerState& state;
  const HttpRequest& request;
  std::string model;
  std::string version{kModelVersion};

  SharedModel find_model() const {
    SharedModel found = state.registry.find(model);
    if (version != kModelVersion) refuse(Cause::kNotFound, "model '{}' has only version {}", model, kModelVersion);
    return found;
  }

  void require_ready() const {
    require_working_device();
    if (state.scheduler.is_draining()) refuse(Cause::kDraining, "the server is shutting down");
  }
};

HttpResponse reply(const Json& json) { return {.body = to_text(json)}; }

HttpResponse server_metadata(const Call&) {
  return reply({{"name", "flatrun"},
                {"version", FLATRUN_VERSION},
                {"extensions", Json::array({"binary_tensor_data", "model_repository"})}});
}

HttpResponse live(const Call&) {
  require_working_device();
  return reply({{"live", true}});
}

HttpResponse ready(const Call& call) {
  call.require_ready();
  return reply({{"ready", true}});
}

HttpResponse metrics(const Call& call) {
  return {.body = call.state.metrics.text(call.state.scheduler.load(), call.state.budget.used()),
          .content_type = "text/plain; version=0.0.4; charset=utf-8"};
}

// The protocol has no word for an unknown rank or datatype.
Json describe(const std::vector<TensorInfo>& tensors) {
  Json list = Json::array();
  for (const TensorInfo& tensor : tensors) {
    list.push_back({{"name", tensor.name},
                    {"datatype", tensor.dtype ? datatype_name(*tensor.dtype) : ""},
                    {"shape", tensor.shape.value_or(Shape{-1})}});
  }
  return list;
}

HttpResponse model_metadata(const Call& call) {
  const SharedModel served = call.find_model();
  return reply({{"name", served->name},
                {"versions", Json::array({kModelVersion})},
                {"platform", "flatrun"},
                {"inputs", describe(served->exposure.inputs())},
                {"outputs", describe(served->exposure.outputs())}});
}

HttpResponse model_ready(const Call& call) {
  call.require_ready();
  return reply({{"name", call.find_model()->name}, {"ready", true}});
}

HttpResponse infer(const Call& call) {
  return call.state.metrics.measure("http", call.model, [&] {
    Client client{.has_left = call.request.has_left};
    const SharedModel served = call.find_model();
    call.state.scheduler.check_room();
    InferRequest request = read_infer_request(call.request, served->exposure);
    client.timeout = request.timeout;
    const NamedTensors results =
        call.state.scheduler.infer({served, std::move(request.inputs), request.outputs}, client);
    return write_infer_response(served->name, request, results);
  });
}

HttpResponse index(const Call& call) {
  const bool only_ready = parse_optional_object(call.request.read_body()).flag("ready").value_or(false);
  Json list = Json::array();
  for (const auto& [name, is_loaded] : call.state.registry.list()) {
    if (only_ready && !is_loaded) continue;
    list.push_back({{"name", name},
                    {"version", kModelVersion},
                    {"state", is_loaded ? "READY" : "UNAVAILABLE"},
                    {"reason", is_loaded ? "" : "unloaded"}});
  }
  return reply(list);
}

std::vector<std::byte> from_base64(std::string_view text) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::vector<std::byte> bytes;
  std::size_t bits = 0;
  int count = 0;
  for (const char letter : text.substr(0, text.find_last_not_of('=') + 1)) {
    if (letter == '\n') continue;
    const std::size_t digit = kDigits.find(letter);
    expect(digit != std::string_view::npos, "the uploaded file is not in base64");
    bits = bits << 6 | digit;
    count += 6;
    if (count >= 8) bytes.push_back(static_cast<std::byte>(bits >> (count -= 8)));
  }
  return bytes;
}

// The path in an upload's key is only a label: nothing is read from it or written to it.
HttpResponse load(const Call& call) {
  call.state.token.check(call.request.header("Authorization"));
  const std::string body = call.request.read_body();
  const JsonObject parameters = parse_optional_object(body).object("parameters");
  std::optional<JsonView> upload;
  for (const auto& [key, value] : parameters.members()) {
    if (!key.starts_with(kUploadPrefix)) continue;
    expect(!upload && value.kind() == JsonView::Kind::kString, "a model must be uploaded as one file, in base64");
    upload = value;
  }
  if (upload) {
    call.request.share.add(2 * upload->text().size());  // the string, and its bytes
    call.state.registry.load_bytes(call.model, from_base64(upload->string()), Registry::Change::kAddOrReplace);
  } else {
    call.state.registry.load_file(call.model);
  }
  return reply({{"name", call.model}, {"load", true}});
}

HttpResponse unload(const Call& call) {
  call.state.token.check(call.request.header("Authorization"));
  call.state.registry.unload(call.model);
  return reply({{"name", call.model}, {"unload", true}});
}

struct Route {
  std::string_view method;
  std::string_view pattern;
  HttpResponse (*answer)(const Call&);
};

constexpr auto kRoutes = std::to_array<Route>({
    {"POST", "/v2/models/{model}/infer", infer},
    {"POST", "/v2/models/{model}/versions/{version}/infer", infer},
    {"GET", "/v2/models/{model}", model_metadata},
    {"GET", "/v2/models/{model}/versions/{version}", model_metadata},
    {"GET", "/v2/models/{model}/ready", model_ready},
    {"GET", "/v2/models/{model}/versions/{version}/ready", model_ready},
    {"GET", "/v2", server_metadata},
    {"GET", "/v2/health/live", live},
    {"GET", "/v2/health/ready", ready},
    {"GET", "/metrics", metrics},
    {"POST", "/v2/repository/index", index},
    {"POST", "/v2/repository/models/{model}/load", load},
    {"POST", "/v2/repository/models/{model}/unload", unload},
});

// Fills in the call's model and version.
bool matches(std::string_view pattern, std::string_view path, Call& call) {
  if (path.ends_with('/')) path.remove_suffix(1);
  const auto match_segment = [&](const auto& wanted_letters, const auto& found_letters) {
    const std::string_view wanted(wanted_letters.begin(), wanted_letters.end());
    const std::string_view found(found_letters.begin(), found_letters.end());
    if (wanted == "{model}") call.model = found;
    if (wanted == "{version}") call.version = found;
    return wanted.starts_with('{') || wanted == found;
  };
  return std::ranges::equal(std::views::split(pattern, '/'), std::views::split(path, '/'), match_segment);
}

}  // namespace

HttpResponse answer_http(const ServerState& state, const HttpRequest& request) {
  for (const Route& route : kRoutes) {
    Call call{state, request};
    if (!matches(route.pattern, request.path, call)) continue;
    if (request.method == route.method) return route.answer(call);
    HttpResponse response = error_response(405, fmt::format("this endpoint takes {}", route.method));
    response.headers["Allow"] = route.method;
    return response;
  }
  refuse(Cause::kNotFound, "there is no endpoint {}", request.path);
}

}  // namespace flatrun::server
