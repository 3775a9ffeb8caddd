#include "gpu/context.h"

#include "gpu/spare_random_state.h"
#include "gpu/virtual_memory.h"
#include "support/settings.h"

#include <array>

namespace libtarget::gpu {
namespace {

constinit std::atomic<uint32_t> context_count = 0;
constinit thread_local uint32_t entered_serial = 0;

} // namespace

Context::Context(Platform &platform, int index)
    : platform_(platform), driver_(platform.driver()), description_(platform.devices()[index]),
      index_(index), serial_(++context_count) {}

Context::~Context() {
  if (is_retained_ && platform_.is_usable())
    warn_of(platform_.check(driver_.release(native_)));
}

Status Context::retain() {
  TGT_TRY(platform_.check_usable());
  TGT_TRY(platform_.check(driver_.retain(index_, native_)));
  is_retained_ = true;
  return {};
}

Status Context::set_up_heap() {
  if (settings().gpu_heap_bytes == 0 || has_heap_)
    return {};
  if (const Status status = call(&Driver::raise_heap_limit, settings().gpu_heap_bytes);
      !status.ok())
    return status.within("cannot make the heap as large as HEAP_SIZE asks");
  has_heap_ = true;
  return {};
}

Status Context::create_stream(tgt_stream_kind kind, NativeStream *&stream) {
  std::optional<SpareRandomState> spare;
  if (!has_had_stream_ && driver_.traits().first_stream_reseeds)
    spare.emplace();
  TGT_TRY(call(&Driver::create_stream, kind, stream));
  has_had_stream_ = true;
  return {};
}

CallResult Context::enter() {
  const CallResult reply = driver_.make_current(native_);
  entered_serial = reply.ok() ? serial_ : 0;
  return reply;
}

bool Context::was_entered_last() const { return entered_serial == serial_; }

Result<void *> Context::allocate(tgt_memory_kind kind, size_t bytes) {
  constexpr size_t kAlignment = TGT_PLUGIN_ALLOCATION_ALIGNMENT;
  if (bytes > PTRDIFF_MAX)
    return fail(TGT_ERROR_OUT_OF_MEMORY, "no address space is that large");
  // Drivers promise 256 bytes, and carve small blocks out of shared pages. Large ones tend to start
  // a page, and padding each would spill it into another 2 MiB. A second try is dear, since freeing
  // waits for the whole device.
  // Without a pool, a memory checker is to see each block's true end, which is worth many tries.
  constexpr size_t kLargeBlock = size_t{1} << 20U;
  constexpr size_t kMostTries = 16;
  size_t tries = bytes >= kLargeBlock ? 1 : 0;
  if (tries == 0 && kind == TGT_MEMORY_DEVICE && settings().largest_pooled == 0)
    tries = kMostTries;
  // These are held meanwhile, or the driver would give the same address again.
  std::array<void *, kMostTries> misaligned{};
  size_t misaligned_count = 0;
  void *address = nullptr;
  Status status;
  while (status.ok() && !address && misaligned_count < tries) {
    status = call(&Driver::allocate, kind, bytes, address);
    if (!status.ok())
      address = nullptr;
    else if (as<uintptr_t>(address) % kAlignment != 0)
      misaligned[misaligned_count++] = std::exchange(address, nullptr);
  }
  for (void *each : std::span(misaligned).first(misaligned_count))
    dispose(&Driver::free, kind, each);
  // The device may have had no room for a further try.
  if (misaligned_count == 0)
    TGT_TRY(std::move(status));
  if (!address) {
    bytes += kAlignment;
    TGT_TRY(call(&Driver::allocate, kind, bytes, address));
  }
  const auto begin = as<uintptr_t>(address);
  platform_.addresses().add({begin, bytes, kind});
  return as<void *>(begin + -begin % kAlignment);
}

Status Context::allocate_at(tgt_memory_kind kind, size_t bytes, void *address) {
  constexpr size_t kGranule = TGT_PLUGIN_PLACEMENT_ALIGNMENT;
  const VirtualMemory *memory = driver_.virtual_memory(description_);
  if (!memory || kind != TGT_MEMORY_DEVICE || bytes > PTRDIFF_MAX)
    return fail(TGT_ERROR_UNSUPPORTED, "the driver chooses the address of such memory");
  bytes += -bytes % kGranule;
  bool is_free = false;
  TGT_TRY(platform_.check(enter()));
  TGT_TRY(platform_.check(memory->map(native_, address, bytes, is_free)));
  if (!is_free)
    return fail(TGT_ERROR_SYSTEM, "the address {} is taken", address);
  platform_.addresses().add({as<uintptr_t>(address), bytes, kind, 0, true});
  return {};
}

void Context::free(void *address) {
  if (!platform_.is_usable())
    return;
  const Allocation allocation = platform_.addresses().remove(as<uintptr_t>(address));
  if (!allocation.is_placed)
    return dispose(&Driver::free, allocation.kind, as<void *>(allocation.begin));
  warn_of(platform_.check(enter()));
  warn_of(platform_.check(driver_.virtual_memory(description_)->unmap(address, allocation.bytes)));
}

Result<OwnedMemory> allocate_owned(Context &context, tgt_memory_kind kind, size_t bytes) {
  TGT_TRY_VALUE(address, context.allocate(kind, bytes));
  return OwnedMemory(address, {&context});
}

Result<OwnedEvent> create_event(Context &context, bool is_timed) {
  NativeEvent *event = nullptr;
  TGT_TRY(context.call(&Driver::create_event, event, is_timed));
  return OwnedEvent(event, {&context});
}

} // namespace libtarget::gpu
