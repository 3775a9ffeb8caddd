#include "openmp/host_teams.h"

#include "openmp/libomp_entry.h"
#include "openmp/parallel_account.h"
#include "openmp/parallel_arguments.h"
#include "openmp/static_schedule.h"
#include "openmp/teams_shortcuts.h"
#include "support/btree_map.h"
#include "support/thread_exit.h"

#include <alloca.h>

#include <bit>
#include <optional>
#include <tuple>
#include <utility>

namespace libtarget::openmp {
namespace {

// libomp's numbers for schedules.
constexpr int32_t kStaticChunked = 33;
constexpr int32_t kStatic = 34;
constexpr int32_t kDistributeChunked = 91;
constexpr int32_t kDistribute = 92;
constexpr int32_t kModifierBits = 0x60000000;

using libomp::Entry;

template <typename T, typename Step = std::make_signed_t<T>>
using StartLoop = void(const Location *, int32_t thread, int32_t schedule, int32_t *is_last,
                       T *lower, T *upper, Step *stride, Step step, Step chunk);

struct Libomp {
  template <typename... More> using Call = Entry<void(const Location *, int32_t, More...)>;
  using Reduce = int32_t(const Location *, int32_t, int32_t, size_t, void *, void *, void *);

  Entry<Fork> fork_teams{"__kmpc_fork_teams"};
  Entry<Fork> fork_call{"__kmpc_fork_call"};
  Call<int32_t, int32_t> push_teams{"__kmpc_push_num_teams"};
  Call<int32_t> push_threads{"__kmpc_push_num_threads"};
  Entry<Reduce> reduce{"__kmpc_reduce_nowait"};
  std::tuple<Entry<StartLoop<int32_t>>, Entry<StartLoop<uint32_t>>, Entry<StartLoop<int64_t>>,
             Entry<StartLoop<uint64_t>>>
      start_loop{{"__kmpc_for_static_init_4"},
                 {"__kmpc_for_static_init_4u"},
                 {"__kmpc_for_static_init_8"},
                 {"__kmpc_for_static_init_8u"}};
  Entry<int32_t(const Location *)> thread{"__kmpc_global_thread_num"};
  Entry<int(int command, int modifier, void *)> control_tool{"omp_control_tool"};
  Entry<int()> thread_number{"omp_get_thread_num"};
  Entry<int()> thread_count{"omp_get_num_threads"};
  Entry<int()> level{"omp_get_level"};
  Entry<int()> team_count{"omp_get_num_teams"};
  Entry<int()> max_threads{"omp_get_max_threads"};
  Entry<int()> processors{"omp_get_num_procs"};
  Entry<int()> max_teams{"omp_get_max_teams"};
  Entry<int()> teams_thread_limit{"omp_get_teams_thread_limit"};
};

constinit Lazy<Libomp> originals;
const Libomp &original() { return *originals.peek(); }

/// An OMPT tool wants to hear of every team and loop. False until the first `teams` has asked.
constinit std::atomic<bool> is_without_tool = false;

void ask_for_tool() {
  // Tools ignore the commands that they do not know.
  constexpr int kUnknownCommand = INT32_MAX;
  constexpr int kNoTool = -2;
  // Until it has started, libomp answers that there is none.
  original().max_threads.call();
  is_without_tool = original().control_tool.call(kUnknownCommand, 0, nullptr) == kNoTool;
}

/// The `distribute` loop that a team is in. Its bounds are words, as they are passed to a fork.
struct Distribution {
  uintptr_t lower = 0;
  uintptr_t upper = 0;
  bool is_open = false;
};

struct ThreadState {
  bool has_teams_clause = false; ///< For the next `teams`.
  bool is_team = false;          ///< The thread runs a team that libomp does not know of.
  // What the latest forked loop did on this thread.
  bool has_shared_its_iterations = false;
  bool has_reduced_or_forked = false;
  int processors = original().processors.call();
  Distribution distribution;
  /// By the loop's body and the logarithm of its length.
  absl::btree_map<std::pair<void *, int>, std::unique_ptr<ParallelAccount>> accounts;
};

[[gnu::tls_model("initial-exec")]] constinit thread_local ThreadState *mine = nullptr;

ThreadState &thread_state() {
  if (!mine) [[unlikely]] {
    ask_for_tool();
    mine = new ThreadState;
    at_thread_exit(nullptr, [](void *) { delete std::exchange(mine, nullptr); });
  }
  return *mine;
}

void push_teams(const Location *location, int32_t thread, int32_t teams, int32_t threads) {
  thread_state().has_teams_clause = true;
  original().push_teams.call(location, thread, teams, threads);
}

/// Whether libomp would make one team, with the threads that a plain `parallel` gets.
bool is_plain_team(ThreadState &state) {
  const Libomp &libomp = original();
  return !std::exchange(state.has_teams_clause, false) && is_without_tool &&
         libomp.level.call() == 0 && libomp.team_count.call() == 1 &&
         libomp.max_teams.call() == 0 && libomp.teams_thread_limit.call() == 0 &&
         libomp.max_threads.call() <= state.processors;
}

// NOLINTNEXTLINE(cert-dcl50-cpp): the signature is libomp's.
void fork_teams(const Location *location, int32_t count, void *body, ...) {
  va_list words;
  va_start(words, body);
  ParallelArguments arguments(alloca(ParallelArguments::bytes_for(count)), location, count, body,
                              words);
  va_end(words);

  ThreadState &state = thread_state();
  const bool was_team = std::exchange(state.is_team, is_plain_team(state));
  if (state.is_team)
    arguments.call_body(original().thread.call(location));
  else
    arguments.pass_to(original().fork_teams.call);
  state.is_team = was_team;
  state.distribution.is_open = false;
}

/// Nothing for a schedule that is left to libomp.
std::optional<StaticShare> share_of(int32_t schedule, uint64_t iterations, int64_t chunk) {
  if (schedule == kDistribute || schedule == kDistributeChunked)
    return mine && mine->is_team ? std::optional(StaticShare::even(iterations, 0, 1))
                                 : std::nullopt;
  if ((schedule != kStatic && schedule != kStaticChunked) || !is_without_tool)
    return std::nullopt;
  const int threads = original().thread_count.call();
  const int number = threads == 1 ? 0 : original().thread_number.call();
  return schedule == kStatic
             ? StaticShare::even(iterations, number, threads)
             : StaticShare::chunked(iterations, std::max<int64_t>(chunk, 1), number, threads);
}

/// Debian's libomp formats a trace message here, which takes longer than many a loop.
template <typename T, typename Step = std::make_signed_t<T>>
void start_loop(const Location *location, int32_t thread, int32_t schedule, int32_t *is_last,
                T *lower, T *upper, Step *stride, Step step, Step chunk) {
  using Unsigned = std::make_unsigned_t<T>;
  const auto first = static_cast<Unsigned>(*lower);
  const auto last = static_cast<Unsigned>(*upper);
  const int32_t kind = schedule & ~kModifierBits;
  const bool is_distributed = kind == kDistribute || kind == kDistributeChunked;
  const Unsigned iterations = last - first + 1;
  const bool is_plain = step == 1 && *lower <= *upper && iterations != 0;
  const auto share = is_plain ? share_of(kind, iterations, chunk) : std::nullopt;
  if (!share)
    return std::get<Entry<StartLoop<T>>>(original().start_loop)
        .call(location, thread, is_distributed && mine && mine->is_team ? kStatic : schedule,
              is_last, lower, upper, stride, step, chunk);

  *lower = static_cast<T>(first + share->first);
  *upper = static_cast<T>(first + share->first + share->count - 1);
  *stride = static_cast<Step>(share->stride);
  *is_last = share->has_last_iteration ? 1 : 0;
  if (is_distributed)
    mine->distribution = {first, last, true};
  else if (mine && first == mine->distribution.lower && last == mine->distribution.upper)
    mine->has_shared_its_iterations = true;
}

void push_threads(const Location *location, int32_t thread, int32_t count) {
  if (mine)
    mine->distribution.is_open = false;
  original().push_threads.call(location, thread, count);
}

int32_t reduce(const Location *location, int32_t thread, int32_t count, size_t bytes, void *data,
               void *combine, void *lock) {
  if (mine)
    mine->has_reduced_or_forked = true;
  return original().reduce.call(location, thread, count, bytes, data, combine, lock);
}

int64_t ticks() { return static_cast<int64_t>(__builtin_ia32_rdtsc()); }

void run_parallel_loop(const Location *location, ParallelArguments &arguments,
                       ParallelAccount &account) {
  const Libomp &libomp = original();
  const int threads = libomp.max_threads.call();
  const int64_t start = ticks();
  if (account.should_run_alone(threads)) {
    arguments.call_body(libomp.thread.call(location));
    return account.note_run_alone(ticks() - start, threads);
  }
  mine->has_shared_its_iterations = mine->has_reduced_or_forked = false;
  arguments.pass_to(libomp.fork_call.call);
  // A sum is rounded differently on fewer threads, and a result must not depend on the clock.
  if (mine->has_reduced_or_forked || !mine->has_shared_its_iterations)
    account.close();
  account.note_fork(ticks() - start, threads);
}

// NOLINTNEXTLINE(cert-dcl50-cpp): the signature is libomp's.
void fork_call(const Location *location, int32_t count, void *body, ...) {
  va_list words;
  va_start(words, body);
  ParallelArguments arguments(alloca(ParallelArguments::bytes_for(count)), location, count, body,
                              words);
  va_end(words);

  if (mine)
    mine->has_reduced_or_forked = true;
  // Only in `distribute parallel for` is it certain that no thread waits for another.
  if (!mine || !std::exchange(mine->distribution.is_open, false) ||
      !arguments.start_with(mine->distribution.lower, mine->distribution.upper))
    return arguments.pass_to(original().fork_call.call);
  const uintptr_t length = mine->distribution.upper - mine->distribution.lower + 1;
  // On the heap, since a loop that the body runs may add to the map.
  std::unique_ptr<ParallelAccount> &account = mine->accounts[{body, std::bit_width(length)}];
  if (!account)
    account = std::make_unique<ParallelAccount>();
  run_parallel_loop(location, arguments, *account);
}

} // namespace

void add_teams_imports(const ImageNeeds &needs, std::vector<tgt_import> &imports) {
  const TeamsShortcuts shortcuts = teams_shortcuts_for(needs);
  if (shortcuts == TeamsShortcuts::kNone || !libomp::find_all(originals))
    return;
  const Libomp &libomp = original();
  libomp.fork_teams.replace(fork_teams, imports);
  libomp.push_teams.replace(push_teams, imports);
  std::get<0>(libomp.start_loop).replace(start_loop<int32_t>, imports);
  std::get<1>(libomp.start_loop).replace(start_loop<uint32_t>, imports);
  std::get<2>(libomp.start_loop).replace(start_loop<int64_t>, imports);
  std::get<3>(libomp.start_loop).replace(start_loop<uint64_t>, imports);
  if (shortcuts != TeamsShortcuts::kThreads)
    return;
  libomp.fork_call.replace(fork_call, imports);
  libomp.push_threads.replace(push_threads, imports);
  libomp.reduce.replace(reduce, imports);
}

} // namespace libtarget::openmp
