#include "ops/onnx/dialect.h"

#include "graph/base/check.h"
#include "ops/onnx/families.h"
#include "ops/onnx/microsoft/families.h"
#include "ops/onnx/ml/families.h"
#include "ops/onnx/old_opsets.h"
#include "ops/onnx/sequences.h"

namespace flatrun::ops::onnx {
namespace {

auto lowering_of(Lowering<Call> lower) {
  return [lower](const graph::Node& node, Program& program, Values inputs) {
    const Program::OpScope scope(program);
    const Call call(node, program, inputs);
    upgrade_old_form(call, inputs);
    Values results = lower(call);
    call.refuse_unread_attributes();
    return results;
  };
}

class Onnx final : public Dialect {
 public:
  Onnx() {
    // The reader replaces these with dataflow. They are here to be listed.
    for (const char* name : {"onnx.If", "onnx.Loop", "onnx.Scan", "onnx.SequenceMap"}) add({"onnx", {name}}, by_name_);
    for (Op& op : sequence_ops()) add(std::move(op), by_name_);
    for (const Ops& domain : {named_ops(), ml_ops(), microsoft_ops()}) {
      for (const auto& [names, lower] : domain.entries) {
        const std::string& name = names.all[0];
        add({.dialect = "onnx",
             .names = {name.find('.') == std::string::npos ? "onnx." + name : name},
             .lower = lowering_of(lower),
             .forwards_input = name == "Identity"},
            by_name_);
      }
    }
  }

  const Op* find(const graph::Node& node) const override {
    return node.opset < oldest_opset(node.op) ? nullptr : look_up(by_name_, node.op);
  }

  // Such a node cannot be saved, since it may have had subgraphs, which the reader skips.
  Refusal refusal_of(const graph::Node& node) const override {
    const int oldest = oldest_opset(node.op);
    return {node.op_label(), node.opset < oldest ? text("its form before opset {} is not implemented", oldest) : ""};
  }

 private:
  OpsByName by_name_;
};

}  // namespace

std::unique_ptr<Dialect> make_dialect() { return std::make_unique<Onnx>(); }

}  // namespace flatrun::ops::onnx
