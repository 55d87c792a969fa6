// A dialect is the ops of one model format, with that format's rules for naming and combining them.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>

#include "graph/graph.h"
#include "ops/dialect/op.h"

namespace flatrun::ops {

// What to tell the user of a node whose op is not supported.
struct Refusal {
  std::string op;             // its name, even if the file has only a number, where that is known
  std::string reason;         // empty unless it is left out on purpose
  bool can_be_saved = false;  // the node is known to hold all that the file said of it
};

// What ties a graph's nodes together, other than its edges.
struct Ties {
  // The node that seeds the random ops. It runs before them if its result is wanted or its input is fed.
  graph::NodeId seeding = graph::kNone;
  std::optional<Int> stored_seed;  // its seed, if the file holds that

  std::map<graph::NodeId, graph::TensorId> awaited;  // a tensor that must be computed before the node runs
  std::map<graph::NodeId, Op> ops;                   // replaces the node's op
};

class Dialect {
 public:
  Dialect() = default;
  Dialect(const Dialect&) = delete;
  Dialect& operator=(const Dialect&) = delete;
  virtual ~Dialect() = default;

  const std::deque<Op>& ops() const { return ops_; }

  // Null if the op is not supported.
  virtual const Op* find(const graph::Node& node) const = 0;
  virtual Refusal refusal_of(const graph::Node& node) const = 0;

  // Gives an op the properties that all ops of this dialect have, a custom one included.
  virtual Op adopt(Op op) const { return op; }

  // Adds the ties among this dialect's nodes. `ops` has the op of each node of the graph, or null.
  virtual void tie(const graph::Graph& /*graph*/, std::span<const Op* const> /*ops*/, Ties& /*ties*/) const {}

 protected:
  using OpsByName = std::unordered_map<std::string, const Op*>;

  // Adopts the op, and enters it in the index under each of its names.
  const Op& add(Op op, OpsByName& index);

  template <class Index, class Key>
  static const Op* look_up(const Index& index, const Key& key) {
    const auto found = index.find(key);
    return found == index.end() ? nullptr : found->second;
  }

 private:
  std::deque<Op> ops_;
};

}  // namespace flatrun::ops
