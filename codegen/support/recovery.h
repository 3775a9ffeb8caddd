// Keeps LLVM from printing, or from ending the process, when it meets code that it cannot compile.
#pragma once

#include "support/common.h"

#include <mutex>

namespace libtarget::codegen {

/// A context that collects its diagnostics. LLVM's default is to print an error and exit.
class QuietContext : public LLVMContext {
public:
  QuietContext();

  /// Only for a context that is a QuietContext, as all of this library's are.
  static QuietContext &of(const Module &module) {
    return static_cast<QuietContext &>(module.getContext());
  }

  void warn(const Twine &message) { warnings_ += (message + "\n").str(); }
  const std::string &warnings() const { return warnings_; }
  /// The first error since the last call, if any.
  Error take_error();

private:
  static void collect(const DiagnosticInfo *diagnostic, void *self);

  std::string error_;
  std::string warnings_;
};

/// While any of these exists, LLVM's fatal errors and the signals of a crash come to this library.
/// Those of threads that are not compiling are passed on.
class ErrorHandlers {
public:
  ErrorHandlers();
  ErrorHandlers(const ErrorHandlers &) = delete;
  ~ErrorHandlers();

private:
  static inline std::mutex mutex_;
  static inline unsigned users_ = 0;
};

/// Runs `work`, and turns what ErrorHandlers catch on this thread into a result. Whatever `work`
/// had allocated by then is leaked, because LLVM's objects are in no state to be destroyed.
Error recover_from_fatal_errors(function_ref<Error()> work);

} // namespace libtarget::codegen
