// The host's C library, as device_runtime/stdio/protocol.h lets kernels call it.
#include "core/host_calls/formats.h"
#include "core/host_calls/services.h"
#include "device_runtime/stdio/protocol.h"
#include "support/kernel_exit.h"

#include <unistd.h>

#include <bit>
#include <cerrno>
#include <cstdlib>

/// Only the program of `tgt replay` defines it.
extern "C" [[gnu::weak, gnu::visibility("default")]] void tgt_before_file_change();

namespace libtarget::host_calls {
namespace {

using host_interface::CFunction;

Status refuse_function(CFunction function) {
  return fail(TGT_ERROR_UNSUPPORTED,
              "it calls the host's C function {}, which this libtarget lacks.\n  Update libtarget.",
              static_cast<uint32_t>(function));
}

void announce_file_change() {
  if (tgt_before_file_change)
    tgt_before_file_change();
}

/// Takes that of a file that is about to be opened.
std::string get_mode(Request &request) {
  std::string mode = request.get_string();
  if (!mode.starts_with('r') || mode.find('+') != std::string::npos)
    announce_file_change();
  return mode;
}

std::FILE *to_stream(uintptr_t handle) {
  switch (handle) {
  case host_interface::kStandardInput:
    return stdin;
  case host_interface::kStandardOutput:
    return stdout;
  case host_interface::kStandardError:
    return stderr;
  default:
    return reinterpret_cast<std::FILE *>(handle);
  }
}

/// One of the device's, which is filled as `snprintf` fills one.
struct TextBuffer {
  explicit TextBuffer(Request &request)
      : place(request.get<uintptr_t>()), capacity(request.get<size_t>()) {}

  /// Gives the whole text's length.
  int64_t fill(Reply &reply, std::string_view text) const {
    if (capacity != 0)
      store(reply, place, std::string(text.substr(0, capacity - 1)) + '\0');
    return std::ssize(text);
  }

