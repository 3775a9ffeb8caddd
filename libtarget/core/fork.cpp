#include "core/fork.h"

#include <pthread.h>

#include <algorithm>
#include <vector>

namespace libtarget {
namespace {

using Enrolment = std::pair<LockRank, ForkParticipant *>;

constinit Mutex mutex;
constinit Lazy<std::vector<Enrolment>> enrolments;

void prepare() {
  mutex.lock();
  for (const Enrolment &each : enrolments.get())
    each.second->on_fork(TGT_FORK_PREPARE);
}

template <tgt_fork_phase Phase> void resume() {
  std::for_each(enrolments.get().rbegin(), enrolments.get().rend(),
                [](const Enrolment &each) { each.second->on_fork(Phase); });
  mutex.unlock();
}

} // namespace

ForkExclusion::ForkExclusion() : lock_(mutex) {}

void ForkExclusion::enrol(LockRank rank, ForkParticipant &participant) {
  std::vector<Enrolment> &list = enrolments.get();
  if (list.empty())
    pthread_atfork(prepare, resume<TGT_FORK_PARENT>, resume<TGT_FORK_CHILD>);
  list.emplace(std::ranges::upper_bound(list, rank, {}, &Enrolment::first), rank, &participant);
}

} // namespace libtarget
