#include "mapping/plan.h"

#include "mapping/messages.h"

namespace libtarget {
namespace {

Status copy(Queue queue, const Plan::Transfer &transfer, Range range) {
  auto *host = reinterpret_cast<void *>(range.begin);
  auto *device = reinterpret_cast<void *>(transfer.mapping->translate(range.begin));
  return transfer.direction == TGT_COPY_TO_DEVICE
             ? queue.copy(TGT_COPY_TO_DEVICE, device, host, range.size())
             : queue.copy(TGT_COPY_TO_HOST, host, device, range.size());
}

/// Copying over a pointer and mending it after would show other threads the wrong value.
Status copy_around_attachments(Queue queue, const Plan::Transfer &transfer) {
  const auto &attachments = *transfer.mapping->attachments;
  Range rest = transfer.range;
  for (auto next = attachments.upper_bound(rest.begin - sizeof(void *));
       next != attachments.end() && next->first < rest.end; ++next) {
    if (rest.begin < next->first)
      TGT_TRY(copy(queue, transfer, {rest.begin, next->first}));
    rest.begin = next->first + sizeof(void *);
  }
  return rest.empty() ? Status() : copy(queue, transfer, rest);
}

Status submit(Queue queue, const Plan::Transfer &transfer, const char *site) {
  if (transfer.range.begin < kNullPageEnd) [[unlikely]]
    return fail(TGT_ERROR_INVALID_ARGUMENT, "its address comes from a null pointer");
  if (Observer::any()) [[unlikely]] {
    const bool to_device = transfer.direction == TGT_COPY_TO_DEVICE;
    Observer::publish({to_device ? Event::Kind::kCopyToDevice : Event::Kind::kCopyToHost,
                       *queue.device, site, transfer.name, transfer.range.begin,
                       transfer.mapping->translate(transfer.range.begin), transfer.range.size()});
  }
  return transfer.mapping->attachments ? copy_around_attachments(queue, transfer)
                                       : copy(queue, transfer, transfer.range);
}

} // namespace

bool Plan::must_wait() const {
  bool meets_users = false;
  for (const Touch &each : touches) {
    if (each.mapping->is_busy || (each.is_exclusive && each.mapping->users != 0))
      return true;
    meets_users |= each.mapping->users != 0;
  }
  return meets_users && std::ranges::any_of(transfers, [](const Transfer &transfer) {
           return !transfer.range.intersection(transfer.mapping->in_flight).empty();
         });
}

void Plan::claim() {
  for (const Touch &each : touches) {
    each.mapping->users += each.weight();
    each.mapping->is_busy = each.is_exclusive;
    each.mapping->is_planned = false;
  }
  for (const Transfer &transfer : transfers) {
    Range &in_flight = transfer.mapping->in_flight;
    in_flight = in_flight.empty() ? transfer.range : in_flight.hull(transfer.range);
  }
}

void Plan::release() {
  for (const Touch &each : touches) {
    each.mapping->users -= each.weight();
    if (each.mapping->users == 0) {
      each.mapping->is_busy = false;
      each.mapping->in_flight = {};
    }
  }
}

Status Plan::submit_transfers(Queue queue, const char *site) const {
  for (const Transfer &transfer : transfers) {
    if (const Status status = submit(queue, transfer, site); !status.ok()) [[unlikely]]
      return copy_failure(status, transfer.name, transfer.range, transfer.direction);
  }
  return {};
}

void publish(Event::Kind kind, const Device &device, const char *site, const Mapping &mapping) {
  Observer::publish(
      {kind, device, site, mapping.name, mapping.host.begin, mapping.device, mapping.host.size()});
}

} // namespace libtarget
