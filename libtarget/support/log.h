#pragma once

#include "support/format.h"

#include <string_view>

namespace libtarget {

/// Writes "libtarget: LABEL: MESSAGE" to the standard error in one piece.
void log_line(std::string_view label, std::string_view message);

/// Warns, unless an earlier warning had the same `topic`.
void warn_once(std::string_view topic, std::string_view message);
inline void warn_once(std::string_view message) { warn_once(message, message); }

} // namespace libtarget
