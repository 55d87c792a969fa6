#pragma once

#include <functional>
#include <map>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "graph/graph.h"
#include "ops/dialect/control.h"
#include "ops/program/program.h"

namespace flatrun::ops {

namespace onnx {
class Call;
}

struct Op {
  std::string dialect;
  std::vector<std::string> names;  // its own, then its aliases
  // Checks the node's arguments, and emits its results.
  std::function<Values(const graph::Node&, Program&, const Values& inputs)> lower;
  Control control = Control::kNone;
};

// What to tell the user of a node whose op is not supported.
struct Refusal {
  std::string op;      // its name, even if the file has only a number, where that is known
  std::string reason;  // empty unless it is left out on purpose
};

Refusal refusal_of(const graph::Node& node);

// Finds the op that a node means.
class Registry {
 public:
  static const Registry& builtin();

  // Null if the op is not supported.
  const Op* find(const graph::Node& node) const;

  const std::vector<Op>& ops() const { return ops_; }

 private:
  using NameIndex = std::unordered_map<std::string, std::size_t>;

  Registry();
  void add_samediff_ops();
  void add_control_ops();
  void add_legacy_ops();
  void add_onnx_ops(const OpTable<onnx::Call>& domain);
  std::size_t add(Op op, NameIndex& index);
  const Op* find_legacy(const graph::Node& node) const;

  std::vector<Op> ops_;
  NameIndex samediff_;
  NameIndex legacy_;
  NameIndex onnx_;
  std::map<std::pair<graph::OpFamily, Int>, std::size_t> numbered_;  // hashes too, under kNamed
};

}  // namespace flatrun::ops
