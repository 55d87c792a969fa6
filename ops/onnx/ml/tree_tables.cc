#include "ops/onnx/ml/tree_tables.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "graph/base/check.h"

namespace flatrun::ops::onnx {
namespace {

// In the order in which TreeEnsemble numbers them.
constexpr auto kTests = std::to_array<std::pair<std::string_view, int>>({
    {"BRANCH_LEQ", kBelow | kLevel},
    {"BRANCH_LT", kBelow},
    {"BRANCH_GTE", kAbove | kLevel},
    {"BRANCH_GT", kAbove},
    {"BRANCH_EQ", kLevel},
    {"BRANCH_NEQ", kBelow | kAbove},
    {"BRANCH_MEMBER", 0},
});
constexpr Int kMember = 6;

const graph::Attribute& attribute_of(const graph::Node& node, std::string_view name) {
  static const graph::Attribute absent;
  const graph::Attribute* found = node.attribute(name);
  return found == nullptr ? absent : *found;
}

template <class List>
List sized(List&& list, std::size_t size, std::string_view name) {
  require(list.size() == size, "expected {} {}, found {}", size, name, list.size());
  return std::forward<List>(list);
}

std::int32_t index_below(Int index, Int limit, std::string_view what) {
  require(index >= 0 && index < limit, "there is no {} {}", what, index);
  return static_cast<std::int32_t>(index);
}

class TableWriter {
 public:
  TableWriter(const graph::Node& node, const Forest& forest, Int* table) : node_(node), forest_(forest) {
    std::tie(nodes_, votes_, roots_) = forest.parts(table);
    for (std::int32_t at = 0; TreeNode& leaf : nodes_) {
      leaf = {.next = {at, at}};
      ++at;
    }
  }

  // Nodes and leaves share one list, and are found by their tree's number and their own.
  void read_numbered(const std::string& votes) {
    const std::size_t count = nodes_.size();
    const Ints& trees = ints("nodes_treeids", count);
    const Ints& ids = ints("nodes_nodeids", count);
    std::map<std::pair<Int, Int>, std::int32_t> positions;
    std::set<Int> seen;
    for (std::size_t at = 0; at < count; ++at) {
      require(positions.emplace(std::pair(trees[at], ids[at]), at).second, "tree {} has two nodes with id {}",
              trees[at], ids[at]);
      if (seen.insert(trees[at]).second) roots_[seen.size() - 1] = static_cast<Int>(at);
    }
    const auto position = [&](Int tree, Int id) {
      const auto found = positions.find({tree, id});
      require(found != positions.end(), "tree {} has no node {}", tree, id);
      return found->second;
    };
    const graph::Names& modes = sized(attribute_of(node_, "nodes_modes").strings, count, "nodes_modes");
    const std::vector<double> thresholds = reals("nodes_values", count);
    const Ints& if_false = ints("nodes_falsenodeids", count);
    const Ints& if_true = ints("nodes_truenodeids", count);
    for (std::size_t at = 0; at < count; ++at) {
      if (modes[at] == "LEAF") continue;
      const Int test = std::ranges::find(kTests, modes[at], &decltype(kTests)::value_type::first) - kTests.begin();
      require_supported(test < kMember, "the mode '{}' is not supported", modes[at]);
      branch(at, count, test, thresholds[at], {position(trees[at], if_false[at]), position(trees[at], if_true[at])});
    }
    const Ints& vote_trees = ints(votes + "_treeids", votes_.size());
    const Ints& vote_nodes = ints(votes + "_nodeids", votes_.size());
    Ints leaves;
    for (std::size_t i = 0; i < votes_.size(); ++i) leaves.push_back(position(vote_trees[i], vote_nodes[i]));
    give_votes(leaves, votes + "_ids", votes + "_weights");
  }

  // The branches come first, then the leaves, then a test for equality for each member of a set.
  void read_ensemble() {
    const Int count = std::ssize(attribute_of(node_, "nodes_featureids").ints);
    const auto children = [&](const std::string& side) {
      std::vector<std::int32_t> positions;
      const Ints& is_leaf = ints("nodes_" + side + "leafs", count);
      for (const Int id : ints("nodes_" + side + "nodeids", count)) {
        positions.push_back(is_leaf[positions.size()] != 0 ? count + index_below(id, forest_.votes, "leaf")
                                                           : index_below(id, count, "node"));
      }
      return positions;
    };
    const std::array next{children("false"), children("true")};
    const std::vector<double> modes = reals("nodes_modes", count);
    const std::vector<double> thresholds = reals("nodes_splits", count);
    const std::vector<double> members = reals_of(node_, "membership_values");
    std::size_t member = 0;
    for (Int at = 0; at < count; ++at) {
      require(modes[at] >= 0 && modes[at] <= kMember, "there is no mode {}", modes[at]);
      branch(at, count, static_cast<Int>(modes[at]), thresholds[at], {next[0][at], next[1][at]});
      if (modes[at] != kMember) continue;
      require(member < members.size(), "node {} has no set of members", at);
      for (; member < members.size() && !std::isnan(members[member]); ++member) {
        const auto spare = static_cast<std::int32_t>(count + forest_.votes + member);
        nodes_[spare] = {members[member], nodes_[at].next, nodes_[at].feature, kLevel};
        nodes_[at].next[0] = spare;
      }
      ++member;
    }
    std::ranges::transform(ints("tree_roots", roots_.size()), roots_.begin(),
                           [&](Int root) { return index_below(root, count, "node"); });
    give_votes(axis_range(count, count + forest_.votes), "leaf_targetids", "leaf_weights");
  }

