#pragma once

#include <cctype>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <string>
#include <string_view>

namespace gpusim {

/// Splits PTX into words, which include their dots, strings and single marks.
class PtxTokens {
public:
  explicit PtxTokens(const char *text) : next_(text) { take(); }

  /// Empty at the end.
  std::string_view peek() const { return token_; }
  int line() const { return line_; }

  std::string_view take() {
    const std::string_view taken = token_;
    skip_blanks();
    const char *start = next_;
    if (*next_ == '"')
      next_ += 1 + std::strcspn(next_ + 1, "\"");
    while (is_in_word(*next_))
      ++next_;
    if (*next_ != '\0' && (next_ == start || *start == '"'))
      ++next_;
    token_ = {start, static_cast<size_t>(next_ - start)};
    return taken;
  }

  bool accept(std::string_view token) {
    const bool is_next = token_ == token;
    if (is_next)
      take();
    return is_next;
  }

  static uint64_t number(std::string_view token) {
    return std::strtoull(std::string(token).c_str(), nullptr, 0);
  }

private:
  static bool is_in_word(char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '$' || c == '%' ||
           c == '.';
  }

  void skip_blanks() {
    for (bool in_comment = false; *next_ != '\0'; ++next_) {
      line_ += *next_ == '\n' ? 1 : 0;
      if (next_[0] == (in_comment ? '*' : '/') && next_[1] == (in_comment ? '/' : '*')) {
        in_comment = !in_comment;
        ++next_;
      } else if (!in_comment && next_[0] == '/' && next_[1] == '/') {
        next_ += std::strcspn(next_, "\n") - 1;
      } else if (!in_comment && std::isspace(static_cast<unsigned char>(*next_)) == 0) {
        return;
      }
    }
  }

  const char *next_;
  std::string_view token_;
  int line_ = 1;
};

} // namespace gpusim
