#include "tools/server/kserve.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "flatrun/version.h"
#include "tools/server/infer_messages.h"
#include "tools/server/tensor_codec.h"

namespace flatrun::server {
namespace {

constexpr std::string_view kUploadPrefix = "file:";

struct Call {
  const Service& service;
  const HttpRequest& request;
  std::string model;
  std::string version{kModelVersion};

  SharedModel find_model() const {
    SharedModel found = service.registry.find(model);
    if (version != kModelVersion) refuse(Cause::kNotFound, "model '{}' has only version {}", model, kModelVersion);
    return found;
  }

  void require_not_draining() const {
    if (service.scheduler.is_draining()) refuse(Cause::kDraining, "the server is shutting down");
  }

  Json read_optional_body() const {
    const std::string body = request.read_body();
    return body.empty() ? Json::object() : parse_object(body);
  }
};

HttpResponse reply(const Json& json) { return {.body = to_text(json)}; }

HttpResponse server_metadata(const Call&) {
  return reply({{"name", "flatrun"},
                {"version", FLATRUN_VERSION},
                {"extensions", Json::array({"binary_tensor_data", "model_repository"})}});
}

HttpResponse live(const Call&) { return reply({{"live", true}}); }

HttpResponse ready(const Call& call) {
  call.require_not_draining();
  return reply({{"ready", true}});
}

HttpResponse metrics(const Call& call) {
  return {.body = call.service.metrics.text(call.service.scheduler.load()),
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
                {"inputs", describe(served->model.inputs())},
                {"outputs", describe(served->model.outputs())}});
}

HttpResponse model_ready(const Call& call) {
  call.require_not_draining();
  return reply({{"name", call.find_model()->name}, {"ready", true}});
}

HttpResponse infer(const Call& call) {
  return call.service.metrics.measure("http", call.model, [&] {
    Client client{.has_left = call.request.has_left};
    const SharedModel served = call.find_model();
    call.service.scheduler.check_room();
    InferRequest request = read_infer_request(call.request);
    if (request.outputs.empty()) request.ask_for(served->model.outputs());
    client.timeout = request.timeout;
    const NamedTensors results =
        call.service.scheduler.infer({served, std::move(request.inputs), request.outputs}, client);
    return write_infer_response(served->name, request, results);
  });
}

HttpResponse index(const Call& call) {
  const bool only_ready = optional_flag(call.read_optional_body(), "ready").value_or(false);
  Json list = Json::array();
  for (const auto& [name, is_loaded] : call.service.registry.list()) {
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
  call.service.token.check(call.request.header("Authorization"));
  const Json body = call.read_optional_body();
  const Json& parameters = optional_object(body, "parameters");
  const std::string* upload = nullptr;
  for (const auto& [key, value] : parameters.items()) {
    if (!key.starts_with(kUploadPrefix)) continue;
    expect(upload == nullptr && value.is_string(), "a model must be uploaded as one file, in base64");
    upload = &value.get_ref<const std::string&>();
  }
  if (upload == nullptr) {
    call.service.registry.load_file(call.model);
  } else {
    call.service.registry.load_bytes(call.model, from_base64(*upload), Registry::Change::kAddOrReplace);
  }
  return reply({{"name", call.model}, {"load", true}});
}

HttpResponse unload(const Call& call) {
  call.service.token.check(call.request.header("Authorization"));
  call.service.registry.unload(call.model);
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

HttpResponse answer_http(const Service& service, const HttpRequest& request) {
  for (const Route& route : kRoutes) {
    Call call{service, request};
    if (!matches(route.pattern, request.path, call)) continue;
    if (request.method == route.method) return route.answer(call);
    HttpResponse response = error_response(405, fmt::format("this endpoint takes {}", route.method));
    response.headers["Allow"] = route.method;
    return response;
  }
  refuse(Cause::kNotFound, "there is no endpoint {}", request.path);
}

}  // namespace flatrun::server
