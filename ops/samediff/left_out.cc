#include "ops/samediff/left_out.h"

#include <algorithm>
#include <array>

#include "graph/formats/flatgraph/codes.h"

namespace flatrun::ops::samediff {
namespace {

constexpr std::string_view kTest = "it exists only for libnd4j's own tests";
constexpr std::string_view kAbandoned = "SameDiff abandoned this kind of control flow for switch and merge";
constexpr std::string_view kCompression = "it compresses gradients for distributed training, by changing its input";

constexpr auto kLeftOut = std::to_array<LeftOutOp>({
    {"test_output_reshape", kTest},
    {"testcustom", kTest},
    {"testop2i2o", kTest, "TestOp2i2o"},
    {"testreduction", kTest},
    {"firas_sparse", "it is an experiment of libnd4j's that ignores the values it is given"},
    {"print_affinity", "it prints where libnd4j keeps a buffer"},
    {"While", kAbandoned, "while", 0},
    {"Scope", kAbandoned, "scope", 10},
    {"Conditional", kAbandoned, "cond", 20},
    {"Return", kAbandoned, "return", 40},
    {"Expose", kAbandoned, "expose", 50},
    {"encode_threshold", kCompression},
    {"decode_threshold", kCompression},
    {"encode_bitmap", kCompression},
    {"decode_bitmap", kCompression},
});

bool is_meant(const LeftOutOp& op, const graph::Node& node) {
  const auto is_called = [&](std::string_view name) {
    const bool has_hash = node.family == graph::OpFamily::kNamed && node.number == graph::op_hash(name);
    return !name.empty() && (node.op == name || has_hash);
  };
  // Java also writes number 0 for an op of its own, which has a name.
  const bool has_number = node.family == graph::OpFamily::kLogic && node.op.empty() && node.number == op.logic_number;
  return is_called(op.name) || is_called(op.alias) || (has_number && op.logic_number >= 0);
}

}  // namespace

const LeftOutOp* find_left_out(const graph::Node& node) {
  const auto* found = std::ranges::find_if(kLeftOut, [&](const LeftOutOp& op) { return is_meant(op, node); });
  return found == kLeftOut.end() ? nullptr : found;
}

}  // namespace flatrun::ops::samediff
