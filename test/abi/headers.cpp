// What the headers promise at compile time. It is built with -fshort-enums.
#include <libtarget/plugin.h>

static_assert(TGT_VERSION_MAJOR == PROJECT_MAJOR && TGT_VERSION_MINOR == PROJECT_MINOR);

/// The enums that are passed by value must hold what later releases add.
template <typename... Enums>
constexpr bool kHaveRoom =
    ((sizeof(Enums) == 4 && static_cast<Enums>(INT32_MAX) == INT32_MAX) && ...);

static_assert(
    kHaveRoom<tgt_status, tgt_memory_kind, tgt_copy_direction, tgt_stream_kind, tgt_fork_phase>);
