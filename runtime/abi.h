#pragma once

#include <stdint.h>  // NOLINT(modernize-deprecated-headers): also compiled freestanding, for the device

/// Everything that generated code and the runtime both know: layouts, constants and entry points.
namespace toy::abi {

/// Locale ids: the host, then GPU k as k + 1.
inline constexpr int32_t kHostLocale = 0;

/// A class reference is its class id, shifted, above the object's host address. Nil is 0.
inline constexpr unsigned kClassShift = 48;

/// An immutable string in the shared heap. Its bytes, and then a zero byte, follow.
struct String {
  /// Negative for a literal, which is never counted or freed.
  int64_t references;
  int64_t size;
  /// How many of the bytes do not continue a UTF-8 sequence.
  int64_t codepoints;
};

/// A place in the source. `name` is the array that it allocates, the message of its check, or empty.
struct Site {
  const char* file;
  const char* name;
  int32_t line;
  int32_t column;
};

/// In a check's message, each of these stands for the next value.
inline constexpr char kSignedValue = '\1';
inline constexpr char kUnsignedValue = '\2';
/// The value is a site, and is written as `FILE:LINE`.
inline constexpr char kSiteValue = '\3';

/// All text is written as a sequence of these, each with 64 bits of payload, so that the host formats what
/// a kernel prints. Text goes to the innermost sink that the task has begun.
enum class OutputOp : int32_t {
  /// Begins one statement's output, which no other task's interrupts. The payload is a `Sink`.
  Begin,
  /// Ends it, and reports a format that has conversions left.
  End,
  Int,
  Uint,
  /// A double's bits.
  Real,
  Bool,
  /// A `String*`, or null for "".
  String,
  /// A `String*` holding a `writef` format: each item up to End is taken by its next conversion. Follows
  /// Begin and Site.
  Format,
  /// The items from Open to Close, written in the default way, are one item to a format.
  Open,
  Close,
  /// Where a faulty format is to be reported.
  Site,
  /// As Format, for a format of C's `printf`.
  CFormat,
  /// As String, for what need not be UTF-8.
  Bytes,
  /// One byte, which goes in front of the next Bytes, Format or CFormat: this is how a C string is passed.
  Byte,
  /// A double's bits. After a RealPart, the two are a complex number.
  Imaginary,
  RealPart,
  /// The width of the next Int, if it is not 64.
  Bits,
  /// What a numeric conversion takes in place of the group that the next Open begins.
  Value,
  /// A faulty format or a failed write does not end the program, but is left for `toy_output_status`.
  Recover,
};

enum Sink : int64_t {
  /// Whatever the enclosing Begin chose: for a `serialize` method's own writes.
  kCurrentSink = 0,
  kStandardOutput = 1,
  kStandardError = 2,
  /// Collects the text for `toy_output_take_string`.
  kStringSink = 3,
  /// The same, for bytes that need not be UTF-8.
  kBytesSink = 4,
  // Any other value is a `FileSink*`.
};

struct DeviceState;

/// Host addresses outside the shared heap, from `begin` to `end`, and how far it is to their copy.
struct Relocation {
  uint64_t begin;
  uint64_t end;
  int64_t shift;
};

/// The start of every kernel's parameters. The runtime fills it in.
struct KernelHeader {
  /// Added to a host address in the shared heap, gives its address on this device.
  int64_t heapOffset;
  /// The host address of `Program::literals` in the shared heap.
  int64_t literals;
  DeviceState* state;
  /// `Launch::scratchBytes` that no other running kernel uses, with arbitrary contents.
  void* scratch;
  /// `Launch::counterBytes` that are zero. The kernel must leave them so, unless it says `kDirtiesCounters`.
  void* counters;
  /// Where to store `Launch::resultBytes`: each byte at most once, since the host polls them.
  void* result;
  /// Tells this launch from the ones around it.
  uint32_t tag;
  int32_t locale;
  /// How much stack each thread has.
  int64_t stackBytes;
  /// For `kRelocates`: null, or a list that ends with an entry of zeros.
  const Relocation* relocations;
  /// For a launch with local arrays, which runs in waves: the numbers of the threads that run now, and the
  /// memory of the first. Each has `localBytes`. All are 0 for any other launch.
  int64_t firstThread;
  int64_t threadCount;
  char* locals;
  int64_t localBytes;
  /// For a `PartialKernel`: the rows and columns that it leaves out, before and after those that it runs. A
  /// column is an index of the loop's last dimension, and rows number all the others. If any come before, its
  /// reductions add to the totals that are there.
  int64_t rowsBefore;
  int64_t rowsAfter;
  int64_t columnsBefore;
  int64_t columnsAfter;
};

/// Where an emulated thread is, and what its block shares.
struct EmulatedThread {
  int32_t thread[3];
  int32_t block[3];
  int32_t blockSize[3];
  int32_t gridSize[3];
  /// `Kernel::sharedBytes` of static shared memory, then `Launch::sharedBytes`.
  void* shared;
};

enum KernelFlag : uint32_t {
  /// Has barriers or shuffles: emulated threads need fibers.
  kSynchronizes = 1,
  /// Recurses: needs a large stack.
  kRecurses = 2,
  /// Has output other than failure messages: the launch waits for it, and writes it in iteration order.
  kPrints = 4,
  /// Loads or stores C pointers, which may lead to staged variables. Its parameters therefore keep their host
  /// addresses, and it looks up each pointer that it follows in `KernelHeader::relocations`.
  kRelocates = 8,
  /// Stores C pointers, so C may learn the address of anything that it uses.
  kStoresPointers = 16,
  /// Has a check or a `halt`, so a library waits for it before the call that launched it returns.
  kMayFail = 32,
};

struct Kernel {
  const char* name;
  /// Runs one thread.
  void (*emulated)(const void* parameters, const EmulatedThread* thread);
  int32_t site;
  int32_t sharedBytes;
  uint32_t flags;
  /// The most that a thread has pushed at once by `toy_kernel_push_locals`, for the variables that are too
  /// large for its frame.
  int64_t localBytes;
  /// Null, or a faster version that keeps those in its frames, for a real GPU that has room for them.
  const Kernel* framed;
  /// The sites of the user's loops whose work it does, and then -1. A kernel of the library has none.
  const int32_t* loops;
};

/// The most that a thread's frames can take on a GPU.
inline constexpr int64_t kMaxFrameBytes = int64_t{512} << 10;
inline constexpr int64_t kLocalAlignment = 16;

enum class AccessKind : int32_t {
  /// `bytes` from `offset` past the portable pointer stored at `parameter` bytes into the parameters. If that
  /// is outside the shared heap (a stack or global variable), the runtime stages a copy, redirects the
  /// pointer and, for a write, waits and brings back the bytes that changed.
  Range,
  /// The whole allocation, stack or data segment that the portable pointer at `parameter` points into.
  Allocation,
  /// Every nested array whose group is `id`.
  Group,
  /// Every object of the class `id`.
  Objects,
  /// As Objects, and the kernel creates or frees some.
  NewObjects,
  /// Every string. Literals are always readable without it.
  Strings,
  /// Every array, and whatever else `toy_note_address` has seen: for a C pointer that the kernel loads.
  Arrays,
};

enum AccessMode : int32_t {
  kRead = 1,
  /// May write any part; the rest keeps its value.
  kWrite = 2,
  /// With kWrite: overwrites every byte before reading it, so nothing needs copying in.
  kOverwrite = 4,
};

/// Memory that a kernel may touch. The runtime makes it current on the device before the kernel runs.
struct Access {
  AccessKind kind;
  int32_t mode;
  int32_t parameter;
  int32_t id;
  int64_t offset;
  int64_t bytes;
  /// For a launch whose data does not all fit. Bit k is set if the kernel follows no address in word k, k
  /// + 64... of any element or object.
  uint64_t ignoredWords;
  int64_t elementBytes;
};

/// For a launch whose data does not all fit: elements of a Range that the kernel may use, as offsets from its
/// pointer. They are those from `least` to `greatest` plus, for each loop, `step` times a number below
/// `count`. If a Range has any sweeps, the kernel uses nothing else of it.
struct Sweep {
  static constexpr int kMostLoops = 4;
  struct Loop {
    int64_t step;
    int64_t count;
  };
  static constexpr int8_t kNoLoop = 0;
  static constexpr int8_t kInnerLoop = -1;
  struct Heading {
    int16_t access;
    /// With kOverwrite, every one of these elements is assigned, though with kRead it may be read first.
    int16_t mode;
    /// For each of the loops, which of the parallel loop's dimensions it is, from 1, or one of the above.
    int8_t dimensions[kMostLoops];
  };