  uintptr_t place;
  size_t capacity;
};

template <typename Bits, typename Real>
int64_t parse_real(Real (*parse)(const char *, char **), Request &request, Reply &reply) {
  const std::string text = request.get_string();
  char *end = nullptr;
  const Real value = parse(text.c_str(), &end);
  const size_t used = end - text.c_str();
  store(reply, request.get<uintptr_t>(), {reinterpret_cast<const char *>(&used), sizeof used});
  return static_cast<int64_t>(std::bit_cast<Bits>(value));
}

/// In parts, since a program may offer far more room than the file needs.
int64_t read_bytes(std::FILE *stream, Request &request, Reply &reply) {
  const auto place = request.get<uintptr_t>();
  const auto wanted = request.get<size_t>();
  constexpr size_t kPartBytes = size_t{64} << 10U;
  std::string part(std::min(wanted, kPartBytes), '\0');
  size_t total = 0;
  for (bool has_more = true; has_more && total < wanted;) {
    const size_t asked = std::min(part.size(), wanted - total);
    const size_t count = std::fread(part.data(), 1, asked, stream);
    store(reply, place + total, {part.data(), count});
    total += count;
    has_more = count == asked;
  }
  return static_cast<int64_t>(total);
}

/// Not with `fgets`, which does not tell the length of a line that has a zero in it.
bool read_line(std::FILE *stream, Request &request, Reply &reply) {
  const auto place = request.get<uintptr_t>();
  const int capacity = request.get<int>();
  std::string line;
  int letter = 0;
  while (std::ssize(line) + 1 < capacity && letter != '\n' && (letter = std::getc(stream)) != EOF)
    line += static_cast<char>(letter);
  if (capacity <= 0 || (letter == EOF && (line.empty() || std::feof(stream) == 0)))
    return false;
  store(reply, place, line + '\0');
  return true;
}

Result<int64_t> print(std::FILE *stream, Request &request, Reply &reply) {
  TGT_TRY_VALUE(text, format_text(request, reply));
  return text && std::fwrite(text->data(), 1, text->size(), stream) == text->size()
             ? std::ssize(*text)
             : -1;
}

Result<int64_t> call_on_stream(CFunction function, Request &request, Reply &reply) {
  std::FILE *stream = to_stream(request.get<uintptr_t>());
  if (!stream)
    return fail(TGT_ERROR_INVALID_ARGUMENT,
                "it passes a null 'FILE *' to the C library.\n  Check what 'fopen' returns.");
  switch (function) {
  case CFunction::kPrint:
    return print(stream, request, reply);
  case CFunction::kScan:
    return scan_text(stream, nullptr, request, reply);
  case CFunction::kRead:
    return read_bytes(stream, request, reply);
  case CFunction::kReadLine:
    return read_line(stream, request, reply) ? 1 : 0;
  case CFunction::kReadByte:
    return std::getc(stream);
  case CFunction::kUnread:
    return std::ungetc(request.get<int>(), stream);
  case CFunction::kWrite: {
    const std::string_view bytes = request.get_bytes();
    return bytes.empty() ? 0
                         : static_cast<int64_t>(std::fwrite(bytes.data(), 1, bytes.size(), stream));
  }
  case CFunction::kFlush:
    return std::fflush(stream);
  case CFunction::kSeek: {
    const auto offset = request.get<int64_t>();
    return std::fseek(stream, offset, request.get<int>());
  }
  case CFunction::kTell:
    return std::ftell(stream);
  case CFunction::kIsAtEnd:
    return std::feof(stream);
  case CFunction::kHasError:
    return std::ferror(stream);
  case CFunction::kClearError:
    std::clearerr(stream);
    return 0;
  case CFunction::kSetBuffering:
    return std::setvbuf(stream, nullptr, request.get<int>(), 0);
  case CFunction::kReopen: {
    const std::string path = request.get_string();
    const char *name = request.get<uint8_t>() != 0 ? path.c_str() : nullptr;
    return std::freopen(name, get_mode(request).c_str(), stream) ? 1 : 0;
  }
  case CFunction::kClose:
    return std::fclose(stream);
  default:
    return refuse_function(function);
  }
}

Result<int64_t> call_without_stream(CFunction function, Request &request, Reply &reply) {
  switch (function) {
  case CFunction::kFormat: {
    const TextBuffer buffer(request);
    TGT_TRY_VALUE(text, format_text(request, reply));
    return text ? buffer.fill(reply, *text) : -1;
  }
  case CFunction::kScanText:
    return scan_text(nullptr, request.get_string().c_str(), request, reply);
  case CFunction::kParseDouble:
    return parse_real<uint64_t>(std::strtod, request, reply);
  case CFunction::kParseFloat:
    return parse_real<uint32_t>(std::strtof, request, reply);
  case CFunction::kOpen: {
    const std::string path = request.get_string();
    return reinterpret_cast<intptr_t>(std::fopen(path.c_str(), get_mode(request).c_str()));
  }
  case CFunction::kOpenTemporary:
    return reinterpret_cast<intptr_t>(std::tmpfile());
  case CFunction::kRemove:
    announce_file_change();
    return std::remove(request.get_string().c_str());
  case CFunction::kRename: {
    announce_file_change();
    const std::string from = request.get_string();
    return std::rename(from.c_str(), request.get_string().c_str());
  }
  case CFunction::kFlushAll:
    return std::fflush(nullptr);
  case CFunction::kPrintError: {
    const std::string prefix = request.get_string();
    errno = request.get<int>();
    std::perror(prefix.c_str());
    return errno = 0;
  }
  case CFunction::kDescribeError: {
    const char *text = std::strerror(request.get<int>());
    return TextBuffer(request).fill(reply, text);
  }
  case CFunction::kGetEnvironment: {
    const char *value = std::getenv(request.get_string().c_str());
    return value ? TextBuffer(request).fill(reply, value) : -1;
  }
  case CFunction::kExit:
    exit_for_kernel(request.get<int>());
    return 0;
  case CFunction::kExitAtOnce:
    std::fflush(nullptr);
    _exit(request.get<int>());
  default:
    return refuse_function(function);
  }
}

} // namespace

Status serve_c_library(Request &request, Reply &reply) {
  const auto function = request.get<CFunction>();
  errno = 0;
  TGT_TRY_VALUE(result, function >= CFunction::kPrint
                            ? call_on_stream(function, request, reply)
                            : call_without_stream(function, request, reply));
  const int error = errno;
  reply.put(uintptr_t{0});
  reply.put(result);
  reply.put(error);
  return {};
}

} // namespace libtarget::host_calls
