// A signature, and a launch of it. Whatever the runtime lets through must fit that signature.
#include "fuzzer.h"

#include <libtarget/runtime.h>

#include <fuzzer/FuzzedDataProvider.h>

namespace libtarget::test {
namespace {

std::span<const tgt_parameter> signature;
alignas(4096) char memory[8192];

int32_t check_arguments(const tgt_call_frame *frame) {
  insist(frame->arg_count == signature.size());
  for (size_t i = 0; i < signature.size(); ++i) {
    const auto [data, size] = frame->args[i];
    insist(reinterpret_cast<uintptr_t>(data) % signature[i].alignment == 0 && (data || size == 0));
    if (signature[i].kind == TGT_PARAMETER_BUFFER)
      insist(size == 0 || size >= signature[i].size);
    else
      insist(size == signature[i].size && (size == 0 || std::memcmp(data, memory, size) == 0));
  }
  return 0;
}

tgt_dim3 take_extent(FuzzedDataProvider &data, uint32_t most) {
  const auto take = [&] { return data.ConsumeIntegralInRange<uint32_t>(0, most); };
  return {take(), take(), take()};
}

} // namespace

void fuzz(Bytes input) {
  FuzzedDataProvider data(reinterpret_cast<const uint8_t *>(input.data()), input.size());
  const auto byte = [&] { return data.ConsumeIntegral<uint8_t>(); };
  const tgt_grid grid = {sizeof grid, uint32_t{byte()} << 13U, take_extent(data, 3),
                         take_extent(data, 15)};
  std::vector<tgt_parameter> parameters;
  std::vector<tgt_arg> args(byte() == UINT8_MAX ? 1 : 0);
  while (data.remaining_bytes() != 0) {
    const uint32_t alignment = data.ConsumeBool() ? 1U << (byte() % 32U) : byte();
    parameters.push_back({byte() % 3U, alignment, byte(), data.ConsumeBool() ? "name" : nullptr});
    args.push_back({data.ConsumeBool() ? memory + byte() : nullptr, byte()});
  }
  signature = parameters;

  const tgt_kernel described = {TGT_HANDLE_VERSION, static_cast<uint32_t>(parameters.size()),
                                parameters.data()};
  const tgt_kernel *kernel = nullptr;
  if (tgt_kernel_wrap(0, reinterpret_cast<void *>(check_arguments), &described, &kernel))
    return;
  tgt_compute_stream compute{};
  insist(tgt_compute_stream_borrow(0, {0}, &compute) == TGT_SUCCESS);
  const tgt_status status = tgt_launch(compute.stream, kernel, &grid, args.data(), args.size());
  insist(status == TGT_SUCCESS || status == TGT_ERROR_INVALID_ARGUMENT);
  insist(tgt_kernel_release(kernel) == TGT_SUCCESS);
}

} // namespace libtarget::test
