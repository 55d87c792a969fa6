#include "graph/formats/onnx/control_flow.h"

#include <algorithm>
#include <initializer_list>

#include "graph/base/check.h"

namespace flatrun::graph {
namespace {

// The iteration's number and the carried values give the next carried values, and then values to collect.
using Iteration = std::function<TensorIds(const Region&, TensorId number, const TensorIds& carried)>;

struct Loop {
  TensorId count = kNone;    // at most
  bool conditional = false;  // whether the first carried value must be true to go on
  TensorIds initial;
  std::size_t collected = 0;
};

// How a Scan goes through one input or output.
struct Direction {
  Int axis = 0;
  Int reverse = 0;
};
using Directions = std::vector<Direction>;

Node made_up_node(const std::string& op, TensorIds inputs, std::vector<Attribute> attributes = {}) {
  constexpr int kOpset = 21;
  return {.op = op,
          .dialect = Dialect::kOnnx,
          .opset = kOpset,
          .inputs = std::move(inputs),
          .attributes = std::move(attributes)};
}

TensorIds joined(TensorIds first, const TensorIds& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

TensorIds head(const TensorIds& all, std::size_t count) { return {all.begin(), all.begin() + static_cast<Int>(count)}; }
TensorIds tail(const TensorIds& all, std::size_t first) { return {all.begin() + static_cast<Int>(first), all.end()}; }

TensorId integer(const Region& region, Int value, const Shape& shape = {}) {
  return region.constant(Tensor::of<Int>(shape, {value}));
}

void allow_attributes(const Node& node, std::initializer_list<std::string_view> names) {
  for (const Attribute& given : node.attributes) {
    require_supported(std::ranges::count(names, given.name) > 0, "the attribute '{}' is not supported", given.name);
  }
}

const Subgraph& subgraph(const Subgraphs& subgraphs, const char* name) {
  require_intact(subgraphs.contains(name), "the subgraph '{}' is missing", name);
  return subgraphs.at(name);
}

// How many of the body's outputs follow the carried ones.
std::size_t collected_count(const Subgraph& body, std::size_t carried) {
  require_intact(body.outputs.size() >= carried, "its body has {} outputs, and needs at least {}", body.outputs.size(),
                 carried);
  return body.outputs.size() - carried;
}

// Returns the last carried values, then a sequence for each collected one. An iteration decides whether there is
// another, so that this is planned together with its body.
TensorIds add_iterations(const Region& region, const Loop& loop, const Iteration& iteration) {
  const auto goes_on = [&](const Region& at, TensorId number, const TensorIds& carried) {
    if (loop.count == kNone) return carried[0];
    const TensorId in_range = add_op(at, "onnx.Less", {number, loop.count});
    return loop.conditional ? add_op(at, "onnx.And", {in_range, carried[0]}) : in_range;
  };
  const TensorId zero = integer(region, 0);
  TensorIds initial = joined({goes_on(region, zero, loop.initial), zero}, loop.initial);
  for (std::size_t i = 0; i < loop.collected; ++i) initial.push_back(add_op(region, "onnx.SequenceEmpty", {}));
  const auto body = [&](const Region& inside, const TensorIds& state) {
    const TensorIds values = tail(state, 2);
    TensorIds next = iteration(inside, state[1], head(values, loop.initial.size()));
    for (std::size_t i = loop.initial.size(); i < values.size(); ++i) {
      next[i] = add_op(inside, "onnx.SequenceInsert", {values[i], next[i]});
    }
    const TensorId number = add_op(inside, "onnx.Add", {state[1], integer(inside, 1)});
    return joined({goes_on(inside, number, next), number}, next);
  };
  return tail(region.repeat(initial, body), 2);
}

// After no iteration only the declaration tells the type. A dimension that it leaves open is 0, as in ONNX Runtime.
TensorId stack_results(const Region& region, TensorId sequence, const Variable& declared, Direction direction) {
  TensorIds inputs{sequence};
  if (declared.dtype) {
    Shape shape = declared.shape.value_or(Shape());
    std::ranges::replace(shape, -1, 0);
    shape.insert(shape.begin() + (declared.shape ? normalize_axis(direction.axis, std::ssize(shape) + 1) : 0), 0);
    inputs.push_back(region.constant(Tensor(*declared.dtype, shape)));
  }
  return add_op(region, "flatrun.TripResults", inputs, {{"axis", {direction.axis}}, {"reverse", {direction.reverse}}});
}

TensorIds add_if(const Region& region, const Node& node, const Subgraphs& subgraphs) {
  allow_attributes(node, {});
  require_intact(node.inputs.size() == 1, "expected one input, found {}", node.inputs.size());
  return region.branch(
      node.inputs[0], [&](const Region& at) { return subgraph(subgraphs, "then_branch").add(at, {}); },
      [&](const Region& at) { return subgraph(subgraphs, "else_branch").add(at, {}); });
}

// The body's condition counts even if the node has none. The standard says otherwise, but exporters write a `break`
// so, and ONNX Runtime obeys it.
TensorIds add_loop(const Region& region, const Node& node, const Subgraph& body) {
  allow_attributes(node, {});
  const auto is_vector = [&](std::size_t input) {
    return input < body.inputs.size() && body.inputs[input].shape.value_or(Shape()).size() == 1;
  };
  TensorIds inputs = node.inputs;
  inputs.resize(std::max<std::size_t>(inputs.size(), 2), kNone);
  if (inputs[1] == kNone) inputs[1] = region.constant(Tensor::of<bool>(Shape(is_vector(1) ? 1 : 0, 1), {true}));
  const Loop loop{inputs[0], /*conditional=*/true, tail(inputs, 1), collected_count(body, inputs.size() - 1)};
  TensorIds results =
      add_iterations(region, loop, [&](const Region& inside, TensorId number, const TensorIds& carried) {
        if (is_vector(0)) number = add_op(inside, "onnx.Reshape", {number, integer(inside, 1, {1})});
        return body.add(inside, joined({number}, carried));
      });
  for (std::size_t i = loop.initial.size(); i < results.size(); ++i) {
    results[i] = stack_results(region, results[i], body.outputs[i], {});
  }
  return tail(results, 1);
}

// Runs the body on the states and on each element of the sequences in turn.
TensorIds add_map(const Region& region, const Subgraph& body, const TensorIds& states, const TensorIds& sequences,
                  const Directions& directions) {
  const Loop loop{.count = add_op(region, "flatrun.TripCount", sequences),
                  .initial = states,
                  .collected = collected_count(body, states.size())};
  return add_iterations(region, loop, [&](const Region& inside, TensorId number, TensorIds arguments) {
    for (std::size_t i = 0; i < sequences.size(); ++i) {
      arguments.push_back(
          add_op(inside, "flatrun.TripInput", {sequences[i], number}, {{"reverse", {directions[i].reverse}}}));
    }
    return body.add(inside, arguments);
  });
}

// The last inputs are scanned, one for each direction. Those before are states.
TensorIds add_scan(const Region& region, const Subgraph& body, const TensorIds& inputs, const Directions& in,
                   const Directions& out) {
  const std::size_t states = inputs.size() - in.size();
  TensorIds sequences;
  for (std::size_t i = 0; i < in.size(); ++i) {
    sequences.push_back(
        add_op(region, "onnx.SplitToSequence", {inputs[states + i]}, {{"axis", {in[i].axis}}, {"keepdims", {0}}}));
  }
  TensorIds results = add_map(region, body, head(inputs, states), sequences, in);
  for (std::size_t i = states; i < results.size(); ++i) {
    results[i] = stack_results(region, results[i], body.outputs[i], out[i - states]);
  }
  return results;
}

Directions read_directions(const Node& node, std::size_t count, std::string_view axes, std::string_view reversed) {
  Directions directions(count);
  for (const auto& [name, field] : {std::pair(axes, &Direction::axis), {reversed, &Direction::reverse}}) {
    const Attribute* given = node.attribute(name);
    if (given == nullptr) continue;
    require_intact(given->ints.size() == count, "'{}' needs {} values, found {}", name, count, given->ints.size());
    for (std::size_t i = 0; i < count; ++i) directions[i].*field = given->ints[i];
  }
  for (const Direction& direction : directions) {
    require_intact(direction.reverse == 0 || direction.reverse == 1, "'{}' must be 0 or 1", reversed);
  }
  return directions;
}

std::size_t scanned_count(const Node& node, Int available) {
  const Attribute* count = node.attribute("num_scan_inputs");
  require_intact(count != nullptr && count->ints.size() == 1 && count->ints[0] >= 1 && count->ints[0] <= available,
                 "'num_scan_inputs' must be between 1 and the number of inputs");
  return count->ints[0];
}

// Scans the first `length` steps of one sample, and pads the outputs to the full length with zeros.
TensorIds add_short_scan(const Region& region, const Subgraph& body, TensorId length, TensorIds inputs,
                         const Directions& in, const Directions& out) {
  const TensorId steps = add_op(region, "onnx.Range", {integer(region, 0), length, integer(region, 1)});
  const TensorId full = add_op(region, "onnx.Shape", {inputs.back()}, {{"end", {1}}});
  const TensorId missing = add_op(region, "onnx.Sub", {full, add_op(region, "onnx.Shape", {steps})});
  const TensorId first_axis = integer(region, 0, {1});
  const TensorId padding = add_op(region, "onnx.Concat", {integer(region, 0, {1}), missing}, {{"axis", {0}}});
  const std::size_t states = inputs.size() - in.size();
  for (std::size_t i = states; i < inputs.size(); ++i) inputs[i] = add_op(region, "onnx.Gather", {inputs[i], steps});
  TensorIds results = add_scan(region, body, inputs, in, out);
  for (std::size_t i = states; i < results.size(); ++i) {
    results[i] = add_op(region, "onnx.Pad", {results[i], padding, kNone, first_axis});
  }
  return results;
}

// In opset 8 everything has a batch axis in front, and input 0 may give each sample a length: a scan of scans.
TensorIds add_batched_scan(const Region& region, const Node& node, const Subgraph& body) {
  allow_attributes(node, {"num_scan_inputs", "directions"});
  const Directions in = read_directions(node, scanned_count(node, std::ssize(node.inputs) - 1), "", "directions");
  const std::size_t states = node.inputs.size() - 1 - in.size();
  const Directions out(collected_count(body, states));
  const bool has_lengths = node.inputs[0] != kNone;
  const auto scan_sample = [&](const Region& inside, const TensorIds& sample) {
    return has_lengths ? add_short_scan(inside, body, sample[0], tail(sample, 1), in, out)
                       : add_scan(inside, body, sample, in, out);
  };
  Subgraph batch{.outputs = body.outputs, .add = scan_sample};
  for (Variable& output : std::span(batch.outputs).subspan(states)) {
    if (output.shape) output.shape = join({-1}, *output.shape);
  }
  const TensorIds inputs = tail(node.inputs, has_lengths ? 0 : 1);
  return add_scan(region, batch, inputs, Directions(inputs.size()), Directions(body.outputs.size()));
}

TensorIds add_scan(const Region& region, const Node& node, const Subgraph& body) {
  if (node.opset < 9) return add_batched_scan(region, node, body);
  allow_attributes(node, {"num_scan_inputs", "scan_input_axes", "scan_input_directions", "scan_output_axes",
                          "scan_output_directions"});
  const std::size_t scanned = scanned_count(node, std::ssize(node.inputs));
  const std::size_t collected = collected_count(body, node.inputs.size() - scanned);
  return add_scan(region, body, node.inputs, read_directions(node, scanned, "scan_input_axes", "scan_input_directions"),
                  read_directions(node, collected, "scan_output_axes", "scan_output_directions"));
}

}  // namespace

Region top_level(Graph& graph) {
  return {graph, [](TensorId input) { return made_up_node("onnx.Identity", {input}); }};
}

TensorId add_op(const Region& region, const std::string& op, TensorIds inputs, std::vector<Attribute> attributes) {
  return region.make_up(made_up_node(op, std::move(inputs), std::move(attributes)));
}

bool is_control_flow(const Node& node) {
  return node.op == "onnx.If" || node.op == "onnx.Loop" || node.op == "onnx.Scan" || node.op == "onnx.SequenceMap";
}

TensorIds add_control_flow(const Region& region, const Node& node, const Subgraphs& subgraphs) {
  if (node.op == "onnx.If") return add_if(region, node, subgraphs);
  const Subgraph& body = subgraph(subgraphs, "body");
  if (node.op == "onnx.Loop") return add_loop(region, node, body);
  if (node.op == "onnx.Scan") return add_scan(region, node, body);
  allow_attributes(node, {});
  return add_map(region, body, {}, node.inputs, Directions(node.inputs.size()));
}

}  // namespace flatrun::graph
