#include "support/output_file.h"

#include "support/rank.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

namespace libtarget {
namespace {

std::string expand(std::string_view pattern) {
  std::string name;
  for (size_t i = 0; i < pattern.size(); ++i) {
    const std::string_view pair = pattern.substr(i, 2);
    const bool is_number = pair == "%r" || pair == "%p";
    name += is_number ? std::to_string(pair == "%r" ? job_rank().value_or(0) : getpid())
                      : std::string(1, pair[0]);
    i += is_number || pair == "%%" ? 1 : 0;
  }
  return name;
}

Status write_failure(const std::string &path) {
  return fail(TGT_ERROR_SYSTEM, "cannot write '{}': {}", path, std::strerror(errno));
}

} // namespace

OutputFile &OutputFile::operator=(OutputFile &&other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  std::swap(path_, other.path_);
  return *this;
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0)
    close(descriptor_);
}

Result<bool> OutputFile::open(std::string path) {
  *this = {};
  path_ = std::move(path);
  descriptor_ = ::open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (descriptor_ < 0)
    return write_failure(path_);
  if (flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    return false;
  // A pipe or a terminal has nothing to cut.
  if (ftruncate(descriptor_, 0) != 0 && errno != EINVAL)
    return write_failure(path_);
  return true;
}

Result<OutputFile> OutputFile::create(std::string_view pattern, bool is_taken) {
  OutputFile file;
  const std::string path = expand(pattern);
  if (!is_taken || pattern.find("%p") != std::string_view::npos) {
    TGT_TRY_VALUE(is_ours, file.open(path));
    if (is_ours)
      return file;
  }
  TGT_TRY_VALUE(is_ours, file.open(fmt::format("{}.{}", path, getpid())));
  if (!is_ours)
    return fail(TGT_ERROR_SYSTEM, "another process is writing '{}'; put %r in the name", path);
  return file;
}

Status OutputFile::prepare(std::string_view pattern, std::string_view text) {
  OutputFile file;
  TGT_TRY_VALUE(is_ours, file.open(expand(pattern)));
  const bool is_regular = lseek(file.descriptor_, 0, SEEK_CUR) == 0;
  return is_ours && is_regular ? file.append(text) : Status();
}

Status OutputFile::append(std::string_view text) const {
  while (!text.empty()) {
    const ssize_t written = write(descriptor_, text.data(), text.size());
    if (written < 0 && errno != EINTR)
      return write_failure(path_);
    text.remove_prefix(std::max<ssize_t>(written, 0));
  }
  return {};
}

} // namespace libtarget
