#include "core/host_calls/services.h"

#include "device_runtime/host_call_protocol.h"

#include <cstdio>

namespace libtarget::host_calls {
namespace {

Status report_failure(Request &request) {
  const std::string_view file = request.get_bytes();
  const auto line = request.get<uint32_t>();
  const std::string_view function = request.get_bytes();
  const auto team = request.get<uint32_t>();
  const auto thread = request.get<uint32_t>();
  const std::string text = fmt::format("{}:{}: {}: team {}, thread {}: Assertion `{}` failed.\n",
                                       file, line, function, team, thread, request.get_bytes());
  // HIP 5 and 6 abort at the trap that follows. Another stream may be locked for a read.
  std::fflush(stdout);
  std::fputs(text.c_str(), stderr);
  return {};
}

} // namespace

Status serve(Request &request, Reply &reply) {
  using host_interface::Service;
  const auto service = request.get<Service>();
  switch (service) {
  case Service::kFailure:
    return report_failure(request);
  case Service::kCLibrary:
    return serve_c_library(request, reply);
  case Service::kFortran:
    return serve_fortran(request, reply);
  }
  return fail(TGT_ERROR_UNSUPPORTED,
              "it asks for the host service {}, which this libtarget lacks.\n  Update libtarget.",
              static_cast<uint32_t>(service));
}

} // namespace libtarget::host_calls
