#include "tools/server/protocols/samediff/methods.h"

#include <fmt/format.h>

#include "graph/formats/graph_server_messages.h"
#include "tools/server/base/failure.h"

namespace flatrun::server {
namespace {

std::string upload(const ServerState& state, Registry::Change change, const GrpcRequest& call) {
  state.token.check(call.authorization);
  const std::optional<graph::ServiceFacts> facts = graph::read_service_facts(call.message);
  if (!facts) refuse(Cause::kBadRequest, "the message is not a FlatGraph");
  state.registry.load_bytes(state.registry.name_of_graph(facts->graph_id), call.message, change);
  return graph::write_success();
}

std::string forget(const ServerState& state, const GrpcRequest& call) {
  state.token.check(call.authorization);
  state.registry.unload(state.registry.name_of_graph(graph::read_drop_request(call.message)));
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

std::string infer(const ServerState& state, const GrpcRequest& call) {
  std::string model;
  return state.metrics.measure("grpc", model, [&] {
    const graph::InferenceRequest request = graph::read_inference_request(call.message);
    model = state.registry.name_of_graph(request.graph_id);
    const SharedModel served = state.registry.find(model);
    NamedTensors inputs;
    for (const graph::KeyedTensor& input : request.inputs) {
      const std::string& name = name_of(input, *served);
      expect(inputs.emplace(name, input.value).second, "variable '{}' is given twice", name);
    }
    const std::vector<std::string> outputs =
        served->results.choose(request.output_mode.value_or(served->facts.output_mode), inputs);
    if (outputs.empty()) refuse(Cause::kInternal, "the output mode gives model '{}' no results", model);

    const NamedTensors values = state.scheduler.infer({served, std::move(inputs), outputs}, call.client);
    std::vector<graph::KeyedTensor> results;
    for (const std::string& name : outputs) {
      results.push_back({.name = name, .value = values.at(name)});
      if (const auto key = served->keys.find(name); key != served->keys.end()) results.back().key = key->second;
    }
    return graph::write_result(request.graph_id, results);
  });
}

}  // namespace

GrpcServer::Methods samediff_methods(const ServerState& state) {
  GrpcServer::Methods methods;
  // SameDiff's releases disagree about the package.
  for (const char* package : {"nd4j.graph", "org.nd4j.graph", "sd.graph", "graph"}) {
    const std::string prefix = fmt::format("/{}.GraphInferenceServer/", package);
    methods[prefix + "RegisterGraph"] = std::bind_front(upload, state, Registry::Change::kAdd);
    methods[prefix + "ReplaceGraph"] = std::bind_front(upload, state, Registry::Change::kReplace);
    methods[prefix + "ForgetGraph"] = std::bind_front(forget, state);
    methods[prefix + "InferenceRequest"] = std::bind_front(infer, state);
  }
  return methods;
}

}  // namespace flatrun::server
