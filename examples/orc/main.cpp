// Runs a module with kernels under LLVM's ORC JIT. Nothing here registers them: the JIT runs the
// module's constructor, and later its destructor.
#include <libtarget/codegen.hpp>
#include <libtarget/runtime.h>

#include <llvm/AsmParser/Parser.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/TargetSelect.h>

using namespace llvm;

namespace {

constexpr const char *kKernels = R"(
  declare i64 @tgt_global_id(i32)

  define void @squares(ptr %out) "tgt-kernel" {
    %i = call i64 @tgt_global_id(i32 0)
    %square = mul i64 %i, %i
    %element = getelementptr i64, ptr %out, i64 %i
    store i64 %square, ptr %element
    ret void
  }
)";

void launch(const char *when, const tgt_kernel *kernel) {
  std::array<int64_t, 64> squares{};
  const tgt_grid grid = tgt_grid_1d(4, 16);
  const tgt_arg arg = {squares.data(), sizeof squares};
  const uint8_t direction = TGT_MAP_FROM;
  const tgt_status status =
      tgt_launch_mapped(tgt_blocking_stream(0), kernel, &grid, &arg, &direction, 1);
  outs() << when << ": " << tgt_status_name(status) << ", squares[63] = " << squares.back() << "\n";
}

} // namespace

int main() {
  const ExitOnError check("orc: ");
  InitializeNativeTarget();
  InitializeNativeTargetAsmPrinter();

  auto context = std::make_unique<LLVMContext>();
  auto host = std::make_unique<Module>("host", *context);
  SMDiagnostic diagnostic;
  check(tgt::codegen::embed(*host, *parseAssemblyString(kKernels, diagnostic, *context)));

  const std::unique_ptr<orc::LLJIT> jit = check(orc::LLJITBuilder().create());
  check(jit->addIRModule({std::move(host), std::move(context)}));
  const auto *squares = check(jit->lookup("tgt_kernel_squares")).toPtr<const tgt_kernel *>();

  launch("before the constructor", squares);
  check(jit->initialize(jit->getMainJITDylib()));
  launch("after the constructor", squares);
  check(jit->deinitialize(jit->getMainJITDylib()));
  launch("after the destructor", squares);
}
