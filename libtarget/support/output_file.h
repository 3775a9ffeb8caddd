#pragma once

#include "support/status.h"

namespace libtarget {

/// A file that a tool fills, and that no other process's tool writes to while it is open.
class OutputFile {
public:
  OutputFile() = default;
  OutputFile(OutputFile &&other) noexcept { *this = std::move(other); }
  OutputFile &operator=(OutputFile &&other) noexcept;
  ~OutputFile();

  /// Makes it empty. In `pattern`, %r is the rank, %p the process id and %% a percent sign. If
  /// another process has the file, or `is_taken`, the process id is added to the name.
  static Result<OutputFile> create(std::string_view pattern, bool is_taken = false);
  /// Makes the file hold `text`, unless another process has it.
  static Status prepare(std::string_view pattern, std::string_view text);

  int descriptor() const { return descriptor_; }
  const std::string &path() const { return path_; }
  Status append(std::string_view text) const;

private:
  /// False if another process has it.
  Result<bool> open(std::string path);

  int descriptor_ = -1;
  std::string path_;
};

} // namespace libtarget
