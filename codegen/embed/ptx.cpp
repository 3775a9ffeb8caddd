#include "embed/ptx.h"

#include "portable/launch_bounds.h"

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

/// 0 for anything but an integer.
uint64_t number_in(StringRef token) {
  uint64_t number = 0;
  token.consume_back("U");
  return to_integer(token, number) ? number : 0;
}

/// Reads what follows `.param`, like ".align 8 .b8 name[16]". Nothing for a type without a size.
std::optional<ImageParameter> read_parameter(ArrayRef<StringRef> tokens) {
  ImageParameter parameter = {0, kAnything};
  StringRef last;
  for (const StringRef token : tokens) {
    if (const uint64_t bits = number_in(token.substr(2)); token.starts_with(".") && bits != 0) {
      parameter.size = bits / 8;
      // nvcc declares a pointer as a plain .u64.
      if (token[1] != 'b')
        parameter.contents = token[1] == 'f' ? kFloatingPoint : kInteger | kPointer;
    } else if (token == ".ptr") {
      parameter.contents = kPointer;
    } else if (last == "[") {
      parameter = {parameter.size * number_in(token), kNoPointer};
    }
    last = token;
  }
  return parameter.size != 0 ? std::optional(parameter) : std::nullopt;
}

std::optional<std::vector<ImageParameter>> read_parameters(ArrayRef<StringRef> heading) {
  std::vector<ImageParameter> parameters;
  for (size_t at = 0; at < heading.size(); ++at) {
    if (heading[at] != ".param")
      continue;
    const std::optional<ImageParameter> parameter = read_parameter(heading.slice(at + 1).take_until(
        [](StringRef token) { return token == "," || token == ")"; }));
    if (!parameter)
      return std::nullopt;
    parameters.push_back(*parameter);
  }
  return parameters;
}

/// Reads the `text` that follows an `.entry`. Nothing if it only declares the kernel.
std::optional<ImageKernel> read_entry(StringRef text) {
  ImageKernel kernel{take_token(text).str()};
  SmallVector<StringRef> heading;
  for (StringRef token; (token = take_token(text)) != "{"; heading.push_back(token))
    if (token.empty() || (token == ";" && !is_contained(heading, ".pragma")))
      return std::nullopt;
  kernel.parameters = read_parameters(heading);
  SmallVector<uint32_t, 3> size;
  for (ArrayRef<StringRef> rest(find(heading, ".reqntid"), heading.end());
       rest.size() >= 2 && (size.empty() || rest[0] == ","); rest = rest.drop_front(2))
    size.push_back(number_in(rest[1]));
  if (!size.empty())
    require_size(kernel.bounds.emplace_back(no_bounds("cuda")), size);
  return kernel;
}

} // namespace

PtxOutline outline_ptx(StringRef text) {
  // The driver reads no further than a zero.
  PtxOutline outline{.is_whole = !text.contains('\0')};
  int64_t depth = 0;
  bool is_in_heading = false;
  StringRef last;
  for (StringRef token; !(token = take_token(text)).empty(); last = token) {
    if (std::optional<ImageKernel> kernel = token == ".entry" ? read_entry(text) : std::nullopt)
      outline.kernels.push_back(std::move(*kernel));
    if (last == ".target" && token.starts_with("sm_") && outline.architecture.empty())
      outline.architecture = token;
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
