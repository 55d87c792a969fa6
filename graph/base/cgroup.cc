#include "graph/base/cgroup.h"

#include <fstream>

namespace flatrun {

std::vector<std::string> cgroup_folders(const std::string& controller, const std::string& root) {
  const std::string version_2 = root + "/sys/fs/cgroup";
  const std::string version_1 = version_2 + "/" + controller;
  std::vector<std::string> folders;
  std::ifstream memberships(root + "/proc/self/cgroup");
  std::string id;
  std::string controllers;
  std::string path;
  while (std::getline(memberships, id, ':') && std::getline(memberships, controllers, ':') &&
         std::getline(memberships, path)) {
    if (!controllers.empty() && ("," + controllers + ",").find("," + controller + ",") == std::string::npos) continue;
    // Up to the mount itself, which in a container is the container's own group.
    for (std::size_t end = path.size(); end != std::string::npos; end = path.rfind('/')) {
      path.resize(end);
      folders.push_back((controllers.empty() ? version_2 : version_1) + path);
    }
  }
  return folders;
}

}  // namespace flatrun
