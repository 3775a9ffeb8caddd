#include "openmp/duplicate_variables.h"

#include <algorithm>

namespace libtarget::openmp {
namespace {

constinit std::array<Lazy<DuplicateVariables>, kMaxDevices> all;

Status read(Queue queue, const std::byte *from, size_t size, std::vector<std::byte> &bytes) {
  bytes.resize(size);
  return queue.copy_unobserved(TGT_COPY_TO_HOST, bytes.data(), from, size);
}

/// Other threads may use the bytes that have not changed, so only the rest is written.
Status write_changes(Queue queue, std::byte *to, Bytes before, Bytes after) {
  for (size_t first = 0; first < after.size(); ++first) {
    size_t end = first;
    while (end < after.size() && before[end] != after[end])
      ++end;
    if (end != first)
      TGT_TRY(queue.copy_unobserved(TGT_COPY_TO_DEVICE, to + first, &after[first], end - first));
    first = end;
  }
  return {};
}

Status replace(Queue queue, std::byte *to, Bytes before, Bytes after) {
  return std::ranges::equal(before, after)
             ? Status()
             : queue.copy_unobserved(TGT_COPY_TO_DEVICE, to, after.data(), after.size());
}

} // namespace

DuplicateVariables &DuplicateVariables::of(MappingTable &table) {
  return get_enrolled(all[table.device().id()], LockRank::kHandles,
                      [&] { return std::make_unique<DuplicateVariables>(table); });
}

DuplicateVariables *DuplicateVariables::peek(const Device &device) {
  return all[device.id()].peek();
}

void DuplicateVariables::add(const LoadedModule &module, const LoadedModule::Export &variable,
                             uintptr_t mapped) {
  const void *host = variable.symbol.address;
  // The copies of a constant cannot part.
  if (const auto object = LoadedObject::containing(host); object && object->is_read_only(host))
    return;
  const Lock lock(mutex_);
  duplicates_.push_back({&module, host, static_cast<std::byte *>(variable.device_address),
                         reinterpret_cast<std::byte *>(mapped), variable.symbol.size});
  any_ = true;
}

void DuplicateVariables::remove(const LoadedModule &module) {
  const Lock lock(mutex_);
  std::erase_if(duplicates_, [&](const Duplicate &each) { return each.has_copy_in(module); });
  any_ = !duplicates_.empty();
}

bool DuplicateVariables::Duplicate::has_copy_in(const LoadedModule &other) const {
  return module == &other ||
         std::ranges::count(other.exports(), mapped, &LoadedModule::Export::device_address) != 0;
}

bool DuplicateVariables::concern(const Kernel &kernel) {
  if (!any())
    return false;
  const Lock lock(mutex_);
  return std::ranges::any_of(
      duplicates_, [&](const Duplicate &each) { return each.has_copy_in(*kernel.module); });
}

void DuplicateVariables::on_fork(tgt_fork_phase phase) {
  if (phase == TGT_FORK_CHILD) {
    running_ = 0;
    is_lent_ = false;
  }
  hold_across_fork(mutex_, phase);
}

Status DuplicateVariables::Loan::borrow(const Kernel &kernel, const MapList &items,
                                        std::span<tgt_arg> args) {
  if (!variables_.concern(kernel))
    return {};
  take_turn(*kernel.module);
  const Queue queue{&variables_.table_.device()};
  for (auto &[variable, lent, displaced] : borrowed_) {
    // Waits for the first image's constructors.
    variables_.table_.find(variable.host);
    TGT_TRY(read(queue, variable.mapped, variable.size, lent));
    TGT_TRY(read(queue, variable.own, variable.size, displaced));
    TGT_TRY(replace(queue, variable.own, displaced, lent));

    auto arg = args.end();
    for (size_t i = items.count; i-- != 0;) {
      if (!items[i].has(kMapParameter))
        continue;
      auto *word = static_cast<std::byte *>((--arg)->data);
      if (items[i].is_data() && variable.mapped <= word && word < variable.mapped + variable.size)
        arg->data = variable.own + (word - variable.mapped);
    }
  }
  return {};
}

Status DuplicateVariables::Loan::give_back() {
  const Queue queue{&variables_.table_.device()};
  std::vector<std::byte> now;
  for (const auto &[variable, lent, displaced] : borrowed_) {
    TGT_TRY(read(queue, variable.own, variable.size, now));
    TGT_TRY(write_changes(queue, variable.mapped, lent, now));
    TGT_TRY(replace(queue, variable.own, now, displaced));
  }
  give_up_turn();
  return {};
}

void DuplicateVariables::Loan::take_turn(const LoadedModule &module) {
  Lock lock(variables_.mutex_);
  for (const Duplicate &each : variables_.duplicates_) {
    if (each.module == &module)
      borrowed_.push_back({each});
  }
  while (variables_.is_lent_ || (!borrowed_.empty() && variables_.running_ != 0))
    variables_.turn_ended_.wait(lock);
  variables_.is_lent_ = !borrowed_.empty();
  ++variables_.running_;
  has_turn_ = true;
}

void DuplicateVariables::Loan::give_up_turn() {
  const Lock lock(variables_.mutex_);
  has_turn_ = variables_.is_lent_ = false;
  --variables_.running_;
  variables_.turn_ended_.notify_all();
}

} // namespace libtarget::openmp
