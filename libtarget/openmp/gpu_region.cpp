#include "openmp/gpu_region.h"

#include "core/launch.h"
#include "openmp/failure.h"
#include "openmp/gpu_console.h"
#include "openmp/gpu_grid.h"
#include "openmp/map_expansion.h"
#include "openmp/private_copies.h"
#include "openmp/unfinished_work.h"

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
  /// The items, `workspace` and the stream must outlive this.
  GpuRegion(MappingTable &table, const Kernel &kernel, Workspace &workspace,
            const Construct &construct)
      : device_(table.device()), kernel_(kernel), workspace_(workspace), construct_(construct),
        region_(table, workspace, construct_) {}

  GpuConsole *console() const { return environment_of(kernel_).console; }

  Status enter(Queue on) {
    construct_.stream = on.stream;
    return region_.enter();
  }

  /// Starts the kernel. Unless this fails, `finish` must follow.
  Status start(uint32_t version, const tgt_grid &grid) {
    Status launched =
        with_arguments(queue(), region_, construct_.items, version == 3, workspace_,
                       [&](std::span<tgt_arg> args) { return launch(version, grid, args); });
    return launched.ok() ? Status() : finish(std::move(launched));
  }

  Status explain(const Status &failure) const {
    return failure.within(fmt::format("the target region '{}' failed", kernel_.name));
  }

  /// The data is held until the kernel has ended, or another thread could copy it back too early.
  Status finish(Status status) {
    Status waited = console() && status.ok() ? console()->show_during(queue()) : Status();
    if (Status ended = queue().wait(); !ended.ok())
      waited = std::move(ended);
    if (status.ok() && !waited.ok())
      status = explain(waited);
    release_private_copies(device_, workspace_);
    Status left = region_.exit(status.ok());
    return status.ok() ? std::move(left) : std::move(status);
  }

private:
  Queue queue() const { return {&device_, construct_.stream}; }

  Status launch(uint32_t version, const tgt_grid &grid, std::span<tgt_arg> args) {
    TGT_TRY_VALUE(address,
                  environment_.place(queue(), kernel_, version, grid, workspace_.private_blocks));
    if (address && !args.empty())
      (version == 3 ? args.front() : args.back()).data = address;
    return launch_words(queue(), kernel_, TGT_CALL_WORDS, grid, args, construct_.site);
  }

  Device &device_;
  const Kernel &kernel_;
  Workspace &workspace_;
  Construct construct_;
  Region region_;
  LaunchEnvironment environment_;
};

class UnfinishedRegion final : public UnfinishedWork {
public:
  UnfinishedRegion(MappingTable &table, const Kernel &kernel, const Construct &construct,
                   const KernelArguments &arguments, const tgt_grid &grid)
      : UnfinishedWork(table, construct.site),
        region_(table, kernel, errand().workspace(),
                {keep(construct.items, arguments.mappers), construct.site}),
        version_(arguments.version), grid_(grid) {}

private:
  Result<Next> step() override {
    switch (steps_++) {
    case 0:
      TGT_TRY(region_.enter(queue()));
      return Next::kStep;
    case 1:
      TGT_TRY(region_.start(version_, grid_));
      return Next::kStepAfterKernel;
    default:
      TGT_TRY(region_.finish({}));
      return Next::kEnd;
    }
  }
  Status explain(Status failure) const override { return region_.explain(failure); }
  void attend() override {
    if (GpuConsole *console = region_.console())
      console->show();
  }

  GpuRegion region_;
  const uint32_t version_;
  const tgt_grid grid_;
  int steps_ = 0;
};

} // namespace

Status run_on_gpu(Target &target, const Kernel &kernel, const KernelArguments &arguments,
                  const char *site, int32_t teams, int32_t threads) {
  const tgt_grid grid = choose_grid(target.device.properties(), environment_of(kernel),
                                    read_wishes(arguments, teams, threads));
  TGT_TRY(check_gpu_grid(target.device, kernel, grid));
  MapList items{arguments.count, arguments.bases, arguments.begins,
                arguments.sizes, arguments.flags, arguments.names};

  if (void **slot = arguments.is_nowait() ? UnfinishedWork::find_slot(target.device) : nullptr) {
    UnfinishedWork::begin(slot, std::make_unique<UnfinishedRegion>(
                                    target.table, kernel, Construct{items, site}, arguments, grid));
    return {};
  }

  const BorrowedWorkspace workspace = target.table.borrow_workspace();
  if (has_mappers(items, arguments.mappers))
    items = expand_mappers(items, arguments.mappers, workspace->list);
  BorrowedStream stream(target.device);
  TGT_TRY(stream.borrow());
  GpuRegion region(target.table, kernel, *workspace, {items, site});
  TGT_TRY(region.enter(stream.queue()));
  TGT_TRY(region.start(arguments.version, grid));
  return region.finish({});
}

} // namespace libtarget::openmp
