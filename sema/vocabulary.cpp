#include "sema/vocabulary.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

#include <array>
#include <span>

#include "sema/messages.h"

namespace toyc::sema {
namespace {

struct Entry {
  /// Separated by spaces.
  std::string_view names;
  std::string_view replacement;
  std::string_view help = {};
};

constexpr auto kNames = std::to_array<Entry>({
    {"double float64 f64", "real"},
    {"float", "real", "write 'real', which has 64 bits, or 'real(32)' for C's 'float'; 'x: real' converts"},
    {"float32 f32", "real(32)"},
    {"complex128", "complex"},
    {"complex64", "complex(64)"},
    {"long int64 int64_t i64 integer ssize_t ptrdiff_t", "int"},
    {"int32 int32_t i32", "int(32)"},
    {"short int16 int16_t i16", "int(16)"},
    {"int8 int8_t i8", "int(8)"},
    {"unsigned size_t usize uint64 uint64_t u64", "uint"},
    {"uint32 uint32_t u32", "uint(32)"},
    {"uint16 uint16_t u16", "uint(16)"},
    {"uint8 uint8_t u8 byte", "uint(8)"},
    {"char", {}, "a character is a 'string' of length 1, and a byte is a 'uint(8)'"},
    {"String", "string"},
    {"str", "string", "write 'string'; 'x: string' converts"},
    {"boolean Bool", "bool"},
    {"True TRUE", "true"},
    {"False FALSE", "false"},
    {"NULL null nullptr None", "nil"},
    {"self", "this"},
    {"INFINITY HUGE_VAL", "inf"},
    {"NAN", "nan"},
    {"INT_MAX", "max(int(32))"},
    {"INT_MIN", "min(int(32))"},
    {"DBL_MAX", "max(real)"},
    {"FLT_MAX", "max(real(32))"},
    {"M_PI", {}, "write 'pi', after 'use Math;'"},
    {"print println puts", "writeln"},
    {"cout", {}, "write 'writeln(a, b)'"},
    {"printf", {}, "write 'writef', whose format has '%i' for an int, '%r' for a real and '%s' for a string"},
    {"sprintf snprintf", {}, "write '\"%i\".format(x)', or cast with 'x: string'"},
    {"fprintf", {}, "write 'stderr.writef(...)', or the same on another writer, after 'use IO;'"},
    {"input scanf cin", {}, "write 'read(int)' or 'readLine()', after 'use IO;'"},
    {"len strlen", {}, "write 'x.size'"},
    {"sizeof", {}, "write 'numBytes(t)' for a type, and 'A.size' for an array's count of elements"},
    {"sum", {}, "if this is meant to add up an array, write '+ reduce A'"},
    {"any", {}, "write '|| reduce A'"},
    {"all", {}, "write '&& reduce A'"},
    {"enumerate", {}, "write 'zip(0.., A)'"},
    {"xrange arange", {}, "write a range, as in '0..<n'"},
    {"zeros malloc calloc", {}, "declare an array, which starts as zeros: 'var A: [0..<n] real;'"},
    {"free", {}, "an array or an 'owned' object is freed at the end of its scope"},
    {"pow powf", {}, "write 'x ** y'"},
    {"fabs fabsf", "abs"},
    {"fmin fminf", "min"},
    {"fmax fmaxf", "max"},
    {"sqrtf", "sqrt"},
    {"fmod", "mod"},
    {"atoi atof", {}, "cast the string: 'text: int', 'text: real'"},
    {"rand random srand drand48",
     {},
     "write 'fillRandom(A)' or 'new randomStream(real)', after 'use Random;'"},
    {"pass", {}, "write an empty block, '{ }'"},
    {"abort raise", {}, "write 'halt(message)', or 'throw new Error(message)'"},
    {"vector", {}, "write 'list(T)', after 'use List;', or declare an array"},
    {"dict unordered_map", {}, "write 'map(K, V)', after 'use Map;'"},
    {"np numpy", {}, "arrays are built in, and operators and procs apply to whole arrays: 'B = sqrt(A) + 1'"},
    {"math", {}, "write the name alone, after 'use Math;'"},
    {"threadIdx blockIdx blockDim gridDim", {}, "write a 'forall' loop, whose index is the thread's"},
    {"__syncthreads", {}, "write 'syncThreads()', after 'use GPU;'"},
    {"atomicAdd", {}, "write 'gpuAtomicAdd(x, value)', after 'use GPU;', or make the variable 'atomic'"},
});

constexpr auto kMembers = std::to_array<Entry>({
    {"length len", "size"},
    {"ndim", "rank"},
    {"dtype", "eltType"},
    {"append push_back push",
     {},
     "a 'list' has 'pushBack' and a 'set' has 'add'; an array has its domain's size"},
    {"pop_back", "popBack"},
    {"empty", "isEmpty"},
    {"upper", "toUpper"},
    {"lower", "toLower"},
    {"startswith", "startsWith"},
    {"endswith", "endsWith"},
    {"substr substring", {}, "slice with a range: 'text[first..last]'"},
    {"sum", {}, "write '+ reduce A'"},
    {"max", {}, "write 'max reduce A'"},
    {"min", {}, "write 'min reduce A'"},
    {"mean", {}, "write '(+ reduce A) / A.size'"},
    {"sort", {}, "write 'sort(A)', with 'use Sort;'"},
    {"argmax", {}, "write 'maxloc reduce zip(A, A.domain)'"},
    {"argmin", {}, "write 'minloc reduce zip(A, A.domain)'"},
    {"astype", {}, "write a cast: 'A: real'"},
});

constexpr auto kModules = std::to_array<Entry>({
    {"numpy", {}, "arrays are built in; 'LinearAlgebra' has the operations on matrices"},
    {"math cmath", "Math"},
    {"time chrono", "Time"},
    {"random", "Random"},
    {"sys stdio iostream io", "IO"},
    {"os", {}, "see the modules 'FileSystem', 'Path' and 'OS'"},
    {"re", "Regex"},
    {"json", "JSON"},
    {"argparse", "ArgumentParser"},
});

constexpr std::string_view kChapelNames =
    "CHPL_COMM CHPL_GPU CHPL_HOME CHPL_LOCALE_MODEL CHPL_TARGET_PLATFORM CHPL_TASKS LocaleSpace "
    "ReduceScanOp boundKind compilerAssert dataParIgnoreRunningTasks dataParMinGranularity "
    "dataParTasksPerLocale defaultDeserializer defaultDist distribution dmap followThis "
    "isAnyManagementAnyNilable isBorrowedClassType isCoercible isConst isConstAssignable isConstCopyable "
    "isCopyable isDefaultInitializable isDmapType isDmapValue isExternClassType isGeneric isGenericType "
    "isHomogeneousTuple isMutable isNothingType isParam isPODType isProcedure isProperSubtype isSyncType "
    "isUnionType isUnmanagedClassType iterKind localeModel memoryOrder nothing numThreadsPerLocale opaque "
    "rootLocale serializeMethodsExist single sparse strideKind subdomain toNilableIfClassType "
    "Timezone udpSocket weak";

constexpr std::string_view kChapelModules =
    "AllLocalesBarriers Allocators ArgumentParser AtomicObjects AutoGpu BLAS Barriers Base64 BigInteger "
    "BitOps BlockCycDim BlockCycDist BlockDim BlockDist Buffers CTypes Channel ChplConfig ChplFormat "
    "Collection Collectives CommDiagnostics Communication CompressedSparseLayout ConcurrentMap "
    "CopyAggregation Crypto Curl CyclicDist DSIUtil Debugger DimensionalDist2D DistributedBag "
    "DistributedDeque DistributedIters DynamicIters DynamicLoading EpochManager FFTW FFTW_MT FileSystem "
    "FunctionalOperations Futures GMP GPU GpuDiagnostics HDF5 HDFS HashedDist Heap Help IO Image JSON LAPACK "
    "LinearAlgebra LinkedLists List LockFreeQueue LockFreeStack MPI Map Math MatrixMarket MemDiagnostics "
    "MemMove NPBRandom NetCDF OS ObjectSerialization ParallelIO Path PeekPoke PrecisionSerializer "
    "PrivateDist ProtobufProtocolSupport Python Random RangeChunk RecordParser Reflection Regex "
    "ReplicatedDim ReplicatedDist ReplicatedVar Search Set Socket Sort SortedMap SortedSet SparseBlockDist "
    "StencilDist Subprocess TOML Time URL UnitTest UnorderedAtomics UnorderedCopy UnrolledLinkedList "
    "Version VisualDebug WeakPointer YAML ZMQ Zarr";

bool isAmong(std::string_view names, std::string_view name) {
  return llvm::is_contained(llvm::split(names, ' '), llvm::StringRef(name));
}

std::optional<Translation> translate(std::span<const Entry> entries, std::string_view name) {
  const auto found = llvm::find_if(entries, [&](const Entry& entry) { return isAmong(entry.names, name); });
  if (found == entries.end()) return std::nullopt;
  return Translation{found->help.empty() ? concat("write '", found->replacement, "'") : concat(found->help),
                     found->replacement};
}

}  // namespace

std::optional<Translation> translateName(std::string_view name) { return translate(kNames, name); }
std::optional<Translation> translateMember(std::string_view name) { return translate(kMembers, name); }
std::optional<Translation> translateModule(std::string_view name) { return translate(kModules, name); }

bool isChapelName(std::string_view name) { return isAmong(kChapelNames, name); }
bool isChapelModule(std::string_view name) { return isAmong(kChapelModules, name); }

}  // namespace toyc::sema
