typedef struct {
  int x;
  double y;
} Point;

static Point thePoint = {1, 2.5};

static inline Point* point(void) { return &thePoint; }
static inline const int* largerOf(const int* a, const int* b) { return *a < *b ? b : a; }
static inline int xOf(const Point* handle) { return handle->x; }
