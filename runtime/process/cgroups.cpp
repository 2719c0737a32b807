#include "runtime/process/cgroups.h"

#include <fstream>
#include <string>

namespace toy {

using std::filesystem::path;

std::vector<path> cgroupFolders(const path& root, std::string_view controller) {
  std::vector<path> folders;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string number, controllers, name; std::getline(groups, number, ':') &&
                                              std::getline(groups, controllers, ':') &&
                                              std::getline(groups, name);) {
    const bool isVersion2 = controllers.empty();
    if (!isVersion2 &&
        (',' + controllers + ',').find(',' + std::string(controller) + ',') == std::string::npos)
      continue;
    for (path group = path(name).relative_path();; group = group.parent_path()) {
      folders.push_back(root / "sys/fs/cgroup" / controllers / group);
      if (group.empty()) break;
    }
  }
  return folders;
}

}  // namespace toy
