#include "hand_built_module.h"

#include "offload_binary.h"

extern "C" void __tgt_register_lib(const void *descriptor);
extern "C" void __tgt_unregister_lib(const void *descriptor);

namespace libtarget::test {
namespace {

constexpr tgt_parameter kBufferAndDigit[] = {{TGT_PARAMETER_BUFFER, 4, 4, "data"},
                                             {TGT_PARAMETER_VALUE, 4, 4, "digit"}};

} // namespace

const tgt_kernel record{TGT_HANDLE_VERSION, 1, kBufferAndDigit, "record"};
const tgt_kernel append_digit{TGT_HANDLE_VERSION, 2, kBufferAndDigit, "append_digit"};
const tgt_kernel fail_in_group{TGT_HANDLE_VERSION, 1, &kBufferAndDigit[1], "fail_in_group"};
const tgt_kernel await_flag{TGT_HANDLE_VERSION, 1, kBufferAndDigit, "await_flag"};
const tgt_kernel meet{TGT_HANDLE_VERSION, 1, kBufferAndDigit, "meet"};
const tgt_kernel log_at_exit{TGT_HANDLE_VERSION, 1, kBufferAndDigit, "log_at_exit"};
const tgt_global counter{TGT_HANDLE_VERSION, 4, 4, "counter"};

std::vector<Entry> native_entries() {
  std::vector<Entry> entries = {
      {.kind = TGT_OFFLOAD_ENTRY_KIND, .address = &counter, .name = counter.name, .size = 4}};
  for (const auto *kernel :
       {&record, &append_digit, &fail_in_group, &await_flag, &meet, &log_at_exit})
    entries.push_back({.kind = TGT_OFFLOAD_ENTRY_KIND, .address = kernel, .name = kernel->name});
  return entries;
}

const std::string &test_image() {
  static const std::string bytes = read_file(TEST_IMAGE);
  return bytes;
}

HandBuiltModule::HandBuiltModule(std::vector<std::string> images,
                                 std::span<const std::byte> entries, void *)
    : images_(std::move(images)), entries_(entries.begin(), entries.end()) {
  const std::byte *first = entries_.data();
  const std::byte *last = first + entries_.size();
  for (const std::string &image : images_)
    image_records_.push_back({image.data(), image.data() + image.size(), first, last});
  descriptor_ = {reinterpret_cast<const void *>(images_.size()), image_records_.data(), first,
                 last};
  __tgt_register_lib(&descriptor_);
}

HandBuiltModule::~HandBuiltModule() { __tgt_unregister_lib(&descriptor_); }

} // namespace libtarget::test
