#include "ops/registry.h"

#include "graph/base/check.h"
#include "graph/base/fork.h"
#include "graph/formats/flatgraph/codes.h"
#include "ops/onnx/families.h"
#include "ops/onnx/microsoft/families.h"
#include "ops/onnx/ml/families.h"
#include "ops/onnx/old_opsets.h"
#include "ops/samediff/families.h"
#include "ops/samediff/left_out.h"
#include "ops/samediff/legacy/families.h"

namespace flatrun::ops {
namespace {

using graph::OpFamily;

template <class Index, class Key>
const Op* look_up(const std::vector<Op>& ops, const Index& index, const Key& key) {
  const auto found = index.find(key);
  return found == index.end() ? nullptr : &ops[found->second];
}

auto lowering_of(Lowering<samediff::Call> lower) {
  return [lower](const graph::Node& node, Program& program, const Values& inputs) {
    const Program::OpScope scope(program);
    return lower({node, program, inputs});
  };
}

// A transform with two inputs takes its number from the table of pairwise ops.
OpFamily numbering_of(const graph::Node& node) {
  if (node.inputs.size() < 2 || node.family > OpFamily::kTransformAny) return node.family;
  return node.family == OpFamily::kTransformBool ? OpFamily::kPairwiseBool : OpFamily::kPairwise;
}

}  // namespace

Refusal refusal_of(const graph::Node& node) {
  if (node.dialect == graph::Dialect::kOnnx) {
    const int oldest = onnx::oldest_opset(node.op);
    return {node.op_label(), node.opset < oldest ? text("its form before opset {} is not implemented", oldest) : ""};
  }
  const samediff::LeftOutOp* left_out = samediff::find_left_out(node);
  if (left_out == nullptr) return {node.op_label()};
  return {node.op.empty() ? std::string(left_out->name) : node.op, std::string(left_out->reason)};
}

const Registry& Registry::builtin() {
  const ForkGuard guard;
  static const Registry registry;
  return registry;
}

Registry::Registry() {
  add_samediff_ops();
  add_control_ops();
  for (const auto& [name, op] : samediff_) numbered_[{OpFamily::kNamed, graph::op_hash(name)}] = op;
  add_legacy_ops();
  for (const onnx::Ops& domain : {onnx::named_ops(), onnx::ml_ops(), onnx::microsoft_ops()}) add_onnx_ops(domain);
}

std::size_t Registry::add(Op op, NameIndex& index) {
  for (const std::string& name : op.names) {
    if (!name.empty() && !index.emplace(name, ops_.size()).second) {
      fail(ErrorKind::kInternal, "two {} ops are named '{}'", op.dialect, name);
    }
  }
  ops_.push_back(std::move(op));
  return ops_.size() - 1;
}

void Registry::add_samediff_ops() {
  for (const auto& [names, lower] : samediff::named_ops().entries) {
    add({"samediff", names.all, lowering_of(lower)}, samediff_);
  }
}

void Registry::add_control_ops() {
  const auto refuse = [](const graph::Node&, Program&, const Values&) -> Values {
    fail(ErrorKind::kInvalidArgument, "this op steers a graph, and cannot be evaluated by itself");
  };
  for (const auto& [control, names] : control_ops()) {
    const std::size_t op = add({"samediff", names.all, refuse, control}, samediff_);
    if (is_dataflow(control)) numbered_[{OpFamily::kLogic, static_cast<Int>(control)}] = op;
  }
  for (const auto& [control, names] : onnx_control_ops()) add({"onnx", names.all, refuse, control}, onnx_);
}

void Registry::add_legacy_ops() {
  for (const auto& [family, number, names, lower] : samediff::legacy_ops().entries) {
    const std::size_t op = add({"legacy", names.all, lowering_of(lower)}, legacy_);
    numbered_.emplace(std::pair(family, number), op);
  }
}

void Registry::add_onnx_ops(const onnx::Ops& domain) {
  for (const auto& entry : domain.entries) {
    const auto lower = [lower = entry.lower](const graph::Node& node, Program& program, Values inputs) {
      const Program::OpScope scope(program);
      const onnx::Call call(node, program, inputs);
      onnx::upgrade_old_form(call, inputs);
      Values results = lower(call);
      call.refuse_unread_attributes();
      return results;
    };
    const std::string& name = entry.names.all[0];
    add({"onnx", {name.find('.') == std::string::npos ? "onnx." + name : name}, lower}, onnx_);
  }
}

const Op* Registry::find(const graph::Node& node) const {
  if (node.dialect == graph::Dialect::kOnnx)
    return node.opset < onnx::oldest_opset(node.op) ? nullptr : look_up(ops_, onnx_, node.op);
  if (node.family == OpFamily::kLogic) return look_up(ops_, numbered_, std::pair(node.family, node.number));
  if (node.family != OpFamily::kNamed) return find_legacy(node);
  const Op* named = look_up(ops_, samediff_, node.op);
  return named != nullptr ? named : look_up(ops_, numbered_, std::pair(node.family, node.number));
}

// Java writes some ops with the number of another, so a name wins, and an unknown name is not overruled.
const Op* Registry::find_legacy(const graph::Node& node) const {
  if (const Op* named = look_up(ops_, legacy_, node.op)) return named;
  const Op* numbered = look_up(ops_, numbered_, std::pair(numbering_of(node), node.number));
  return numbered != nullptr && (node.op.empty() || numbered->names[0].empty()) ? numbered : nullptr;
}

}  // namespace flatrun::ops
