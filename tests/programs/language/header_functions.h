#pragma once

static inline int tripled(int x) { return 3 * x; }
