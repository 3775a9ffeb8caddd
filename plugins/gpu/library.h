/// A vendor's driver library, opened at run time.
#pragma once

#include "gpu/driver.h"

#include <initializer_list>
#include <memory>

namespace libtarget::gpu {

/// It is never closed: a driver keeps threads and exit handlers.
class Library {
public:
  /// Opens the first of `names` that the process has already, or else the first that loads.
  static Result<Library> open(std::initializer_list<const char *> names);

  /// Null if it is missing, which `check_complete` then reports.
  void *find(const char *symbol);
  void *find_optional(const char *symbol) const;
  template <typename AnEntry> std::optional<AnEntry> entry_if_present(const char *symbol) {
    return find_optional(symbol) ? std::optional(AnEntry(*this, symbol)) : std::nullopt;
  }
  /// A struct of entries that a driver may lack; null unless it has them all.
  template <typename Entries> std::unique_ptr<const Entries> entries_if_present() const {
    Library probe = *this;
    auto entries = std::make_unique<const Entries>(Entries{probe});
    return probe.first_missing_ ? nullptr : std::move(entries);
  }
  Status check_complete() const;

private:
  void *handle_ = nullptr;
  const char *name_ = nullptr;
  const char *first_missing_ = nullptr;
};

/// A driver function that knows its name.
template <typename Function> class Entry {
public:
  Entry(Library &library, const char *symbol)
      : function_(reinterpret_cast<Function *>(library.find(symbol))), symbol_(symbol) {}

  template <typename... Args> CallResult operator()(Args... args) const {
    return {static_cast<int>(function_(args...)), symbol_};
  }
  Function *get() const { return function_; }
  const char *symbol() const { return symbol_; }

private:
  Function *function_;
  const char *symbol_;
};

/// A member for the exported `symbol`, with the type that the vendor's header gives it.
// NOLINTBEGIN(bugprone-macro-parentheses): `symbol` is being declared.
#define TGT_DRIVER_ENTRY(symbol)                                                                   \
  Entry<decltype(::symbol)> symbol { library, #symbol }
// NOLINTEND(bugprone-macro-parentheses)

/// Turns one of the plugin's opaque handles, or the address of one, into the vendor's.
template <typename Vendors, typename Ours> Vendors as(Ours handle) {
  return reinterpret_cast<Vendors>(handle);
}

} // namespace libtarget::gpu
