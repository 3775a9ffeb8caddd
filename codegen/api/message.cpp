#include "api/message.h"

namespace libtarget::codegen {
namespace {

/// Has no destructor, so that a compilation can run while its thread or its process ends.
thread_local std::array<char, 4096> message;

} // namespace

void set_message(StringRef text) {
  *copy(text.trim().take_front(message.size() - 1), message.begin()) = '\0';
}

tgt_status report(Error error) {
  tgt_status status = TGT_SUCCESS;
  handleAllErrors(std::move(error), [&](const ErrorInfoBase &cause) {
    set_message(cause.message());
    const std::error_code code = cause.convertToErrorCode();
    status = code == std::errc::not_supported ? TGT_ERROR_UNSUPPORTED
             : code == std::errc::io_error    ? TGT_ERROR_SYSTEM
                                              : TGT_ERROR_INVALID_ARGUMENT;
  });
  return status;
}

} // namespace libtarget::codegen

const char *tgt_codegen_message(void) { return libtarget::codegen::message.data(); }
