#include "tests/support/seeds.h"

#include <cstdlib>
#include <set>

#include "graph/base/check.h"
#include "graph/formats/flatgraph/writer.h"
#include "graph/formats/model_file.h"

namespace flatrun::test {
namespace {

const char* seed_folder() { return std::getenv("FUZZ_SEEDS"); }

// Most calls repeat an earlier one with other numbers.
bool is_new_form(const std::string& op, const std::vector<Tensor>& inputs, const OpArguments& arguments) {
  static std::set<std::string> seen;
  std::string form = text("{} {} {}", op, arguments.ints, arguments.floats.size());
  for (const bool flag : arguments.bools) form += flag ? '+' : '-';
  for (const Tensor& input : inputs) form += text("{}{}", input.dtype(), input.shape().size());
  return seen.insert(form).second;
}

}  // namespace

void leave_seed(const Model& model, const NamedTensors& inputs) {
  if (seed_folder() == nullptr) return;
  const graph::Graph source = graph::read_model(model.to_bytes());
  graph::Graph seed;
  for (graph::Variable variable : source.variables()) {
    if (inputs.contains(variable.name)) variable.value = graph::store(inputs.at(variable.name));
    variable.producer = graph::kNone;
    seed.add(std::move(variable));
  }
  for (const graph::Node& node : source.nodes()) seed.add(node);
  const std::vector<std::byte> bytes = graph::flatgraph_bytes(seed);
  const std::size_t name = std::hash<std::string_view>()(graph::as_text(bytes));
  graph::write_flatgraph(seed, text("{}/{:x}.fb", seed_folder(), name));
}

std::vector<Tensor> Evaluator::operator()(const std::string& op, const std::vector<Tensor>& inputs,
                                          const OpArguments& arguments) const {
  std::vector<Tensor> results = flatrun::evaluate(op, inputs, arguments);
  if (seed_folder() == nullptr || results.empty() || !is_new_form(op, inputs, arguments)) return results;
  GraphBuilder graph;
  NamedTensors fed;
  std::vector<std::string> operands;
  for (const Tensor& input : inputs) {
    fed[operands.emplace_back(text("x{}", operands.size()))] = input;
    graph.input(operands.back(), input.dtype());
  }
  std::vector<std::string> outputs;
  while (outputs.size() < results.size()) outputs.push_back(text("y{}", outputs.size()));
  leave_seed(graph.op(op, operands, outputs, arguments).build(), fed);
  return results;
}

}  // namespace flatrun::test
