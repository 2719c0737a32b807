#pragma once

#include "codegen/codegen.h"
#include "codegen/device_code.h"
#include "codegen/tables.h"
#include "ir/ir.h"

namespace toyc::codegen {

/// What the modules of one program have in common.
struct Shared {
  const ir::Program& program;
  const Sources& sources;
  const Options& options;
  DeviceCode device;
  Tables tables = {};
};

}  // namespace toyc::codegen