  // Takes away the nodes that nothing leads to until none is left. A leaf's way to itself does not count.
  void refuse_cycles() const {
    const auto is_leaf = [&](Int at) { return nodes_[at].next[0] == at && nodes_[at].next[1] == at; };
    Ints ways_in(nodes_.size());
    for (Int at = 0; at < forest_.nodes; ++at) {
      for (const Int next : nodes_[at].next) ways_in[next] += is_leaf(at) ? 0 : 1;
    }
    Ints free = axis_range(0, forest_.nodes);
    std::erase_if(free, [&](Int at) { return ways_in[at] > 0; });
    for (std::size_t i = 0; i < free.size(); ++i) {
      for (const Int next : nodes_[free[i]].next) {
        if (--ways_in[next] == 0) free.push_back(next);
      }
    }
    require(free.size() == nodes_.size(), "the trees have a cycle");
  }

 private:
  const Ints& ints(std::string_view name, std::size_t size) const {
    return sized(attribute_of(node_, name).ints, size, name);
  }
  std::vector<double> reals(const std::string& name, std::size_t size) const {
    return sized(reals_of(node_, name), size, name);
  }

  void branch(Int at, std::size_t count, Int test, double threshold, std::array<std::int32_t, 2> next) {
    require(next[0] != at && next[1] != at, "the trees have a cycle");
    const bool missing_is_true =
        !missing_is_true_.empty() && sized(missing_is_true_, count, "nodes_missing_value_tracks_true")[at] != 0;
    nodes_[at] = {threshold, next, index_below(features_.at(at), std::numeric_limits<std::int32_t>::max(), "feature"),
                  kTests[test].second | (missing_is_true ? kMissing : 0)};
  }

  // Puts each leaf's votes side by side.
  void give_votes(const Ints& leaves, const std::string& targets_name, const std::string& weights_name) {
    const Ints& targets = ints(targets_name, leaves.size());
    const std::vector<double> weights = reals(weights_name, leaves.size());
    for (const Int leaf : leaves) ++nodes_[leaf].vote_count;
    for (std::int32_t first = 0; TreeNode& node : nodes_) {
      node.first_vote = std::exchange(first, first + std::exchange(node.vote_count, 0));
    }
    for (std::size_t i = 0; i < leaves.size(); ++i) {
      TreeNode& leaf = nodes_[leaves[i]];
      votes_[leaf.first_vote + leaf.vote_count++] = {weights[i], index_below(targets[i], forest_.targets, "target")};
    }
  }

  const graph::Node& node_;
  const Forest& forest_;
  const Ints& features_ = attribute_of(node_, "nodes_featureids").ints;
  const Ints& missing_is_true_ = attribute_of(node_, "nodes_missing_value_tracks_true").ints;
  std::span<TreeNode> nodes_;
  std::span<Vote> votes_;
  std::span<Int> roots_;
};

}  // namespace

graph::Names tree_attributes(const std::string& votes) {
  graph::Names names{"nodes_featureids",
                     "nodes_modes",
                     "nodes_truenodeids",
                     "nodes_falsenodeids",
                     "nodes_hitrates",
                     votes + "_weights",
                     "nodes_missing_value_tracks_true"};
  if (votes == "leaf") {
    names.insert(names.end(), {"nodes_splits", "nodes_trueleafs", "nodes_falseleafs", "membership_values", "tree_roots",
                               "leaf_targetids"});
  } else {
    names.insert(names.end(), {"nodes_treeids", "nodes_nodeids", "nodes_values", "nodes_values_as_tensor",
                               "nodes_hitrates_as_tensor", votes + "_treeids", votes + "_nodeids", votes + "_ids",
                               votes + "_weights_as_tensor"});
  }
  return names;
}

Forest measure_trees(const graph::Node& node, const std::string& votes, ReduceOp op, Int targets) {
  const auto length = [&](const std::string& name) { return std::ssize(attribute_of(node, name).ints); };
  if (votes == "leaf") {
    const Int leaves = length("leaf_targetids");
    const Int members = std::ssize(reals_of(node, "membership_values"));
    return {op, length("nodes_featureids") + leaves + members, leaves, length("tree_roots"), targets};
  }
  const Ints& ids = attribute_of(node, "nodes_treeids").ints;
  return {op, length("nodes_featureids"), length(votes + "_ids"), std::ssize(std::set(ids.begin(), ids.end())),
          targets};
}

Tensor tree_table(const graph::Node& node, const std::string& votes, const Forest& forest) {
  Tensor table(DType::kInt64, forest.table_type().shape);
  TableWriter writer(node, forest, table.values<Int>().data());
  if (votes == "leaf") {
    writer.read_ensemble();
  } else {
    writer.read_numbered(votes);
  }
  writer.refuse_cycles();
  return table;
}

std::vector<double> reals_of(const graph::Node& node, const std::string& name) {
  for (const graph::Attribute* list : {node.attribute(name), node.attribute(name + "_as_tensor")}) {
    if (list == nullptr) continue;
    if (list->tensors.empty()) return list->floats;
    const Tensor values = list->tensors[0].load().to(DType::kFloat64);
    return {values.values<double>().begin(), values.values<double>().end()};
  }
  return {};
}

}  // namespace flatrun::ops::onnx
