/// Variables that several libraries define, like C++'s `inline` ones.
///
/// The host has one such variable, but each library's image has a copy of its own, and no linker
/// joins them. The first is the one that is mapped. A kernel from another image borrows its value.
#pragma once

#include "core/loaded_module.h"
#include "mapping/table.h"

namespace libtarget::openmp {

/// Those of one device.
class DuplicateVariables final : public ForkParticipant {
  struct Duplicate {
    const LoadedModule *module;
    const void *host;
    std::byte *own;    ///< In the module's image.
    std::byte *mapped; ///< In the first image.
    size_t size;

    bool has_copy_in(const LoadedModule &other) const;
  };

public:
  static DuplicateVariables &of(MappingTable &table);
  /// Null if there has been no call to `of`.
  static DuplicateVariables *peek(const Device &device);
  explicit DuplicateVariables(MappingTable &table) : table_(table) {}

  bool any() const { return any_.load(std::memory_order_relaxed); }
  /// Whether the kernel's image has a copy of one, and so must take turns with the others.
  bool concern(const Kernel &kernel);

  void add(const LoadedModule &module, const LoadedModule::Export &variable, uintptr_t mapped);
  void remove(const LoadedModule &module);

  /// One kernel's turn. It waits for the device, and does nothing for a kernel that is unconcerned.
  class Loan {
  public:
    explicit Loan(DuplicateVariables &variables) : variables_(variables) {}
    Loan(const Loan &) = delete;
    ~Loan() {
      if (has_turn_)
        give_up_turn();
    }

    /// Once the region's data is mapped. Points `args`, which end with the items' words, at the
    /// kernel's own copies.
    Status begin(const Kernel &kernel, const MapList &items, std::span<tgt_arg> args) {
      return variables_.any() ? borrow(kernel, items, args) : Status();
    }
    /// Once the kernel has ended.
    Status end() { return has_turn_ ? give_back() : Status(); }

  private:
    struct Borrowed {
      Duplicate variable;
      std::vector<std::byte> lent;
      /// What the image's own constructor made, which its destructor must find again.
      std::vector<std::byte> displaced;
    };

    Status borrow(const Kernel &kernel, const MapList &items, std::span<tgt_arg> args);
    Status give_back();
    void take_turn(const LoadedModule &module);
    void give_up_turn();

    DuplicateVariables &variables_;
    std::vector<Borrowed> borrowed_;
    bool has_turn_ = false;
  };

  void on_fork(tgt_fork_phase phase) override;

private:
  MappingTable &table_;
  std::atomic<bool> any_ = false;
  Mutex mutex_;
  Condition turn_ended_;
  std::vector<Duplicate> duplicates_;
  /// Kernels that borrow run alone. The others run side by side.
  unsigned running_ = 0;
  bool is_lent_ = false;
};

} // namespace libtarget::openmp
