#include "ops/samediff/dialect.h"

#include <map>
#include <utility>

#include "graph/base/check.h"
#include "graph/formats/flatgraph/codes.h"
#include "graph/region.h"
#include "ops/samediff/families.h"
#include "ops/samediff/left_out.h"
#include "ops/samediff/legacy/families.h"
#include "ops/samediff/lists.h"
#include "ops/samediff/random_ties.h"

namespace flatrun::ops::samediff {
namespace {

using graph::OpFamily;

auto lowering_of(Lowering<Call> lower) {
  return [lower](const graph::Node& node, Program& program, const Values& inputs) {
    const Program::OpScope scope(program);
    return lower({node, program, inputs});
  };
}

std::string frame_of(const graph::Node& enter) {
  const graph::Attribute* name = enter.attribute("frameName");
  if (name != nullptr && !name->strings.empty()) return name->strings[0];
  if (!enter.strings.empty()) return enter.strings[0];
  require_intact(!enter.ints.empty(), "{} names no frame", enter.label());
  return text("#{}", enter.ints[0]);
}

// A transform with two inputs takes its number from the table of pairwise ops.
OpFamily numbering_of(const graph::Node& node) {
  if (node.inputs.size() < 2 || node.family > OpFamily::kTransformAny) return node.family;
  return node.family == OpFamily::kTransformBool ? OpFamily::kPairwiseBool : OpFamily::kPairwise;
}

class SameDiff final : public Dialect {
 public:
  SameDiff() {
    for (const auto& [names, lower] : named_ops().entries) add_named({"samediff", names.all, lowering_of(lower)});
    for (Op& op : list_ops()) add_named(std::move(op));
    add_dataflow(Control::kSwitch, graph::kSwitch, {"Switch", "if"});
    add_dataflow(Control::kMerge, graph::kMerge);
    add_dataflow(Control::kLoopCondition, graph::kLoopCondition);
    add_dataflow(Control::kNextIteration, graph::kNextIteration);
    add_dataflow(Control::kExit, graph::kExit);
    add_dataflow(Control::kEnter, graph::kEnter);
    for (const auto& [family, number, names, lower] : legacy_ops().entries) {
      const Op& op = add(
          {.dialect = "legacy", .names = names.all, .lower = lowering_of(lower), .family = family, .number = number},
          legacy_);
      numbered_.emplace(std::pair(family, number), &op);
    }
  }

  const Op* find(const graph::Node& node) const override {
    if (node.family != OpFamily::kNamed && node.family != OpFamily::kLogic) return find_legacy(node);
    const Op* named = node.family == OpFamily::kNamed ? look_up(named_, node.op) : nullptr;
    return named != nullptr ? named : look_up(numbered_, std::pair(node.family, node.number));
  }

  Refusal refusal_of(const graph::Node& node) const override {
    const LeftOutOp* left_out = find_left_out(node);
    if (left_out == nullptr) return {.op = node.op_label(), .can_be_saved = true};
    return {node.op.empty() ? std::string(left_out->name) : node.op, std::string(left_out->reason),
            /*can_be_saved=*/true};
  }

  Op adopt(Op op) const override {
    op.casts_to_declared_dtype = true;
    return op;
  }

  void tie(const graph::Graph& graph, std::span<const Op* const> ops, Ties& ties) const override {
    tie_random_ops(graph, ops, ties);
  }

 private:
  // A file may have only the hash of any of its names.
  const Op& add_named(Op op) {
    if (op.family == OpFamily::kNamed) op.number = graph::op_hash(op.names[0]);
    const Op& added = add(std::move(op), named_);
    for (const std::string& name : added.names) numbered_[{OpFamily::kNamed, graph::op_hash(name)}] = &added;
    return added;
  }

  void add_dataflow(Control control, const graph::DataflowOp& stored, graph::Names aliases = {}) {
    aliases.insert(aliases.begin(), stored.name);
    numbered_[{OpFamily::kLogic, stored.number}] =
        &add_named({.dialect = "samediff",
                    .names = std::move(aliases),
                    .control = control,
                    .frame_of = control == Control::kEnter ? frame_of : nullptr,
                    .family = OpFamily::kLogic,
                    .number = stored.number});
  }

  // Java writes some ops with the number of another, so a name wins, and an unknown name is not overruled.
  const Op* find_legacy(const graph::Node& node) const {
    if (const Op* named = look_up(legacy_, node.op)) return named;
    const Op* numbered = look_up(numbered_, std::pair(numbering_of(node), node.number));
    return numbered != nullptr && (node.op.empty() || numbered->names[0].empty()) ? numbered : nullptr;
  }

  OpsByName named_;
  OpsByName legacy_;
  std::map<std::pair<OpFamily, Int>, const Op*> numbered_;  // hashes too, under kNamed
};

}  // namespace

std::unique_ptr<Dialect> make_dialect() { return std::make_unique<SameDiff>(); }

}  // namespace flatrun::ops::samediff
