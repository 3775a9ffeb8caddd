#include "embed/ptx.h"

namespace libtarget::codegen {
namespace {

bool is_in_word(char letter) { return isAlnum(letter) || StringRef("_$%").contains(letter); }

/// Takes the next word, directive, string or sign off `text`. Empty at its end.
StringRef take_token(StringRef &text) {
  for (text = text.ltrim(); text.starts_with("//") || text.starts_with("/*"); text = text.ltrim())
    text = text.drop_front(2).split(text.starts_with("//") ? "\n" : "*/").second;
  size_t length = 1;
  if (text.starts_with("\"")) {
    while (length < text.size() && text[length] != '"')
      length += text[length] == '\\' ? 2 : 1;
    ++length;
  } else if (!text.empty() && (text.front() == '.' || is_in_word(text.front()))) {
    length = text.find_if_not(is_in_word, 1);
  }
  const StringRef token = text.take_front(length);
  text = text.drop_front(token.size());
  return token;
}

} // namespace

PtxOutline outline_ptx(StringRef text) {
  // The driver reads no further than a zero.
  PtxOutline outline{.is_whole = !text.contains('\0')};
  int64_t depth = 0;
  bool is_in_heading = false;
  StringRef last;
  for (StringRef token; !(token = take_token(text)).empty(); last = token) {
    if (last == ".target" && token.starts_with("sm_") && outline.architecture.empty())
      outline.architecture = token;
    else if (last == ".entry")
      outline.kernels.push_back(token.str());
    else if (token == ".entry" || token == ".func" || token == ".visible")
      is_in_heading = true;
    else if (token == "{" || token == "(")
      ++depth;
    else if (token == "}" || token == ")")
      --depth;
    if (token == "{" || token == ";")
      is_in_heading = false;
  }
  outline.is_whole &= depth == 0 && !is_in_heading;
  return outline;
}

} // namespace libtarget::codegen
