/// Makes the bytes of images, without LLVM.
#pragma once

#include <cstdint>
#include <fstream>
#include <initializer_list>
#include <iterator>
#include <string>

namespace libtarget::test {

inline std::string read_file(const char *path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

/// LLVM's container around `code`, laid out as version 1, or as version 2 for any other number.
inline std::string offload_binary(uint32_t version, const std::string &code,
                                  const std::string &triple, const std::string &architecture) {
  using namespace std::string_literals;
  constexpr uint64_t kEntryAt = 32;
  constexpr uint64_t kPairsAt = kEntryAt + 40;
  const uint64_t text_at = kPairsAt + (version == 1 ? 32 : 48);
  const std::string text = "triple\0arch\0"s + triple + '\0' + architecture + '\0';
  const uint64_t code_at = text_at + text.size();

  std::string bytes;
  const auto append = [&](std::initializer_list<uint64_t> words) {
    bytes.append(reinterpret_cast<const char *>(words.begin()), words.size() * sizeof(uint64_t));
  };
  const auto append_pair = [&](uint64_t key, uint64_t value, uint64_t value_size) {
    append({text_at + key, text_at + value});
    if (version != 1)
      append({value_size});
  };
  append({uint64_t{version} << 32U | 0xad10ff10, code_at + code.size(), kEntryAt,
          version == 1 ? 40U : 1U});
  append({0x10001, kPairsAt, 2, code_at, code.size()});
  append_pair(0, 12, triple.size());
  append_pair(7, 12 + triple.size() + 1, architecture.size());
  return bytes + text + code;
}

} // namespace libtarget::test
