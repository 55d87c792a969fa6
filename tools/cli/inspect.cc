#include <fmt/format.h>

#include <map>
#include <ranges>
#include <set>

#include "graph/base/check.h"
#include "graph/tensor/shape.h"
#include "tools/cli/commands.h"
#include "tools/cli/dot.h"
#include "tools/cli/json.h"
#include "tools/cli/tensor_format.h"
#include "tools/cli/terminal.h"

namespace flatrun::cli {
namespace {

struct Planning {
  PlanInfo plan;
  std::string failure;
};

struct OpCounts {
  explicit OpCounts(const std::vector<NodeInfo>& nodes) {
    for (const NodeInfo& node : nodes) {
      ++uses[node.op];
      if (!node.supported) unsupported.insert(node.op);
    }
  }

  std::map<std::string, int> uses;
  std::set<std::string> unsupported;
};

struct Parameters {
  explicit Parameters(const Model& model) {
    for (const TensorInfo& constant : model.constants()) {
      const TensorType type{constant.dtype.value_or(DType::kFloat32), constant.shape.value_or(Shape())};
      ++tensors;
      count += element_count(type.shape);
      bytes += byte_size(type);
    }
  }

  std::size_t tensors = 0;
  std::int64_t count = 0;
  std::size_t bytes = 0;
};

std::string format_memory(const Planning& planning) {
  const PlanInfo& plan = planning.plan;
  if (!planning.failure.empty()) return "unknown: " + planning.failure;
  return text(
      "{} working, {} of results{}", format_size(plan.working_bytes), format_size(plan.result_bytes),
      plan.stops_at.empty() ? "" : text(", up to node '{}', where shapes begin to depend on data", plan.stops_at));
}

void print_tensors(std::string_view title, const std::vector<TensorInfo>& tensors, std::string_view if_stored) {
  Rows rows;
  for (const TensorInfo& info : tensors) {
    rows.push_back({info.name, format_declared_type(info), std::string(info.has_value ? if_stored : "")});
  }
  fmt::println("{}:{}", title, rows.empty() ? " none" : "");
  print_table(rows, "<<<", "  ");
}

// Cut between the letters of UTF-8.
std::string shortened(const std::string& words, std::size_t most_bytes) {
  if (words.size() <= most_bytes) return words;
  while (most_bytes > 0 && (words[most_bytes] & 0xc0) == 0x80) --most_bytes;
  return words.substr(0, most_bytes) + "...";
}

// Values can be whole vocabularies. What exporters note on an ONNX graph is for programs, and is left to the JSON.
void print_metadata(std::map<std::string, std::string> metadata) {
  constexpr std::size_t kMostEntries = 20;
  constexpr std::size_t kMostKeyBytes = 40;
  constexpr std::size_t kMostValueBytes = 80;
  std::erase_if(metadata, [](const auto& entry) { return entry.first.starts_with("onnx:graph"); });
  if (metadata.empty()) return;
  Rows rows;
  for (const auto& [key, value] : metadata | std::views::take(kMostEntries)) {
    rows.push_back({shortened(key, kMostKeyBytes), shortened(value, kMostValueBytes)});
  }
  fmt::println("metadata:");
  print_table(rows, "<<", "  ");
  if (metadata.size() > rows.size()) fmt::println("  and {} more, which --json shows", metadata.size() - rows.size());
}

void print_text(const Model& model, const std::vector<NodeInfo>& nodes, const Planning& planning) {
  print_tensors("inputs", model.inputs(), "has a default");
  print_tensors("outputs", model.outputs(), "constant");
  print_metadata(model.metadata());
  const Parameters parameters(model);
  fmt::println("parameters: {} in {} tensor{}, {}", parameters.count, parameters.tensors,
               parameters.tensors == 1 ? "" : "s", format_size(parameters.bytes));
  fmt::println("planned memory: {}", printable(format_memory(planning)));
  const OpCounts ops(nodes);
  Rows rows;
  for (const auto& [op, uses] : ops.uses) {
    rows.push_back({std::to_string(uses), op, ops.unsupported.contains(op) ? "unsupported" : ""});
  }
  fmt::println("nodes: {}", nodes.size());
  print_table(rows, "><<", "  ");
}

Json to_json(const std::vector<TensorInfo>& tensors) {
  Json list = Json::array();
  for (const TensorInfo& info : tensors) {
    list.push_back({{"name", info.name},
                    {"dtype", info.dtype ? Json(to_string(*info.dtype)) : Json()},
                    {"shape", info.shape ? Json(*info.shape) : Json()},
                    {"axis_names", info.axis_names},
                    {"has_value", info.has_value}});
  }
  return list;
}

Json to_json(const Planning& planning) {
  if (!planning.failure.empty()) return {{"error", planning.failure}};
  const PlanInfo& plan = planning.plan;
  return {{"working_bytes", plan.working_bytes},
          {"result_bytes", plan.result_bytes},
          {"stops_at", plan.stops_at.empty() ? Json() : Json(plan.stops_at)}};
}

void print_as_json(const Model& model, const std::vector<NodeInfo>& nodes, const Planning& planning) {
  Json list = Json::array();
  for (const NodeInfo& node : nodes) {
    list.push_back({{"name", node.name}, {"op", node.op}, {"inputs", node.inputs}, {"outputs", node.outputs}});
  }
  const OpCounts ops(nodes);
  const Parameters parameters(model);
  fmt::print("{}", format_json({{"inputs", to_json(model.inputs())},
                                {"outputs", to_json(model.outputs())},
                                {"metadata", model.metadata()},
                                {"parameters", parameters.count},
                                {"parameter_bytes", parameters.bytes},
                                {"planned_memory", to_json(planning)},
                                {"op_counts", ops.uses},
                                {"unsupported_ops", ops.unsupported},
                                {"constants", to_json(model.constants())},
                                {"nodes", list}}));
}

}  // namespace

void inspect(const std::string& path, const InspectCommand& command) {
  const Model model = Model::load(path, {.allow_unsupported_ops = true, .map_file = command.map_file});
  const std::map<std::string, Shape> shapes = parse_shapes(command.shapes, model, {});
  if (command.dot && !command.optimized) return print_dot(model, model.nodes());
  Planning planning;
  try {
    planning.plan = model.plan(shapes);
  } catch (const Error& error) {
    if (command.optimized || !shapes.empty()) throw;
    planning.failure = error.what();  // the rest is what one needs most when a model does not run
  }
  const std::vector<NodeInfo> nodes = command.optimized ? planning.plan.steps : model.nodes();
  if (command.dot) return print_dot(model, nodes);
  if (command.json) return print_as_json(model, nodes, planning);
  print_text(model, nodes, planning);
}

}  // namespace flatrun::cli
