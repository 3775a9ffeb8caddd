#pragma once

#include <libtarget/kernel_abi.h>

/// Calls `function` with each `args[i].data` as a parameter of its own, however many there are.
extern "C" void libtarget_call_with_words(void *function, const tgt_arg *args, size_t count);
