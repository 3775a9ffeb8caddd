// The device half of the compiler: plain LLVM IR, for no target in particular.
#pragma once

#include "syntax.h"

#include <llvm/IR/Module.h>

/// Adds `NAME(i64 size, ptr array...)`, which takes every array of the program.
llvm::Function *add_assignment_kernel(llvm::Module &module, const Program &program,
                                      const Statement &assignment);

/// Adds `NAME(i64 size, ptr array, ptr total)`, which adds the elements to the total.
llvm::Function *add_sum_kernel(llvm::Module &module);
