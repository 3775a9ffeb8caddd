#include "openmp/gpu_region.h"

#include "core/launch.h"
#include "openmp/failure.h"
#include "openmp/gpu_grid.h"
#include "openmp/map_expansion.h"
#include "openmp/private_copies.h"

#include <sched.h>

namespace libtarget::openmp {
namespace {

constexpr uint64_t kStrictGrid = 0x40;

GridWishes read_wishes(const KernelArguments &arguments, int32_t teams, int32_t threads) {
  // Below 0 stands for a region without `teams`, and for one whose threads are not known yet.
  const auto extents = [](std::array<uint32_t, 3> given, uint32_t if_negative) {
    return tgt_dim3{static_cast<int32_t>(given[0]) < 0 ? if_negative : given[0], given[1],
                    given[2]};
  };
  if (arguments.version == 1)
    return {extents({static_cast<uint32_t>(teams)}, 1),
            extents({static_cast<uint32_t>(threads)}, 0), arguments.trip_count};
  return {extents(arguments.teams, 1), extents(arguments.threads, 0), arguments.trip_count,
          arguments.group_memory_bytes, (arguments.launch_flags & kStrictGrid) != 0};
}

/// One region's way through the device, on one stream.
class GpuRegion {
public:
  /// `items` and `workspace` must outlive this.
  GpuRegion(Target &target, const Kernel &kernel, Workspace &workspace, const MapList &items,
            const char *site)
      : device_(target.device), kernel_(kernel), workspace_(workspace), stream_(target.device),
        construct_{items, site}, region_(target.table, workspace, construct_) {}

  Queue queue() const { return stream_.queue(); }
  const char *site() const { return construct_.site; }

  /// Maps the data and starts the kernel. Unless it fails, `finish` must follow.
  Status start(uint32_t version, const tgt_grid &grid) {
    TGT_TRY(stream_.borrow());
    construct_.stream = queue().stream;
    TGT_TRY(region_.enter());
    Status launched =
        with_arguments(queue(), region_, construct_.items, version == 3, workspace_,
                       [&](std::span<tgt_arg> args) { return launch(version, grid, args); });
    return launched.ok() ? Status() : finish(std::move(launched));
  }

  /// The data is held until the kernel has ended, or another thread could copy it back too early.
  Status finish(Status status) {
    const Status waited = queue().wait();
    if (status.ok() && !waited.ok())
      status = waited.within(fmt::format("the target region '{}' failed", kernel_.name));
    release_private_copies(device_, workspace_);
    Status left = region_.exit(status.ok());
    return status.ok() ? std::move(left) : std::move(status);
  }

private:
  Status launch(uint32_t version, const tgt_grid &grid, std::span<tgt_arg> args) {
    TGT_TRY_VALUE(address,
                  environment_.place(queue(), kernel_, version, grid, workspace_.private_blocks));
    if (address && !args.empty())
      (version == 3 ? args.front() : args.back()).data = address;
    return launch_words(queue(), kernel_, TGT_CALL_WORDS, grid, args, site());
  }

  Device &device_;
  const Kernel &kernel_;
  Workspace &workspace_;
  BorrowedStream stream_;
  Construct construct_;
  Region region_;
  LaunchEnvironment environment_;
};

/// A `nowait` region between its launch and its end. Any thread may finish it, so it has a
/// workspace that belongs to none, and there its own copy of the items.
class UnfinishedRegion {
public:
  UnfinishedRegion(Target &target, const Kernel &kernel, const MapList &items,
                   const Mapper *mappers, const char *site)
      : workspace_(&target.table.borrow_workspace()->ledger->lend_workspace(nullptr)),
        region_(target, kernel, *workspace_, keep(items, mappers), site) {}

  const char *site() const { return region_.site(); }

  Status start(uint32_t version, const tgt_grid &grid) {
    TGT_TRY(region_.start(version, grid));
    Status recorded = driver().call(&tgt_plugin::record_event, region_.queue().stream, &end_);
    return recorded.ok() ? Status() : region_.finish(std::move(recorded));
  }

  /// True once the region has ended.
  Result<bool> try_to_finish() {
    bool is_complete = false;
    Status asked = driver().call(&tgt_plugin::query_event, end_, &is_complete);
    if (asked.ok() && !is_complete)
      return false;
    driver().table->release_event(driver().device, end_);
    TGT_TRY(region_.finish(std::move(asked)));
    return true;
  }

private:
  struct GiveBack {
    void operator()(Workspace *workspace) const { workspace->ledger->take_back(*workspace); }
  };

  const Driver &driver() const { return region_.queue().device->driver(); }

  MapList keep(const MapList &items, const Mapper *mappers) {
    MapListStorage &list = workspace_->list;
    if (has_mappers(items, mappers))
      return expand_mappers(items, mappers, list);
    list.clear();
    for (size_t i = 0; i < items.count; ++i)
      list.push_back(items[i]);
    return list.view();
  }

  std::unique_ptr<Workspace, GiveBack> workspace_;
  GpuRegion region_;
  tgt_plugin_event *end_ = nullptr;
};

void **find_slot_if_deferrable(const Device &device, const KernelArguments &arguments) {
  // Observers hear of a construct's start and end on one thread.
  const bool may_defer =
      arguments.is_nowait() && device.driver().table->borrow_stream && !Observer::any();
  void **slot = may_defer ? libomp::unfinished_work_slot() : nullptr;
  return slot && !*slot ? slot : nullptr;
}

} // namespace

Status run_on_gpu(Target &target, const Kernel &kernel, const KernelArguments &arguments,
                  const char *site, int32_t teams, int32_t threads) {
  const tgt_grid grid = choose_grid(target.device.properties(), environment_of(kernel),
                                    read_wishes(arguments, teams, threads));
  TGT_TRY(check_gpu_grid(target.device, kernel, grid));
  MapList items{arguments.count, arguments.bases, arguments.begins,
                arguments.sizes, arguments.flags, arguments.names};

  if (void **slot = find_slot_if_deferrable(target.device, arguments)) {
    auto region =
        std::make_unique<UnfinishedRegion>(target, kernel, items, arguments.mappers, site);
    TGT_TRY(region->start(arguments.version, grid));
    *slot = region.release();
    return {};
  }

  const BorrowedWorkspace workspace = target.table.borrow_workspace();
  if (has_mappers(items, arguments.mappers))
    items = expand_mappers(items, arguments.mappers, workspace->list);
  GpuRegion region(target, kernel, *workspace, items, site);
  TGT_TRY(region.start(arguments.version, grid));
  return region.finish({});
}

} // namespace libtarget::openmp

/// libomp calls this in place of a task that left work unfinished, until `slot` is null.
TGT_OMP_API void __tgt_target_nowait_query(void **slot) {
  using namespace libtarget::openmp;
  auto *region = slot ? static_cast<UnfinishedRegion *>(*slot) : nullptr;
  if (!region)
    return;
  libtarget::Result<bool> has_ended = region->try_to_finish();
  stop_if_failed(region->site(), has_ended.take_status());
  if (*has_ended)
    delete static_cast<UnfinishedRegion *>(std::exchange(*slot, nullptr));
  else
    sched_yield();
}
