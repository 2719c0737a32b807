#include <stdbool.h>
#include <stdint.h>

typedef struct { float x, y, z; } Reals;
typedef struct { int32_t count; float weight; double total; } Mixed;
typedef struct { int64_t a, b, c; } Large;
typedef struct { int64_t low, high; } Pair;
typedef struct { int8_t a, b, c; } Bytes;

int32_t calls = 0;

Reals scaleReals(Reals v, float by) { return (Reals){v.x * by, v.y * by, v.z * by}; }
Mixed addToMixed(Mixed m) { return (Mixed){m.count + 1, m.weight, m.total + m.weight}; }
Large rotateLarge(int64_t offset, Large v) { return (Large){v.b + offset, v.c + offset, v.a + offset}; }
Bytes reverseBytes(Bytes v) { return (Bytes){v.c, v.b, v.a}; }
// Only one register is left for the pair, so it goes on the stack and `last` takes that register.
int64_t afterFive(int64_t a, int64_t b, int64_t c, int64_t d, int64_t e, Pair p, int64_t last) {
  return a + b + c + d + e + (100 * p.low) + (1000 * p.high) + (10000 * last);
}
int32_t widen(int8_t a, uint8_t b, int16_t c, bool negate) { return negate ? -(a + b + c) : a + b + c; }
bool isOdd(int64_t n) { return ++calls, n % 2 != 0; }
void bump(Pair* p) { ++p->high; }
