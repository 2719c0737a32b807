// Which instructions the IR's machine operations become.

#include <gmock/gmock.h>

#include "codegen/codegen.h"
#include "ir/builder.h"
#include "ir/verifier.h"
#include "runtime/abi.h"

namespace toyc::codegen {
namespace {

using namespace ir;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class Kernel : public testing::Test {
 protected:
  Kernel() {
    build.span = {sources.add("test.toy", "\n\nforeach").id, 2, 9};
    program.entry = program.functions.emplace_back(program.makeFunction("main", types.integer(32)));
    Builder(program, &program.entry->body).append(StmtKind::Return, {build.constant(0, types.integer(32))});

    Type* record = types.nominal(TypeKind::Record, "parameters");
    const std::vector header(sizeof(toy::abi::KernelHeader) / sizeof(int64_t), types.integer());
    record->fields = {{"header", types.tuple(header)}, {"data", types.pointer(real32, false)}};
    kernel = program.functions.emplace_back(program.makeFunction("Shape.área", types.voidType(), build.span));
    kernel->isKernel = true;
    kernel->parameters.emplace_back(program.makeVariable("parameters", record))->isReference = true;
    build.block = &kernel->body;
  }

  /// The element of the captured array that belongs to this thread, as a `type`.
  const Expr* own(const Type* type, unsigned hints = kGlobalMemory, int64_t offset = 0) {
    const Expr* data =
        build.convert(build.field(build.use(kernel->parameters[0]), 1), types.pointer(type, false));
    const Expr* thread = build.convert(build.make(Op::ThreadIndex, types.integer(32)), types.integer());
    return build.dereference(
        build.make(Op::PointerAdd, data->type, {data, build.add(thread, build.constant(offset))}), hints);
  }

  /// The PTX, or the error.
  std::string compile() {
    EXPECT_EQ(verify(program, Stage::Lowered), "");
    llvm::Expected<Output> output = generate(program, sources, options);
    if (!output) return llvm::toString(output.takeError());
    return output->text;
  }

  Sources sources;
  Program program;
  Types& types = program.types;
  const Type* real32 = types.real(32);
  Builder build{program};
  Function* kernel = nullptr;
  Options options = {.product = Product::Ptx,
                     .kernelSupportPath = TOYC_BUILD_DIR "/lib/toyc/kernel_support.bc"};
};

TEST_F(Kernel, IsNamedAfterItsProcAndLine) { EXPECT_THAT(compile(), HasSubstr(".entry Shape___rea_line3(")); }

TEST_F(Kernel, MovesAnAlignedTupleInOneAccess) {
  const Type* four = types.tuple(std::vector(4, real32));
  const Expr* loaded = build.snapshot(own(four, kGlobalMemory | kReadOnly | kAlignedToSize));
  Exprs squares;
  for (size_t i = 0; i < 4; ++i)
    squares.push_back(build.multiply(build.field(loaded, i), build.field(loaded, 3 - i)));
  build.assign(own(four, kGlobalMemory | kAlignedToSize, 1024), build.tuple(squares));
  const std::string ptx = compile();
  EXPECT_THAT(ptx, ContainsRegex("ld.global.nc.(v4.b32|v2.b64)"));
  EXPECT_THAT(ptx, ContainsRegex("st.global.(v4.b32|v2.b64)"));
  EXPECT_THAT(ptx, Not(HasSubstr(".local")));
  EXPECT_THAT(ptx, Not(HasSubstr("call")));
}

TEST_F(Kernel, NeverContractsOnItsOwn) {
  build.assign(own(real32), build.add(build.multiply(own(real32), own(real32)), own(real32)));
  const std::string ptx = compile();
  EXPECT_THAT(ptx, HasSubstr("mul.rn.f32"));
  EXPECT_THAT(ptx, Not(HasSubstr("fma")));
}

TEST_F(Kernel, UsesNativeAtomics) {
  const Expr* shared = build.intrinsic(Intrinsic::SharedArray, {build.site(), build.constant(32)},
                                       types.pointer(types.integer(32), true));
  build.intrinsic(Intrinsic::AtomicAdd, {build.dereference(shared), build.constant(1, types.integer(32))});
  build.intrinsic(Intrinsic::AtomicAdd, {own(real32), build.constant(1, real32)});
  build.intrinsic(Intrinsic::AtomicAdd, {own(types.real()), build.constant(1, types.real())});
  const std::string ptx = compile();
  EXPECT_THAT(ptx, ContainsRegex("atom[.a-z]*.shared.add.u32"));
  EXPECT_THAT(ptx, ContainsRegex("atom[.a-z]*.global.add.f32"));
  EXPECT_THAT(ptx, ContainsRegex("atom[.a-z]*.global.add.f64"));
}

TEST_F(Kernel, RecentGpusWaitFirstAndHaveAShorterMinimum) {
  build.assign(own(real32),
               build.binary(Op::Minimum, own(real32), own(real32, kGlobalMemory | kReadOnly, 1)));
  EXPECT_THAT(compile(), testing::AllOf(HasSubstr(".target sm_70"), HasSubstr("setp.nan"),
                                        Not(HasSubstr("min.NaN")), Not(HasSubstr("griddepcontrol"))));
  options.gpuArch = "sm_100";
  const std::string recent = compile();
  EXPECT_THAT(recent, testing::AllOf(HasSubstr(".target sm_90"), HasSubstr("min.NaN.f32"),
                                     Not(HasSubstr("setp.nan"))));
  EXPECT_LT(recent.find("griddepcontrol.wait;"), recent.find("ld.global"));
}

TEST_F(Kernel, AFailedCheckNeedsNoMemoryInTheKernel) {
  const Expr* index = build.snapshot(own(types.integer()));
  build.check(build.binary(Op::InRange, index, build.constant(7)), "index \1", {index});
  const std::string ptx = compile();
  const size_t entry = ptx.find(".entry");
  EXPECT_THAT(ptx.substr(entry, ptx.find("\n}", entry) - entry), Not(HasSubstr(".local")));
}

TEST_F(Kernel, ReportsAnExternThatDoesNotExist) {
  Function* external = program.runtimeFunction("sine", real32, {real32});
  build.assign(own(real32), build.call(external, {own(real32)}));
  external->gpuSymbol = "llvm.sine";
  EXPECT_EQ(compile(), "'llvm.sine' is not an LLVM intrinsic");
  external->gpuSymbol = "llvm.ctpop";
  EXPECT_THAT(compile(), HasSubstr("is not declared with the types of 'llvm.ctpop'"));
  external->gpuSymbol = "__nv_sinf";
  EXPECT_EQ(compile(), "a kernel calls '__nv_sinf', which needs the CUDA Toolkit's libdevice");
}

TEST_F(Kernel, EveryOperationCompilesForEverySide) {
  for (const Type* type : {types.integer(8, false), types.integer(16), types.integer(32), types.integer(),
                           real32, types.real()}) {
    for (const Op op : {Op::Add, Op::Subtract, Op::Multiply, Op::Divide, Op::Minimum, Op::Maximum})
      build.assign(own(type), build.binary(op, own(type), own(type, 0, 1)));
    for (const Intrinsic atomic : {Intrinsic::AtomicAdd, Intrinsic::AtomicMinimum, Intrinsic::AtomicExchange})
      build.assign(own(type), build.intrinsic(atomic, {own(type), own(type, 0, 2)}, type));
    build.assign(own(type), build.intrinsic(Intrinsic::AtomicCompareExchange,
                                            {own(type), own(type), own(type, 0, 1)}, type));
    build.intrinsic(Intrinsic::AtomicStore,
                    {own(type), build.intrinsic(Intrinsic::AtomicLoad, {own(type, 0, 3)}, type)});
    build.assign(own(type), build.intrinsic(Intrinsic::Shuffle, {own(type), own(types.integer(32))}, type));
    build.assign(own(type), build.convert(own(types.real()), type));
    build.intrinsic(Intrinsic::Output, {build.constant(2), own(type)});
  }
  build.assign(own(real32),
               build.binary(Op::DivideInRange, own(real32), build.unary(Op::SquareRootInRange, own(real32))));
  build.intrinsic(Intrinsic::Barrier, {build.site()});
  build.intrinsic(Intrinsic::Fence);
  options.libdevicePath = "never read";
  options.product = Product::Objects;
  for (const bool debugInfo : {false, true}) {
    options.debugInfo = debugInfo;
    EXPECT_EQ(compile(), "");
  }
}

}  // namespace
}  // namespace toyc::codegen
