// The host half of the compiler, and its command:
//
//   arrayc waves.arr host,sm_80 > waves.ll && clang waves.ll -ltarget -o waves
#include "kernels.h"

#include <libtarget/codegen.hpp>
#include <libtarget/emitter.hpp>

#include <fstream>

using namespace llvm;
namespace cg = tgt::codegen;

namespace {

constexpr int64_t kGroupSize = 256;

/// Emits `main`, and a kernel for each statement that needs one.
class MainBuilder {
public:
  MainBuilder(const Program &program, Module &host, Module &kernels)
      : program_(program), host_(host), kernels_(kernels), builder_(start_main(host)),
        emitter_(builder_, /*device=*/builder_.getInt32(0)) {}

  Error build() {
    // The arrays live on the device. Only what is printed is ever copied back.
    for (const std::string &name : program_.arrays)
      arrays_.push_back(on_host(make_array(name, program_.size), program_.size, TGT_MAP_ALLOC));
    emitter_.data_region(arrays_, [&] {
      emitter_.async(tgt_compute_stream_id{0}, [&] {
        for (const Statement &statement : program_.statements)
          emit(statement);
      });
    });
    Expected<Value *> status = emitter_.finish();
    if (!status)
      return status.takeError();
    return_status(*status);
    return Error::success();
  }

private:
  static BasicBlock *start_main(Module &host) {
    auto *type = FunctionType::get(Type::getInt32Ty(host.getContext()), false);
    Function *main = Function::Create(type, Function::ExternalLinkage, "main", host);
    return BasicBlock::Create(host.getContext(), "entry", main);
  }

  GlobalVariable *make_array(const Twine &name, int64_t count) {
    ArrayType *type = ArrayType::get(builder_.getDoubleTy(), count);
    return new GlobalVariable(host_, type, false, GlobalValue::InternalLinkage,
                              ConstantAggregateZero::get(type), "array." + name);
  }

  tgt_ir_arg on_host(Value *first, int64_t count, tgt_direction direction) {
    return cg::host_array(first, builder_.getInt64(count * sizeof(double)), direction);
  }

  void launch(const Function &kernel, std::vector<tgt_ir_arg> args) {
    const cg::Grid grid = {{builder_.getInt64(divideCeil(program_.size, kGroupSize))},
                           {builder_.getInt64(kGroupSize)}};
    args.insert(args.begin(), cg::value(builder_.getInt64(program_.size)));
    emitter_.launch(kernel.getName(), grid, args);
  }

  void emit(const Statement &statement) {
    Value *array = host_.getNamedGlobal("array." + statement.array);
    if (statement.kind == Statement::Kind::Assign) {
      launch(*add_assignment_kernel(kernels_, program_, statement), arrays_);
    } else if (statement.kind == Statement::Kind::PrintSum) {
      Value *total = make_array("total", 1);
      launch(*add_sum_kernel(kernels_),
             {on_host(array, program_.size, TGT_MAP_TO), on_host(total, 1, TGT_MAP_TOFROM)});
      results_.emplace_back("sum " + statement.array, total);
    } else {
      Value *element = builder_.CreateConstGEP1_64(builder_.getDoubleTy(), array, statement.index);
      emitter_.update(on_host(element, 1, TGT_MAP_FROM));
      Value *copy = make_array("element", 1);
      builder_.CreateStore(builder_.CreateLoad(builder_.getDoubleTy(), element), copy);
      results_.emplace_back(statement.array + "[" + std::to_string(statement.index) + "]", copy);
    }
  }

  void print(int descriptor, const std::string &format, Value *value) {
    auto *type = FunctionType::get(builder_.getInt32Ty(),
                                   {builder_.getInt32Ty(), builder_.getPtrTy()}, true);
    builder_.CreateCall(
        host_.getOrInsertFunction("dprintf", type),
        {builder_.getInt32(descriptor), builder_.CreateGlobalString(format), value});
  }

  /// Prints the results, or else why there are none.
  void return_status(Value *status) {
    Function *main = builder_.GetInsertBlock()->getParent();
    BasicBlock *succeeded = BasicBlock::Create(host_.getContext(), "succeeded", main);
    BasicBlock *failed = BasicBlock::Create(host_.getContext(), "failed", main);
    builder_.CreateCondBr(builder_.CreateIsNull(status), succeeded, failed);
    builder_.SetInsertPoint(succeeded);
    for (const auto &[label, address] : results_)
      print(1, label + " = %.6g\n", builder_.CreateLoad(builder_.getDoubleTy(), address));
    builder_.CreateRet(builder_.getInt32(0));
    builder_.SetInsertPoint(failed);
    print(2, "error: %s\n",
          builder_.CreateCall(host_.getOrInsertFunction("tgt_error_message", builder_.getPtrTy())));
    builder_.CreateRet(builder_.getInt32(1));
  }

  const Program &program_;
  Module &host_;
  Module &kernels_;
  IRBuilder<> builder_;
  cg::Emitter emitter_;
  std::vector<tgt_ir_arg> arrays_;
  std::vector<std::pair<std::string, Value *>> results_;
};

} // namespace

int main(int argc, char **argv) try {
  std::ifstream source(argc > 1 ? argv[1] : "");
  if (!source)
    throw std::runtime_error("usage: arrayc PROGRAM.arr [TARGETS] > PROGRAM.ll");
  const Program program = parse(source);

  const ExitOnError check("arrayc: ");
  LLVMContext context;
  Module host("program", context);
  Module kernels("kernels", context);
  check(MainBuilder(program, host, kernels).build());
  check(cg::embed(host, kernels, {.targets = argc > 2 ? argv[2] : "host"}));
  outs() << host;
  return 0;
} catch (const std::exception &error) {
  errs() << "arrayc: " << error.what() << "\n";
  return 1;
}
