#include "graph/formats/onnx/inliner.h"

#include <algorithm>

#include "graph/base/check.h"
#include "graph/formats/onnx/codes.h"
#include "graph/formats/onnx/narrow_types.h"
#include "graph/formats/onnx/protobuf.h"

namespace flatrun::graph {
namespace {

constexpr int kDeepestNesting = 64;
constexpr std::size_t kLeastBudget = std::size_t{256} << 20;

std::size_t size_in_memory(const Attribute& attribute) {
  std::size_t size = sizeof attribute + sizeof(Int) * (attribute.ints.size() + attribute.floats.size());
  for (const std::string& string : attribute.strings) size += sizeof(std::string) + string.size();
  for (const StoredTensor& tensor : attribute.tensors) size += sizeof tensor + byte_size(tensor.type);
  return size;
}

void forward_results(const TensorIds& results, const Node& node, const Region& region) {
  require_intact(node.outputs.size() <= results.size(),
                 "its subgraph or function has {} results, but the node lists {} outputs", results.size(),
                 node.outputs.size());
  for (std::size_t i = 0; i < node.outputs.size(); ++i) {
    if (node.outputs[i] != kNone) region.forward(results[i], node.outputs[i]);
  }
}

// Nothing unless the node is a Constant of a narrow type.
std::optional<PackedTensor> packed_value(const Node& node, const std::vector<Argument>& arguments,
                                         OnnxTensorReader& tensors) {
  if (node.op != "onnx.Constant" || node.outputs.size() != 1 || node.outputs[0] == kNone) return std::nullopt;
  if (arguments.size() != 1 || arguments[0].name != "value") return std::nullopt;
  const flatrun_onnx_Tensor* value = flatrun_onnx_Attribute_one_tensor(arguments[0].source);
  return value == nullptr ? std::nullopt : tensors.read_packed(value);
}

}  // namespace

Inliner::Inliner(const flatrun_onnx_Model* model, std::size_t file_size, upb_Arena* arena, OnnxTensorReader& tensors,
                 Graph& graph)
    : arena_(arena),
      tensors_(tensors),
      graph_(graph),
      opsets_(read_opsets(repeated(flatrun_onnx_Model_operator_sets, model))),
      own_tensors_(graph.variables().size()),
      budget_(kLeastBudget + 4 * file_size) {
  // Tools add ops of these domains and forget the import. ONNX Runtime then takes the newest version too.
  opsets_.insert({{"com.microsoft", 1}, {"ai.onnx.ml", 5}});
  for (const upb_StringView bytes : repeated(flatrun_onnx_Model_functions, model)) {
    const flatrun_onnx_Function* source = parse(flatrun_onnx_Function_parse_ex, bytes, arena);
    require_intact(source != nullptr, "a truncated or corrupt ONNX model: a function cannot be parsed");
    const std::string op =
        domain_name(flatrun_onnx_Function_domain(source)) + "." + to_text(flatrun_onnx_Function_name(source));
    const Function function{source, bytes.size, read_opsets(repeated(flatrun_onnx_Function_operator_sets, source))};
    require_intact(
        functions_.emplace(FunctionName(op, to_text(flatrun_onnx_Function_overload(source))), function).second,
        "two functions are named '{}'", op);
  }
}

TensorId Inliner::tensor(const std::string& name, const Scope& scope) const {
  for (const Scope* around = &scope; around != nullptr; around = around->outer) {
    if (const auto found = around->tensors.find(name); found != around->tensors.end()) return found->second;
  }
  const TensorId own = scope.call == nullptr ? graph_.find(name) : kNone;
  require_intact(own != kNone && std::cmp_less(own, own_tensors_), "nothing defines the tensor '{}'", name);
  return own;
}

TensorIds Inliner::optional_tensors(std::span<const upb_StringView> names, const Scope& scope) const {
  TensorIds ids;
  for (const upb_StringView name : names) ids.push_back(name.size == 0 ? kNone : tensor(to_text(name), scope));
  return ids;
}

int Inliner::opset_of(const std::string& domain, const Scope& scope) const {
  const bool is_functions_own = scope.call != nullptr && scope.call->function->opsets.contains(domain);
  const Opsets& opsets = is_functions_own ? scope.call->function->opsets : opsets_;
  require_intact(opsets.contains(domain), "the model does not import the operator set '{}'", domain);
  const int opset = opsets.at(domain);
  require_supported(domain != "onnx" || opset <= kNewestOpset,
                    "ONNX opset {} is not supported; flatrun reads opsets up to {}", opset, kNewestOpset);
  return opset;
}

void Inliner::add_node(const flatrun_onnx_Node* source, const Scope& scope, const Region& region) {
  const std::string domain = domain_name(flatrun_onnx_Node_domain(source));
  Node node{.name = to_text(flatrun_onnx_Node_name(source)),
            .op = domain + "." + to_text(flatrun_onnx_Node_op(source)),
            .outputs = optional_tensors(repeated(flatrun_onnx_Node_outputs, source), scope)};
  if (!node.name.empty()) {
    node.name = scope.qualified(node.name);
  } else if (!node.outputs.empty() && node.outputs[0] != kNone) {
    node.name = graph_.variable(node.outputs[0]).name;
  }
  spend(sizeof node + node.name.size());
  try {
    node.inputs = optional_tensors(repeated(flatrun_onnx_Node_inputs, source), scope);
    const std::vector<Argument> arguments = scope.arguments_of(source);
    const auto called = functions_.find({node.op, to_text(flatrun_onnx_Node_overload(source))});
    if (called != functions_.end()) {
      return forward_results(add_call(called->second, node, arguments, scope, region), node, region);
    }
    node.dialect = Dialect::kOnnx;
    node.opset = opset_of(domain, scope);
    if (const std::optional<PackedTensor> packed = packed_value(node, arguments, tensors_)) {
      return add_unpacking(region, *packed, graph_.variable(node.outputs[0]).name, node.outputs[0]);
    }
    const Subgraphs subgraphs = read_attributes(arguments, node);
    if (is_control_flow(node)) {
      return forward_results(add_control_flow(region.for_node(node), node, subgraphs), node, region);
    }
  } catch (...) {
    rethrow_in(node.label());
  }
  region.add(std::move(node));
}

Subgraphs Inliner::read_attributes(const std::vector<Argument>& arguments, Node& node) {
  Subgraphs subgraphs;
  bool loses_subgraph = false;
  for (const Argument& argument : arguments) {
    const bool is_subgraph = flatrun_onnx_Attribute_has_subgraph(argument.source);
    if (is_subgraph && is_control_flow(node)) {
      subgraphs[argument.name] = read_subgraph(argument);
      continue;
    }
    loses_subgraph |= is_subgraph || !repeated(flatrun_onnx_Attribute_subgraphs, argument.source).empty();
    const bool is_value = argument.name == "sparse_value" && node.op == "onnx.Constant";
    node.attributes.push_back(read_attribute(is_value ? "value" : argument.name, argument.source, tensors_));
    spend(size_in_memory(node.attributes.back()));
  }
  // No op has such a name, not even a custom one, so the node is reported as unsupported and is never saved.
  if (loses_subgraph) node.op += " with a subgraph";
  return subgraphs;
}

Subgraph Inliner::read_subgraph(const Argument& argument) {
  const upb_StringView bytes = flatrun_onnx_Attribute_subgraph(argument.source);
  spend(bytes.size);
  const flatrun_onnx_Graph* source = parse(flatrun_onnx_Graph_parse_ex, bytes, arena_);
  require_intact(source != nullptr, "the subgraph '{}' is corrupt", argument.name);
  Subgraph subgraph;
  for (const flatrun_onnx_Value* input : repeated(flatrun_onnx_Graph_inputs, source)) {
    subgraph.inputs.push_back(read_declaration(input).variable);
  }
  for (const flatrun_onnx_Value* output : repeated(flatrun_onnx_Graph_outputs, source)) {
    subgraph.outputs.push_back(read_declaration(output).variable);
  }
  subgraph.add = [this, source, argument](const Region& region, const TensorIds& values) {
    Scope scope{argument.scope, argument.scope->call};
    for (auto& [variable, packed] : read_initializers(source, tensors_)) {
      const std::string name = std::exchange(variable.name, scope.qualified(variable.name));
      spend(variable.name.size());
      const TensorId id = region.add(std::move(variable));
      scope.define(name, id);
      if (packed) add_unpacking(region, *packed, graph_.variable(id).name, id);
    }
    Names inputs;
    for (const flatrun_onnx_Value* input : repeated(flatrun_onnx_Graph_inputs, source)) {
      // Older exporters list the initializers among the inputs.
      const std::string name = to_text(flatrun_onnx_Value_name(input));
      if (!scope.tensors.contains(name)) inputs.push_back(name);
    }
    require_intact(inputs.size() == values.size(), "the subgraph '{}' has {} inputs, and is given {}", argument.name,
                   inputs.size(), values.size());
    for (std::size_t i = 0; i < inputs.size(); ++i) scope.define(inputs[i], values[i]);
    add_nested(repeated(flatrun_onnx_Graph_nodes, source), scope, region);
    TensorIds results;
    for (const flatrun_onnx_Value* output : repeated(flatrun_onnx_Graph_outputs, source)) {
      results.push_back(tensor(to_text(flatrun_onnx_Value_name(output)), scope));
    }
    return results;
  };
  return subgraph;
}

TensorIds Inliner::add_call(const Function& function, const Node& node, const std::vector<Argument>& arguments,
                            const Scope& caller, const Region& region) {
  for (const FunctionCall* open = caller.call; open != nullptr; open = open->caller) {
    require_intact(open->function != &function, "the function calls itself");
  }
  ++open_calls_;
  spend(function.size);
  FunctionCall call{&function, caller.call, node.name + "/"};
  Scope scope{.call = &call};
  for (const Argument& argument : arguments) call.arguments.emplace(argument.name, argument);
  for (const flatrun_onnx_Attribute* fallback : repeated(flatrun_onnx_Function_defaults, function.source)) {
    const std::string name = to_text(flatrun_onnx_Attribute_name(fallback));
    call.arguments.emplace(name, Argument{name, fallback, &scope});
  }
  const auto inputs = repeated(flatrun_onnx_Function_inputs, function.source);
  require_intact(node.inputs.size() <= inputs.size(), "the function has {} inputs, and is given {}", inputs.size(),
                 node.inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    scope.define(to_text(inputs[i]), i < node.inputs.size() ? node.inputs[i] : kNone);
  }
  add_nested(repeated(flatrun_onnx_Function_nodes, function.source), scope, region);
  --open_calls_;
  return optional_tensors(repeated(flatrun_onnx_Function_outputs, function.source), scope);
}

void Inliner::add_nested(std::span<const flatrun_onnx_Node* const> nodes, Scope& scope, const Region& region) {
  require_supported(++depth_ <= kDeepestNesting, "subgraphs and functions are nested over {} deep", kDeepestNesting);
  for (const flatrun_onnx_Node* node : nodes) {
    for (const upb_StringView output : repeated(flatrun_onnx_Node_outputs, node)) {
      if (output.size == 0) continue;
      const std::string name = scope.qualified(to_text(output));
      spend(name.size());
      scope.define(to_text(output), region.add(Variable{.name = name}));
    }
  }
  for (const flatrun_onnx_Node* node : nodes) add_node(node, scope, region);
  --depth_;
}

// Only functions make a graph larger than its file warrants: each can call the next twice.
void Inliner::spend(std::size_t bytes) {
  if (open_calls_ == 0) return;
  spent_ += bytes;
  require_supported(spent_ + (graph_.variables().size() - own_tensors_) * sizeof(Variable) <= budget_,
                    "the model's functions expand to more than {} MiB", budget_ >> 20);
}

}  // namespace flatrun::graph
