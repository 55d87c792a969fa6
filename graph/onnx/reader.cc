#include "graph/onnx/reader.h"

#include <algorithm>
#include <limits>
#include <map>
#include <new>
#include <unordered_map>

#include "graph/check.h"
#include "graph/onnx/codes.h"
#include "graph/onnx/messages.h"
#include "graph/onnx/tensor_reader.h"

namespace flatrun::graph {
namespace {

constexpr std::string_view kDefaultDomain = "onnx";

std::string domain_name(upb_StringView domain) {
  const std::string name = to_text(domain);
  return name.empty() || name == "ai.onnx" ? std::string(kDefaultDomain) : name;
}

// What an input or output declares. Shapes of other tensors are never read: they are often stale.
Variable read_declaration(const flatrun_onnx_Value* value) {
  Variable variable{.name = to_text(flatrun_onnx_Value_name(value))};
  const flatrun_onnx_Type* type = flatrun_onnx_Value_type(value);
  if (type == nullptr) return variable;
  const flatrun_onnx_TensorType* tensor = flatrun_onnx_Type_tensor(type);
  require_supported(tensor != nullptr, "'{}' is not a tensor; sequences, maps and optionals are not supported",
                    variable.name);
  if (const int code = flatrun_onnx_TensorType_element_type(tensor); code != 0) variable.dtype = dtype_from_onnx(code);
  if (const flatrun_onnx_Shape* shape = flatrun_onnx_TensorType_shape(tensor)) {
    variable.shape.emplace();
    for (const flatrun_onnx_Axis* axis : repeated(flatrun_onnx_Shape_axes, shape)) {
      const Int extent = flatrun_onnx_Axis_has_extent(axis) ? flatrun_onnx_Axis_extent(axis) : -1;
      variable.shape->push_back(std::max<Int>(extent, -1));
      variable.axis_names.push_back(to_text(flatrun_onnx_Axis_name(axis)));
    }
  }
  return variable;
}

class Reader {
 public:
  Reader(const SharedFile& file, const std::string& path) : tensors_(file, path) {}

  Graph read(const flatrun_onnx_Model* model) && {
    read_opsets(model);
    const flatrun_onnx_Graph* source = flatrun_onnx_Model_graph(model);
    require_supported(repeated(flatrun_onnx_Graph_sparse_initializers, source).empty(),
                      "sparse initializers are not supported");
    const auto nodes = repeated(flatrun_onnx_Graph_nodes, source);
    graph_.reserve(repeated(flatrun_onnx_Graph_initializers, source).size() +
                       repeated(flatrun_onnx_Graph_inputs, source).size() + nodes.size(),
                   nodes.size());
    add_leaves(source);
    add_results(source);
    for (const flatrun_onnx_Node* node : nodes) add_node(node);
    for (const flatrun_onnx_Value* output : repeated(flatrun_onnx_Graph_outputs, source)) {
      graph_.add_output(tensor(to_text(flatrun_onnx_Value_name(output))));
    }
    return std::move(graph_);
  }

 private:
  void read_opsets(const flatrun_onnx_Model* model) {
    for (const flatrun_onnx_OperatorSet* set : repeated(flatrun_onnx_Model_operator_sets, model)) {
      const std::string domain = domain_name(flatrun_onnx_OperatorSet_domain(set));
      const Int version = flatrun_onnx_OperatorSet_version(set);
      opsets_[domain] = static_cast<int>(std::clamp<Int>(version, 1, std::numeric_limits<int>::max()));
    }
    // They come last in the file, so one that is cut at the end of its graph still parses.
    require_intact(!opsets_.empty(), "a truncated or corrupt ONNX model: it imports no operator set");
  }

  void add_leaves(const flatrun_onnx_Graph* source) {
    for (const flatrun_onnx_Tensor* initializer : repeated(flatrun_onnx_Graph_initializers, source)) {
      const std::string name = to_text(flatrun_onnx_Tensor_name(initializer));
      require_intact(graph_.find(name) == kNone, "two initializers have the same name");
      const StoredTensor value = tensors_.read(initializer);
      graph_.add(Variable{.name = name, .role = Role::kConstant, .dtype = value.type.dtype, .value = value});
    }
    // Older exporters list every weight among the inputs. Constants can be fed too, so nothing is lost.
    for (const flatrun_onnx_Value* input : repeated(flatrun_onnx_Graph_inputs, source)) {
      Variable variable = read_declaration(input);
      if (const TensorId known = graph_.find(variable.name); known != kNone && graph_.variable(known).value) continue;
      variable.role = Role::kPlaceholder;
      variable.shape_is_binding = true;
      graph_.add(std::move(variable));
    }
  }

  // Before any node, so that nodes may come in any order.
  void add_results(const flatrun_onnx_Graph* source) {
    std::unordered_map<std::string, Variable> declared;
    for (const flatrun_onnx_Value* output : repeated(flatrun_onnx_Graph_outputs, source)) {
      const Variable variable = read_declaration(output);
      declared[variable.name] = variable;
    }
    for (const flatrun_onnx_Node* node : repeated(flatrun_onnx_Graph_nodes, source)) {
      for (const upb_StringView output : repeated(flatrun_onnx_Node_outputs, node)) {
        const std::string name = to_text(output);
        if (!name.empty()) graph_.add(declared.contains(name) ? declared[name] : Variable{.name = name});
      }
    }
  }

