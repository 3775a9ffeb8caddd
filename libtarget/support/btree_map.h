/// Abseil's B-trees, without the <iostream> that they include and do not use. Its initialiser would
/// link the locales into the runtime, and set them up whenever a program starts.
#pragma once

#ifdef _GLIBCXX_IOSTREAM
#include <absl/container/btree_map.h>
#else
#define _GLIBCXX_IOSTREAM
#include <absl/container/btree_map.h>
#undef _GLIBCXX_IOSTREAM
#endif
