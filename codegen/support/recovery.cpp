#include "support/recovery.h"

#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>

#include <csetjmp>
#include <mutex>

namespace libtarget::codegen {
namespace {

thread_local std::jmp_buf *recovery_point = nullptr;
thread_local std::string fatal_reason;

void on_fatal_error(void * /*data*/, const char *reason, bool /*is_crash*/) {
  if (recovery_point == nullptr) {
    // The caller's own use of LLVM, on another thread. LLVM ends the process when this returns.
    errs() << "LLVM ERROR: " << reason << "\n";
    return;
  }
  fatal_reason = reason;
  std::longjmp(*recovery_point, 1);
}

/// LLVM has one handler for the process, so it is ours while any thread compiles.
class SharedHandler {
public:
  SharedHandler() {
    const std::lock_guard guard(mutex_);
    if (users_++ == 0) {
      remove_fatal_error_handler();
      install_fatal_error_handler(on_fatal_error);
    }
  }

  ~SharedHandler() {
    recovery_point = nullptr;
    const std::lock_guard guard(mutex_);
    if (--users_ == 0)
      remove_fatal_error_handler();
  }

private:
  static inline std::mutex mutex_;
  static inline unsigned users_ = 0;
};

} // namespace

QuietContext::QuietContext() { setDiagnosticHandlerCallBack(collect, this); }

void QuietContext::collect(const DiagnosticInfo *diagnostic, void *self) {
  auto &context = *static_cast<QuietContext *>(self);
  const DiagnosticSeverity severity = diagnostic->getSeverity();
  if (severity != DS_Error && severity != DS_Warning)
    return;
  std::string text;
  raw_string_ostream stream(text);
  DiagnosticPrinterRawOStream printer(stream);
  diagnostic->print(printer);
  if (severity == DS_Warning)
    context.warn(StringRef(text).trim());
  else if (context.error_.empty())
    context.error_ = StringRef(text).trim();
}

Error QuietContext::take_error() {
  return error_.empty() ? Error::success() : unsupported(std::exchange(error_, {}));
}

Error recover_from_fatal_errors(function_ref<Error()> work) {
  const SharedHandler handler;
  std::jmp_buf point;
  if (setjmp(point) != 0)
    return unsupported("LLVM cannot compile the module: " + StringRef(fatal_reason).trim());
  recovery_point = &point;
  return work();
}

} // namespace libtarget::codegen