  Heading heading;
  int64_t least;
  int64_t greatest;
  Loop loops[kMostLoops];
};

/// A version of a launch's kernel that can run some of the iterations, on a grid of any size.
struct PartialKernel {
  static constexpr int kMostDimensions = 4;
  static constexpr int kThreads = 256;

  /// Null if the loop has none.
  const Kernel* kernel;
  /// Of each dimension's iterations, and then 0s.
  int64_t counts[kMostDimensions];
  int64_t scratchBytesPerBlock;
  int64_t counterBytesPerBlock;
};

enum LaunchFlag : uint32_t {
  kDirtiesCounters = 1,
  /// The source has atomic operations, by which it may share data with other tasks while it runs.
  kHasAtomics = 2,
};

struct Launch {
  const Kernel* kernel;
  /// Begins with a KernelHeader, has no uninitialized padding, and is at most `kMaxParameterBytes` long.
  void* parameters;
  const Access* accesses;
  const Sweep* sweeps;
  PartialKernel partial;
  /// If `resultBytes` is not 0, the launch waits for the kernel and copies its result here.
  void* result;
  int64_t scratchBytes;
  int64_t counterBytes;
  /// Added to `Kernel::localBytes`, for arrays whose size is known only now.
  int64_t localBytes;
  int32_t grid[3];
  int32_t block[3];
  int32_t sharedBytes;
  int32_t parameterBytes;
  int32_t accessCount;
  int32_t sweepCount;
  int32_t resultBytes;
  /// Added to `GpuDiagnostics.kernel_launch`.
  int32_t sourceLoops;
  uint32_t flags;
};

inline constexpr int32_t kMaxParameterBytes = 4096;

/// What an iteration does to a place, for the check of races.
enum class RaceAccess : int32_t {
  Read,
  Write,
  /// Writes the value that is there already, which only a true write can race with.
  Rewrite,
};

/// For each of the user's procs, this section holds its distance from the entry and its size, as int32_t, and
/// then its `FILE:LINE` and its name, each ended by a zero byte.
#define TOY_PROCS_SECTION "toy_procs"

struct Class {
  const char* name;
  int64_t size;
};

struct Config {
  const char* module;
  const char* name;
  /// With its default, as in `int(64) = 10`.
  const char* type;
  int64_t isBool;
};

/// The compute capabilities that `Program::ptx` and `Program::dependentPtx` are for.
inline constexpr int32_t kOldestCapability = 70;
inline constexpr int32_t kRecentCapability = 90;

struct Program {
  int32_t (*entry)();
  const Site* sites;
  /// Indexed by class id; entry 0 is unused.
  const Class* classes;
  const Config* configs;
  const Kernel* const* kernels;
  /// Zero-terminated. Null or empty if there is no code for a GPU. `cubin` is for `--gpu-arch`.
  const char* ptx;
  /// The same for compute capability 9.0 and later, where each kernel starts by waiting for the one before.
  const char* dependentPtx;
  const void* cubin;
  /// The string literals, each a `String` at a multiple of 8. They are copied to `toy_literals` at start.
  const void* literals;
  int64_t literalBytes;
  int32_t siteCount;
  int32_t classCount;
  int32_t configCount;
  int32_t kernelCount;
  int32_t takesArguments;
  /// The level of x86-64 that the host's code needs, from 1 to 4.
  int32_t cpuLevel;
  /// Whether a loop that is on a GPU also has code for the CPU, so that the CPU can stand in.
  int32_t hasCpuFallback;
  /// Compiled with `-g`: a failure names its callers.
  int32_t tracesCalls;
  int32_t checksRaces;
};

/// One side of a bulk copy: the first element, and each dimension's step in elements.
struct ArrayRegion {
  void* data;
  const int64_t* steps;
};

/// What a launch may ask about its GPU.
struct DeviceTraits {
  int64_t multiprocessors;
  int64_t residentThreads;
  int64_t cacheBytes;
  /// The most that a block can have.
  int64_t sharedBytes;
  /// 1 if its matrix units are known to round real(64) as a chain of fused multiply-adds does.
  int64_t hasMatrixUnits;
};

struct KernelTrials;
struct TaskGroup;

extern "C" {

// NOLINTBEGIN(readability-identifier-naming): C symbols

extern const char* toy_literals;

/// Sets up, reads the configs, runs the entry, waits for every task and device, and returns the exit status.
int toy_main(int argc, char** argv, const Program* program);
[[noreturn]] void toy_exit(int32_t status);
/// The text that the command line gave config `id`, as a new string. `toy_config_is_set` must hold.
String* toy_config_value(int32_t id);
bool toy_config_is_set(int32_t id);
/// The program's name, then the arguments that name no config.
int64_t toy_argument_count();
String* toy_argument(int64_t index);

// Locales and tasks

int32_t toy_here();
/// Makes `locale` the task's current one, and returns the one before.
int32_t toy_enter_locale(int32_t locale);
/// The locale whose processors run the current one's loops: the host, if the CPU stands in for a GPU.
int32_t toy_working_locale();
/// Starts the driver, or the emulated device, at first use.
int32_t toy_gpu_count();
/// The locale that was current when the array or object at `address` was made; the current one if the address
/// is not in the shared heap. Ignores a reference's class id.
int32_t toy_home_locale(const void* address);
/// Waits for the task's kernels, and reports a failure.
void toy_wait();

/// Until `toy_end_group`, which waits for the group's tasks, `isSync` makes it the group of `begin` tasks.
TaskGroup* toy_begin_group(bool isSync);
void toy_end_group(TaskGroup* group);
/// Where the tasks of the innermost `sync` statement put their errors; null if an error halts the program.
void* toy_error_sink();
void toy_set_error_sink(TaskGroup* group, void* sink);
/// While this is set, new tasks and parallel loops run on the current task. Returns the setting before.
bool toy_set_serial(bool isSerial);
/// Runs `body` on a copy of `context`, as a task on the current locale. A null group is that of the innermost
/// `sync` statement, or the program's.
void toy_spawn(TaskGroup* group, void (*body)(void* context), const void* context, int64_t contextBytes);

/// How many chunks `toy_parallel_for` will use: 1 inside another, and at most `kMaxChunks`. `grain` is the
/// fewest iterations that are worth a thread.
int32_t toy_chunk_count(int64_t iterations, int64_t grain);
void toy_parallel_for(int64_t iterations, int32_t chunks,
                      void (*body)(void* context, int64_t begin, int64_t end, int32_t chunk), void* context);
inline constexpr int32_t kMaxChunks = 256;

// Memory. All of it is in the shared heap, with the current locale as its home.

/// Aligned to 16 bytes; to 256 if it has 1 KiB or more.
void* toy_allocate_array(int64_t count, int64_t elementBytes, int32_t site);
/// Accepts null.
void toy_free_array(void* data);
/// Puts the array in `group`, for `AccessKind::Group`, and returns where its `bytes` now are.
void* toy_nest_array(void* data, int64_t bytes, int32_t group);
/// Copies in row-major order, as if through a temporary, and leaves the data at the target's home.
void toy_copy_array(const ArrayRegion* target, const ArrayRegion* source, const int64_t* sizes, int32_t rank,
                    int64_t elementBytes);
uint64_t toy_new_object(int32_t classId, int32_t site);
void toy_free_object(uint64_t reference);
/// Has one reference. With null `bytes` the caller fills in those and `codepoints`. Null for a size of 0.
String* toy_new_string(const char* bytes, int64_t size);
void toy_retain_string(String* string);
void toy_release_string(String* string);

/// Before an atomic operation of the host on a plain variable, of which a kernel may have a copy. If it
/// returns true, `toy_end_plain_atomic` must follow the operation.
bool toy_begin_plain_atomic(const void* address);
void toy_end_plain_atomic();

// C functions. A system call cannot wait for a fault, so what C can reach stays on the host while C runs.

/// The program has made a C pointer of `address`, and may pass it on by other ways than `toy_hand_to_c`.
void toy_note_address(const void* address);
/// Waits for the task's kernels. `usesKept` if the function may use addresses that are not its arguments.
void toy_begin_c_call(bool usesKept);
/// For each address among the arguments, after `toy_begin_c_call`.
void toy_hand_to_c(const void* address);
/// As `toy_hand_to_c`, for a function of CUDA's. Returns what to pass: if the array lives on a GPU, its
/// address there.
const void* toy_hand_to_cuda(const void* address);
void toy_end_c_call();

/// One of the domains in the type of an array that follows them.
struct WatchedDomain {
  enum class Role : int64_t {
    /// The array is resized when it changes.
    Resizes,
    /// It is that of the elements that the array may gain.
    Shapes,
    /// The same, but only the array whose own domain is the first of these knows it.
    Inherited,
  };

  /// A domain's identity is its address, but an array's own copy stands for the domain that the array
  /// follows.
  const void* address;
  /// The key of that array, if the domain is known to be such a copy.
  const void* array;
  /// Where the shape has its value.
  int64_t offset;
  int64_t bytes;
  Role role;
};
/// `shape` begins with the identity of each domain.
using Resize = void (*)(void* array, const void* shape, bool isNested);

/// Makes an array follow `domains`, and keeps a copy of `shape` up to date with them. An array's `key` is its
/// buffer, which stays with it as it moves. That of a view is the address of its own domain.
void toy_watch_domains(const void* key, Resize resize, const void* shape, int64_t shapeBytes,
                       const WatchedDomain* domains, int64_t count);
void toy_unwatch_domains(const void* key);
/// The array now lives at this address, or with null is on its way, and is resized when it arrives.
void toy_array_moved(const void* key, void* array, const void* ownDomain, bool isNested);
/// The array that has this own domain has another buffer.
void toy_array_replaced(const void* key, const void* ownDomain);
void toy_domain_changed(const void* domain);
/// A new domain has this address, so the arrays that followed an earlier one no longer do.
void toy_domain_created(const void* domain);
/// Makes known a record's array that is over one of the record's domains, and stands for it. If `carries`,
/// the two move together, and the domain keeps its identity as they do.
void toy_anchor_array(const void* key, void* array, const void* ownDomain, const void* domain, bool carries);

struct ViewFields {
  uintptr_t* data;
  int64_t* sizes;
  int64_t* steps;
  int64_t rank;
  int64_t elementBytes;
};
/// One dimension of an array. `step` counts elements.
struct Axis {
  int64_t first;
  int64_t stride;
  int64_t size;
  int64_t step;
};

/// While a view is lent, it keeps to the same indices of its array as that is resized.
void toy_lend_view(const ViewFields* view);
void toy_recall_view(const void* view);
/// `axes` has those that the array had, and then those that it has.
void toy_move_views(const void* oldData, const void* data, int64_t elementBytes, const Axis* axes,
                    int64_t rank);

// Output and failures

void toy_output(OutputOp op, uint64_t payload);
/// What was written between the last Begin of `kStringSink` or `kBytesSink` and its End.
String* toy_output_take_string();
/// The message, which the output up to `toy_end_failure` makes, follows `FILE:LINE: error: `.
void toy_begin_failure(int32_t site);
[[noreturn]] void toy_end_failure();
/// `message` is the site whose name is the message.
[[noreturn]] void toy_fail_check(int32_t site, int32_t message, const int64_t* values, int32_t count);

// Launching, on the current locale

/// Does not wait, unless the launch has a result, prints, makes objects or writes a staged range.
void toy_launch(const Launch* launch);
const DeviceTraits* toy_device_traits();
/// Which of a loop's kernels to launch next, of those whose bits are set in `suitable`, the lowest being the
/// favourite. The first launches of each size class time them in turn. `*trials` starts as null.
int32_t toy_choose_kernel(KernelTrials** trials, uint64_t suitable, int64_t sizeClass);
/// How many blocks of this kernel the GPU runs at once.
int32_t toy_resident_blocks(const Kernel* kernel, int32_t threads, int32_t sharedBytes);
/// Adds to `GpuDiagnostics.kernel_launch`, for source loops that no launch stands for.
void toy_count_source_loops(int64_t count);
/// Whether the device could hold at once `count` spans of the heap, each a first address and the one after
/// its last, and `freshBytes` of new arrays.
bool toy_device_can_hold(const int64_t* spans, int64_t count, int64_t freshBytes);
/// Whether the CPU could write at this address with no fault, and no GPU has a copy.
bool toy_is_only_on_host(const void* address);
/// Of `count` such spans, each followed by whether it is written: whether no written one meets another.
bool toy_are_separate(const int64_t* spans, int64_t count);

// In kernels. runtime/kernel_support holds these, and is compiled both for the GPU and for the emulated
// device.

/// True if an earlier kernel has failed, so that this one must do nothing. Every kernel calls it first.
bool toy_kernel_is_cancelled(DeviceState* state, uint32_t tag);
void toy_kernel_exit_if_failed(DeviceState* state);
void toy_kernel_output(DeviceState* state, int64_t iteration, OutputOp op, uint64_t payload);
/// Ends the thread at once if a lower iteration has failed.
void toy_kernel_begin_failure(DeviceState* state, uint32_t tag, int64_t iteration, int32_t site);
[[noreturn]] void toy_kernel_end_failure(DeviceState* state, int64_t iteration);
[[noreturn]] void toy_kernel_fail_check(DeviceState* state, uint32_t tag, int64_t iteration, int32_t site,
                                        int32_t message, const int64_t* values, int32_t count);
uint64_t toy_kernel_new_object(DeviceState* state, uint32_t tag, int64_t iteration, int32_t classId,
                               int32_t site);
void toy_kernel_free_object(DeviceState* state, uint64_t reference);
void toy_kernel_retain_string(DeviceState* state, uint64_t string);
void toy_kernel_release_string(DeviceState* state, uint64_t string);
/// A kernel with local arrays calls this second, and does nothing if it is false: the thread is of another
/// wave.
bool toy_kernel_begin_locals(const KernelHeader* header);
/// `bytes` is a multiple of `kLocalAlignment`. Fails with `message` if the thread has no more.
void* toy_kernel_push_locals(const KernelHeader* header, int64_t bytes, int64_t iteration, int32_t site,
                             int32_t message);
void toy_kernel_pop_locals(const KernelHeader* header, int64_t bytes);
/// From a host address to the portable address of its copy, and back. Others stay as they are.
uint64_t toy_kernel_relocate(const Relocation* relocations, uint64_t address);
uint64_t toy_kernel_restore_address(const Relocation* relocations, uint64_t address);

// On the emulated device alone. Threads that have ended count as having arrived.

/// Notes that an iteration uses `bytes` at `address`. If that races with an earlier use, returns twice that
/// one's site, plus 1 if it wrote; else -1.
int64_t toy_emulated_note_access(uint64_t address, int64_t bytes, int64_t alignment, RaceAccess access,
                                 int32_t site, int64_t iteration);
/// The running iteration has made or freed an object here, so earlier uses were of another.
void toy_emulated_forget_accesses(uint64_t address, int64_t bytes);
void toy_emulated_barrier();
void toy_emulated_warp_barrier();
uint64_t toy_emulated_shuffle(uint64_t value, int32_t lane);
uint32_t toy_emulated_ballot(uint32_t vote);
void toy_emulated_matrix_step(double* sums, double upper, double lower, double right);

// NOLINTEND(readability-identifier-naming)

}  // extern "C"

}  // namespace toy::abi
