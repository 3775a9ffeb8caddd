#include "support/status.h"

#include "support/thread_exit.h"

#include <cstdlib>
#include <cstring>

namespace libtarget {

Status::Status(tgt_status code, std::string message) : error_(new Error{code, std::move(message)}) {
  assert(code != TGT_SUCCESS);
}

void Status::destroy(Error *error) { delete error; }

Status Status::copy() const { return ok() ? Status() : Status(error_->code, error_->message); }

Status Status::within(std::string_view context) const {
  return ok() ? Status() : fail(error_->code, "{}: {}", context, error_->message);
}

tgt_status LastError::keep(const Status &failure) {
  if (!text_) {
    at_thread_exit(this, [](void *self) {
      std::free(std::exchange(static_cast<LastError *>(self)->text_, nullptr));
    });
  }
  std::free(std::exchange(text_, strdup(failure.message())));
  return failure.code();
}

} // namespace libtarget
