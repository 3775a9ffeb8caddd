#include "openmp/info.h"

#include "mapping/messages.h"
#include "mapping/table.h"
#include "support/log.h"
#include "support/source_location.h"

namespace libtarget::openmp {
namespace {

enum InfoBit : uint32_t {
  kItems = 0x01,
  kReuse = 0x02,
  kTables = 0x04,
  kChanges = 0x08,
  kLaunches = 0x10,
  kCopies = 0x20,
  kUnmatched = 0x40,
};

constinit std::atomic<uint32_t> info_mask = 0;

bool is_asked(InfoBit bit) { return (info_mask.load(std::memory_order_relaxed) & bit) != 0; }

void print(const char *site, const std::string &text) {
  const std::string place = site_text(site);
  log_line("info", place.empty() ? text : place + ": " + text);
}

class InfoPrinter final : public Observer {
  void on_event(const Event &event) override {
    const std::string &device = event.device.label();
    const auto say = [&](InfoBit bit, const char *verb, const char *preposition) {
      if (!is_asked(bit))
        return;
      const Range range{event.host_address, event.host_address + event.bytes};
      print(event.site, fmt::format("{} {} {} {} (host {:#x}, device {:#x})", verb,
                                    describe_range(event.name, range), preposition, device,
                                    event.host_address, event.device_address));
    };
    switch (event.kind) {
    case Event::Kind::kMappingMade:
      return say(kChanges, "mapped", "on");
    case Event::Kind::kMappingRemoved:
      return say(kChanges, "unmapped", "from");
    case Event::Kind::kMappingReused:
      return say(kReuse, "found", "already on");
    case Event::Kind::kMappingReleased:
      return say(kReuse, "left", "mapped on");
    case Event::Kind::kCopyToDevice:
      return say(kCopies, "copied", "to");
    case Event::Kind::kCopyToHost:
      return say(kCopies, "copied", "from");
    case Event::Kind::kPointerUnmatched:
      return say(kUnmatched, "found no mapping for", "on");
    case Event::Kind::kLaunch:
      if (is_asked(kLaunches))
        print(event.site, fmt::format("launching {} on {}", event.name, device));
    }
  }
};

std::string clause_of(const MapItem &item) {
  if (item.has(kMapLiteral | kMapPrivate))
    return item.is_capture() ? "capture" : "firstprivate";
  if (item.has(kMapAttach))
    return "attach";
  if (item.has(kMapReturn))
    return "use_device_addr";
  constexpr std::array kTypes = {"alloc", "to", "from", "tofrom"};
  constexpr std::pair<uint64_t, const char *> kModifiers[] = {
      {kMapAlways, " always"},   {kMapDelete, " delete"},  {kMapClose, " close"},
      {kMapPresent, " present"}, {kMapHold, " ompx_hold"}, {kMapImplicit, " (implicit)"}};
  std::string text = kTypes[item.flags & (kMapTo | kMapFrom)];
  for (const auto &[flag, word] : kModifiers)
    text += item.has(flag) ? word : "";
  return text;
}

} // namespace

void set_info_mask(uint32_t mask) {
  constinit static InfoPrinter printer;
  constinit static std::atomic<bool> is_listening = false;
  info_mask = mask;
  if ((mask & ~kTables) != 0 && !is_listening.exchange(true))
    Observer::add(printer);
}

void print_items_if_asked(const char *kind, const Construct &construct) {
  if (!is_asked(kItems))
    return;
  const size_t count = construct.items.count;
  std::string text = fmt::format("'{}' with {} item{}", kind, count, count == 1 ? "" : "s");
  for (size_t i = 0; i < count; ++i) {
    const MapItem item = construct.items[i];
    text += fmt::format("\n  {}: {}", clause_of(item), describe_range(item.name, item.range()));
  }
  print(construct.site, text);
}

void print_tables_if_asked() {
  if (is_asked(kTables))
    print_tables();
}

void print_tables() {
  MappingTable::for_each([](MappingTable &table) { log_line("info", table.describe()); });
}

} // namespace libtarget::openmp
