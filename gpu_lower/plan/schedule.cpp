#include "gpu_lower/plan/schedule.h"

#include <array>

namespace toyc::lower {
namespace {

std::string describe(const BlockTile& tile) {
  const auto pair = [&](int rows, int columns) {
    return (tile.y.dimension ? std::to_string(rows) + " x " : "") + std::to_string(columns);
  };
  return pair(tile.y.threads, tile.x.threads) + " threads with " + pair(tile.y.copies, tile.x.copies) +
         " iterations each";
}

}  // namespace

std::string nameOf(const Schedule& schedule) {
  switch (schedule.mapping) {
    case Mapping::Threads:
      if (schedule.longestRow != 0) return "rows" + std::to_string(schedule.longestRow);
      return std::array{"threads", "ahead", "tables", "ragged", "objects", "locals"}.at(
          static_cast<size_t>(schedule.feeding));
    case Mapping::Jammed:
      return (schedule.feeding == Feeding::Planes ? "planes" : "jammed") +
             std::to_string(schedule.tile.x.copies * schedule.tile.y.copies);
    case Mapping::Staged:
      return (schedule.tile.stages != 0 ? "matrix" : "staged") +
             std::to_string(schedule.tile.x.copies * schedule.tile.y.copies);
    case Mapping::Groups:
      return "groups";
    case Mapping::Sorted:
      return "sorted";
    case Mapping::Plain:
      break;
  }
  return "plain";
}

std::string describe(const Schedule& schedule) {
  const BlockTile& tile = schedule.tile;
  switch (schedule.mapping) {
    case Mapping::Threads:
      return "a thread to an iteration" +
             (schedule.longestRow != 0 ? ", for rows of up to " + std::to_string(schedule.longestRow) : "") +
             std::array{"",
                        ", with an inner loop's loads ahead of its steps",
                        ", with a table in shared memory",
                        ", with a warp's rows loaded together",
                        ", with objects' fields in shared memory",
                        ", with its local arrays in shared memory"}
                 .at(static_cast<size_t>(schedule.feeding));
    case Mapping::Jammed:
      return describe(tile) + (schedule.feeding == Feeding::Planes ? ", through several planes in turn" : "");
    case Mapping::Staged:
      return describe(tile) + ", operands in shared memory" +
             (tile.depth != 0 ? " for " + std::to_string(tile.depth) + " steps at a time" : "") +
             (tile.stages != 0 ? ", on the matrix units" : "") +
             (tile.loaders != 1 ? ", with more warps to load them" : "") +
             (schedule.skipsTiles ? ", tiles outside the guard skipped" : "");
    case Mapping::Groups:
      return std::string("a group of threads to an iteration, along a ") +
             (schedule.groups.runAlongRows ? "row" : "column");
    case Mapping::Sorted:
      return "a thread to an iteration, in the order of what they search for";
    case Mapping::Plain:
      break;
  }
  return "a thread to an iteration, for any launch";
}

}  // namespace toyc::lower
