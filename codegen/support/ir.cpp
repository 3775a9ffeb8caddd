#include "support/ir.h"

#include <llvm/AsmParser/LLParser.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Support/SourceMgr.h>

namespace libtarget::codegen {
namespace {

/// LLVM's usual entry points verify a module that has debug info, and abort if it is broken. Both
/// readers below stop short of that step.
Expected<std::unique_ptr<Module>> parse_text(MemoryBufferRef input, LLVMContext &context) {
  const StringRef text = without_byte_order_mark(input.getBuffer());
  SourceMgr sources;
  const unsigned id = sources.AddNewSourceBuffer(
      MemoryBuffer::getMemBufferCopy(text, input.getBufferIdentifier()), SMLoc());
  auto module = std::make_unique<Module>("", context);
  SMDiagnostic diagnostic;
  LLParser parser(sources.getMemoryBuffer(id)->getBuffer(), sources, diagnostic, module.get(),
                  nullptr, context);
  if (!parser.Run(/*UpgradeDebugInfo=*/false))
    return module;
  return invalid(input.getBufferIdentifier() + ":" + Twine(diagnostic.getLineNo()) + ":" +
                 Twine(diagnostic.getColumnNo() + 1) + ": invalid IR: " + diagnostic.getMessage());
}

Error verify(const Module &module, StringRef name) {
  std::string problem;
  raw_string_ostream stream(problem);
  for (const Function &function : module)
    if (!function.isDeclaration() && verifyFunction(function, &stream))
      return invalid(name + ": invalid IR in '" + function.getName() +
                     "': " + StringRef(problem).trim());
  if (verifyModule(module, &stream))
    return invalid(name + ": invalid IR: " + StringRef(problem).trim());
  return Error::success();
}

Expected<std::unique_ptr<Module>> parse_bitcode(MemoryBufferRef input, LLVMContext &context) {
  const auto damaged = [&](Error error) {
    return invalid(input.getBufferIdentifier() +
                   ": invalid bitcode: " + toString(std::move(error)));
  };
  Expected<std::unique_ptr<Module>> module = getLazyBitcodeModule(input, context);
  if (!module)
    return damaged(module.takeError());
  for (Function &function : **module)
    if (Error error = function.materialize())
      return damaged(std::move(error));
  std::string problem;
  raw_string_ostream stream(problem);
  bool broken_debug_info = false;
  if (getDebugMetadataVersionFromModule(**module) != 0 &&
      verifyModule(**module, &stream, &broken_debug_info))
    return verify(**module, input.getBufferIdentifier());
  if (Error error = (*module)->materializeAll())
    return damaged(std::move(error));
  return module;
}

} // namespace

Expected<std::unique_ptr<Module>> read_module(MemoryBufferRef input, LLVMContext &context) {
  const bool is_bitcode = input.getBuffer().starts_with("BC\xC0\xDE") ||
                          input.getBuffer().starts_with("\xDE\xC0\x17\x0B");
  auto module = is_bitcode ? parse_bitcode(input, context) : parse_text(input, context);
  if (!module)
    return module;
  if (Error error = verify(**module, input.getBufferIdentifier()))
    return error;
  // Where the file was must not show in the output.
  (*module)->setModuleIdentifier("kernels");
  (*module)->setSourceFileName("kernels");
  return module;
}

std::string to_bitcode(const Module &module) {
  std::string bytes;
  raw_string_ostream stream(bytes);
  WriteBitcodeToFile(module, stream);
  return bytes;
}

std::vector<CallInst *> calls_to(Module &module, StringRef name) {
  std::vector<CallInst *> calls;
  if (Function *function = module.getFunction(name))
    for (Use &use : function->uses())
      if (auto *call = dyn_cast<CallInst>(use.getUser()); call != nullptr && call->isCallee(&use))
        calls.push_back(call);
  return calls;
}

void replace_calls(Module &module, StringRef name,
                   function_ref<Value *(IRBuilder<> &, CallInst &)> build) {
  for (CallInst *call : calls_to(module, name)) {
    IRBuilder<> builder(call);
    Value *replacement = build(builder, *call);
    if (!call->use_empty())
      call->replaceAllUsesWith(replacement);
    call->eraseFromParent();
  }
  if (Function *function = module.getFunction(name); function != nullptr && function->use_empty())
    function->eraseFromParent();
}

SetVector<GlobalValue *> dependents_of(Value &value) {
  SetVector<Value *> reached;
  reached.insert(&value);
  SetVector<GlobalValue *> dependents;
  for (size_t next = 0; next < reached.size(); ++next) {
    for (User *user : reached[next]->users()) {
      auto *instruction = dyn_cast<Instruction>(user);
      Value *owner = instruction != nullptr ? instruction->getFunction() : user;
      reached.insert(owner);
      if (auto *global = dyn_cast<GlobalValue>(owner))
        dependents.insert(global);
    }
  }
  return dependents;
}

Function *
change_signature(Function &old, FunctionType *type,
                 function_ref<std::vector<Value *>(IRBuilder<> &, Function &)> arguments) {
  Function *changed = Function::Create(type, old.getLinkage(), 0, "");
  old.getParent()->getFunctionList().insert(old.getIterator(), changed);
  changed->takeName(&old);
  changed->setVisibility(old.getVisibility());
  changed->setSubprogram(old.getSubprogram());
  // The other attributes state facts about the old parameters and body.
  for (const Attribute &attribute : old.getAttributes().getFnAttrs())
    if (attribute.isStringAttribute() || attribute.hasAttribute(Attribute::Convergent))
      changed->addFnAttr(attribute);
  changed->setDoesNotThrow();

  IRBuilder<> builder(BasicBlock::Create(old.getContext(), "arguments", changed));
  BasicBlock *body = &old.getEntryBlock();
  changed->splice(changed->end(), &old);
  builder.SetInsertPoint(builder.CreateBr(body));
  const std::vector<Value *> values = arguments(builder, *changed);
  for (Argument &parameter : old.args())
    parameter.replaceAllUsesWith(values[parameter.getArgNo()]);
  old.eraseFromParent();
  gather_allocas(*changed);
  return changed;
}

std::vector<AllocaInst *> gather_allocas(Function &function) {
  std::vector<AllocaInst *> allocas;
  for (Instruction &instruction : make_early_inc_range(instructions(function))) {
    auto *alloca = dyn_cast<AllocaInst>(&instruction);
    if (alloca != nullptr && isa<Constant>(alloca->getArraySize()))
      allocas.push_back(alloca);
    else if (instruction.isLifetimeStartOrEnd())
      instruction.eraseFromParent();
  }
  BasicBlock &entry = function.getEntryBlock();
  for (AllocaInst *alloca : reverse(allocas))
    if (alloca != &entry.front())
      alloca->moveBefore(entry, entry.begin());
  return allocas;
}

GlobalVariable *make_constant(Module &module, Constant *value, const Twine &name) {
  return new GlobalVariable(module, value->getType(), /*isConstant=*/true,
                            GlobalValue::PrivateLinkage, value, name);
}

} // namespace libtarget::codegen
