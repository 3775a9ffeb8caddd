// An environment with a variable on each line, and the descriptions that compilers pass.
#include "support/settings.h"
#include "fuzzer.h"
#include "support/setting_values.h"
#include "support/source_location.h"

#include <algorithm>

void libtarget::test::fuzz(Bytes input) {
  std::string text(as_text(input));
  insist(parse_bytes(text) == parse_bytes(" " + normalize_word(text) + "\r\n"));
  insist(variable_text(text.c_str()).size() + site_text(text.c_str()).size() <= 2 * text.size());

  std::ranges::replace(text, '\n', '\0');
  std::vector<const char *> environment;
  for (size_t at = 0; at < text.size(); at += std::strlen(environment.back()) + 1)
    environment.push_back(&text[at]);
  environment.push_back(nullptr);
  const Settings settings = Settings::read(environment.data());
  insist(settings.host_devices >= 0 && settings.host_devices <= kMaxHostDevices);
  insist(settings.problems.size() < environment.size());
}
