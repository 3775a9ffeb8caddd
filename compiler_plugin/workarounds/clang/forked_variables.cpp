// In a device's module, LLVM 22's OpenMP optimiser takes a local variable for one thread's own if
// its address goes nowhere but to a parallel region. On the host device it then reuses, after a
// barrier, the value that a thread itself has stored.
#include "passes.h"

#include <llvm/IR/InlineAsm.h>

namespace libtarget::compiler_plugin {

void capture_forked_variables(Module &module) {
  constexpr unsigned kFirstVariable = 3;
  for (const char *name : {"__kmpc_fork_call", "__kmpc_fork_teams"}) {
    for (CallInst *fork : calls_to(module, name)) {
      IRBuilder<> builder(fork);
      InlineAsm *capture = InlineAsm::get(
          FunctionType::get(builder.getVoidTy(), {builder.getPtrTy()}, false), "", "X", true);
      for (Value *variable : drop_begin(fork->args(), kFirstVariable)) {
        if (variable->getType() == builder.getPtrTy())
          builder.CreateCall(capture, {variable})->setDoesNotThrow();
      }
    }
  }
}

} // namespace libtarget::compiler_plugin
