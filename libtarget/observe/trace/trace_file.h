#pragma once

#include "support/output_file.h"

namespace libtarget::tools {

/// A Chrome trace that is whole JSON between events, with no closing step: they go
/// straight into the file's pages, each followed by the closing brackets and then by spaces.
class TraceFile {
public:
  TraceFile() = default;
  TraceFile(const TraceFile &) = delete;

  Status open(std::string_view pattern, bool is_taken);
  /// After a failure, which it reports once, it drops all events.
  void append(std::string_view event);
  /// Cuts the spaces off. More events may still follow.
  void trim();
  /// Lets go of the file without changing it.
  void close();

private:
  Status move_window(size_t room);
  void unmap();

  OutputFile file_;
  char *window_ = nullptr;
  size_t window_start_ = 0;
  size_t file_bytes_ = 0; ///< Also the window's end.
  size_t closing_ = 0;    ///< Where the brackets are.
  bool is_empty_ = true;
};

} // namespace libtarget::tools
