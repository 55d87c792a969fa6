#include "tools/server/graph_service.h"

#include <fmt/format.h>

#include "graph/formats/graph_server_messages.h"
#include "tools/server/failure.h"

namespace flatrun::server {
namespace {

std::string upload(const Service& service, Registry::Change change, const GrpcRequest& call) {
  service.token.check(call.authorization);
  const std::optional<graph::ServiceFacts> facts = graph::read_service_facts(call.message);
  if (!facts) refuse(Cause::kBadRequest, "the message is not a FlatGraph");
  service.registry.load_bytes(service.registry.name_of_graph(facts->graph_id), call.message, change);
  return graph::write_success();
}

std::string forget(const Service& service, const GrpcRequest& call) {
  service.token.check(call.authorization);
  service.registry.unload(service.registry.name_of_graph(graph::read_drop_request(call.message)));
  return graph::write_success();
}

const std::string& name_of(const graph::KeyedTensor& input, const ServedModel& served) {
  if (!input.name.empty()) {
    served.exposure.require_input(input.name);
    return input.name;
  }
  if (!input.key) refuse(Cause::kBadRequest, "a variable has neither a name nor an id");
  const auto found = served.facts.names.find(*input.key);
  expect(found != served.facts.names.end() && served.exposure.accepts(found->second), "no input has id ({}, {})",
         input.key->first, input.key->second);
  return found->second;
}

std::string infer(const Service& service, const GrpcRequest& call) {
  std::string model;
  return service.metrics.measure("grpc", model, [&] {
    const graph::InferenceRequest request = graph::read_inference_request(call.message);
    model = service.registry.name_of_graph(request.graph_id);
    const SharedModel served = service.registry.find(model);
    NamedTensors inputs;
    for (const graph::KeyedTensor& input : request.inputs) {
      const std::string& name = name_of(input, *served);
      expect(inputs.emplace(name, input.value).second, "variable '{}' is given twice", name);
    }
    const std::vector<std::string> outputs =
        served->results.choose(request.output_mode.value_or(served->facts.output_mode), inputs);
    if (outputs.empty()) refuse(Cause::kInternal, "the output mode gives model '{}' no results", model);

    const NamedTensors values = service.scheduler.infer({served, std::move(inputs), outputs}, call.client);
    std::vector<graph::KeyedTensor> results;
    for (const std::string& name : outputs) {
      results.push_back({.name = name, .value = values.at(name)});
      if (const auto key = served->keys.find(name); key != served->keys.end()) results.back().key = key->second;
    }
    return graph::write_result(request.graph_id, results);
  });
}

}  // namespace

GrpcServer::Methods graph_service_methods(const Service& service) {
  GrpcServer::Methods methods;
  // SameDiff's releases disagree about the package.
  for (const char* package : {"nd4j.graph", "org.nd4j.graph", "sd.graph", "graph"}) {
    const std::string prefix = fmt::format("/{}.GraphInferenceServer/", package);
    methods[prefix + "RegisterGraph"] = std::bind_front(upload, service, Registry::Change::kAdd);
    methods[prefix + "ReplaceGraph"] = std::bind_front(upload, service, Registry::Change::kReplace);
    methods[prefix + "ForgetGraph"] = std::bind_front(forget, service);
    methods[prefix + "InferenceRequest"] = std::bind_front(infer, service);
  }
  return methods;
}

}  // namespace flatrun::server
