#include "core/events.h"

namespace libtarget {

void Observer::add(Observer &observer) {
  observer.next_ = first_.load();
  while (!first_.compare_exchange_weak(observer.next_, &observer)) {
  }
}

void Observer::publish(const Event &event) {
  for (Observer *observer = first_.load(); observer; observer = observer->next_)
    observer->on_event(event);
}

} // namespace libtarget
