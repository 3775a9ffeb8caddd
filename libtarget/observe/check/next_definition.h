#pragma once

#include <dlfcn.h>

#include <atomic>

/// The definition that the program would have had without this library.
#define TGT_NEXT(function)                                                                         \
  [] {                                                                                             \
    constinit static std::atomic<void *> found = nullptr;                                          \
    if (!found)                                                                                    \
      found = dlsym(RTLD_NEXT, #function);                                                         \
    return reinterpret_cast<decltype(&(function))>(found.load());                                  \
  }()