  TensorId tensor(const std::string& name) const {
    const TensorId id = graph_.find(name);
    require_intact(id != kNone, "nothing defines the tensor '{}'", name);
    return id;
  }

  std::vector<TensorId> optional_tensors(std::span<const upb_StringView> names) const {
    std::vector<TensorId> ids;
    for (const upb_StringView name : names) ids.push_back(name.size == 0 ? kNone : tensor(to_text(name)));
    return ids;
  }

  void add_node(const flatrun_onnx_Node* source) {
    const std::string domain = domain_name(flatrun_onnx_Node_domain(source));
    Node node{.name = to_text(flatrun_onnx_Node_name(source)),
              .op = domain + "." + to_text(flatrun_onnx_Node_op(source)),
              .outputs = optional_tensors(repeated(flatrun_onnx_Node_outputs, source))};
    if (node.name.empty() && !node.outputs.empty() && node.outputs[0] != kNone) {
      node.name = graph_.variable(node.outputs[0]).name;
    }
    try {
      require_intact(opsets_.contains(domain), "the model does not import the operator set '{}'", domain);
      node.opset = opsets_[domain];
      require_supported(domain != kDefaultDomain || (node.opset >= kOldestOpset && node.opset <= kNewestOpset),
                        "ONNX opset {} is not supported; flatrun reads opsets {} to {}", node.opset, kOldestOpset,
                        kNewestOpset);
      node.inputs = optional_tensors(repeated(flatrun_onnx_Node_inputs, source));
      for (const flatrun_onnx_Attribute* attribute : repeated(flatrun_onnx_Node_attributes, source)) {
        node.attributes.push_back(read_attribute(attribute));
      }
    } catch (...) {
      rethrow_in(node.label());
    }
    graph_.add(std::move(node));
  }

  // A single value becomes a list of one. Subgraphs are not read, as no supported op has one.
  Attribute read_attribute(const flatrun_onnx_Attribute* source) {
    enum Kind : std::uint8_t { kFloat = 1, kInt = 2, kString = 3 };
    const int kind = flatrun_onnx_Attribute_kind(source);
    const auto ints = repeated(flatrun_onnx_Attribute_ints, source);
    const auto floats = repeated(flatrun_onnx_Attribute_floats, source);
    Attribute attribute{.name = to_text(flatrun_onnx_Attribute_name(source)),
                        .ints = {ints.begin(), ints.end()},
                        .floats = {floats.begin(), floats.end()}};
    // Writers may leave out a value that is 0 or "".
    if (kind == kFloat || (kind == 0 && flatrun_onnx_Attribute_has_one_float(source))) {
      attribute.floats = {flatrun_onnx_Attribute_one_float(source)};
    }
    if (kind == kInt || (kind == 0 && flatrun_onnx_Attribute_has_one_int(source))) {
      attribute.ints = {flatrun_onnx_Attribute_one_int(source)};
    }
    if (kind == kString || (kind == 0 && flatrun_onnx_Attribute_has_one_string(source))) {
      attribute.strings = {to_text(flatrun_onnx_Attribute_one_string(source))};
    }
    for (const upb_StringView string : repeated(flatrun_onnx_Attribute_strings, source)) {
      attribute.strings.push_back(to_text(string));
    }
    if (const auto* value = flatrun_onnx_Attribute_one_tensor(source)) attribute.tensors = {tensors_.read(value)};
    for (const flatrun_onnx_Tensor* value : repeated(flatrun_onnx_Attribute_tensors, source)) {
      attribute.tensors.push_back(tensors_.read(value));
    }
    return attribute;
  }

  OnnxTensorReader tensors_;
  std::map<std::string, int> opsets_;
  Graph graph_;
};

}  // namespace

Graph read_onnx(const SharedFile& file, const std::string& path) {
  const std::string_view content = as_text(file->bytes());
  require_supported(content.size() <= std::numeric_limits<int>::max(),
                    "not a FlatGraph, and too large for ONNX, which needs external data past 2 GB");
  const std::unique_ptr<upb_Arena, void (*)(upb_Arena*)> arena(upb_Arena_New(), upb_Arena_Free);
  if (!arena) throw std::bad_alloc();
  const flatrun_onnx_Model* model =
      flatrun_onnx_Model_parse_ex(content.data(), content.size(), nullptr, kUpb_DecodeOption_AliasString, arena.get());
  if (model == nullptr || flatrun_onnx_Model_graph(model) == nullptr) {
    constexpr char kIrVersionTag = 8;  // the first byte of every exporter's output
    fail(ErrorKind::kInvalidFile, "{}",
         content.starts_with(kIrVersionTag) ? "a truncated or corrupt ONNX model" : "not a FlatGraph or ONNX model");
  }
  return Reader(file, path).read(model);
}

}  // namespace flatrun::graph
