#include "tools/server/models/op_roles.h"

#include <string>
#include <unordered_map>

#include "flatrun/ops.h"

namespace flatrun::server {
namespace {

std::unordered_map<std::string, OpRole> roles_by_name() {
  using enum OpRole;
  std::unordered_map<std::string, OpRole> roles{{"identity", kIdentity},
                                                {"next_iteration", kIdentity},
                                                {"identity_n", kIdentityN},
                                                {"switch", kSwitch},
                                                {"merge", kMerge},
                                                {"enter", kEnter},
                                                {"exit", kExit}};
  for (const char* name :
       {"broadcast_to", "expand_dims", "mirror_pad", "pad", "permute", "repeat", "reshape", "reshapeas", "reverse",
        "slice", "split_v", "squeeze", "strided_slice", "tile", "tile_to_shape", "transpose"}) {
    roles[name] = kRearranges;
  }
  for (const OpInfo& op : supported_ops()) {
    if (!roles.contains(op.name)) continue;
    for (const std::string& alias : op.aliases) roles.emplace(alias, roles.at(op.name));
  }
  return roles;
}

}  // namespace

OpRole role_of(const NodeInfo& node) {
  static const std::unordered_map<std::string, OpRole> roles = roles_by_name();
  const auto found = roles.find(node.op);
  return found == roles.end() ? OpRole::kComputes : found->second;
}

}  // namespace flatrun::server
