#pragma once

namespace libtarget::host {

/// The base of an object that can be in one IntrusiveList at a time.
template <typename T> struct ListNode {
  T *previous = nullptr;
  T *next = nullptr;

private:
  friend T;
  ListNode() = default;
};

/// A list whose operations take constant time and cannot fail. It does not own its elements.
template <typename T> class IntrusiveList {
public:
  T *front() const { return front_; }

  void push_back(T &element) {
    element.previous = back_;
    element.next = nullptr;
    (back_ ? back_->next : front_) = &element;
    back_ = &element;
  }

  void erase(T &element) {
    (element.previous ? element.previous->next : front_) = element.next;
    (element.next ? element.next->previous : back_) = element.previous;
  }

  /// Null if the list is empty.
  T *pop_front() {
    T *element = front_;
    if (element)
      erase(*element);
    return element;
  }

private:
  T *front_ = nullptr;
  T *back_ = nullptr;
};

} // namespace libtarget::host
