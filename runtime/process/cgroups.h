#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

namespace toy {

/// The folders of the process's cgroup and of those above it, in version 2 and in the hierarchy of version 1
/// that has `controller`. Some may not exist: a container may see its own group at the top, under a name that
/// only its host knows. `root` holds `proc` and `sys`.
std::vector<std::filesystem::path> cgroupFolders(const std::filesystem::path& root,
                                                 std::string_view controller);

}  // namespace toy
