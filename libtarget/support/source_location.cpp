#include "support/source_location.h"

#include "support/format.h"

namespace libtarget {
namespace {

std::string_view field(std::string_view text, int index) {
  for (; index >= 0; --index) {
    const size_t separator = text.find(';');
    if (separator == std::string_view::npos)
      return {};
    text.remove_prefix(separator + 1);
  }
  text = text.substr(0, text.find(';'));
  return text == "unknown" ? std::string_view() : text;
}

} // namespace

std::string site_text(const char *site) {
  if (!site || field(site, 0).empty())
    return {};
  // flang gives all files one name, so its procedure's says more.
  return fmt::format("{}:{}", field(site, field(site, 0) == "FIRModule" ? 1 : 0), field(site, 2));
}

std::string at_site(const char *site, std::string_view text) {
  const std::string place = site_text(site);
  return place.empty() ? std::string(text) : fmt::format("{}: {}", place, text);
}

std::string_view variable_text(const char *name) {
  if (!name)
    return {};
  // flang puts the file first, with its full path.
  return name[0] == ';' ? field(name, name[1] == '/' ? 1 : 0) : name;
}

} // namespace libtarget
