typedef double four __attribute__((vector_size(32)));
typedef int odd_size[5];
typedef struct {
  odd_size counts;
} five;

static inline four splat_real(double x) { return (four){x, x + 1, x + 2, x + 3}; }
static inline four add_real(four a, four b) { return a + b; }
static inline double last_real(four a) { return a[3]; }

static inline five splat_int(long x) { return (five){{x, 0, 0, 0, x}}; }
static inline five add_int(five a, five b) { return a.counts[4] += b.counts[4], a; }
static inline long last_int(five a) { return a.counts[4]; }
