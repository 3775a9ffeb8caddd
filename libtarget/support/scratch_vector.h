#pragma once

#include <cstdlib>
#include <new>
#include <type_traits>

namespace libtarget {

/// A vector of plain data for hot loops. Compilers inline its `push_back`, which they do not for
/// std::vector's; and it grows with `realloc`, which moves large arrays without touching a page.
template <typename T> class ScratchVector {
  static_assert(std::is_trivially_copyable_v<T>);

public:
  ScratchVector() = default;
  ScratchVector(const ScratchVector &) = delete;
  ~ScratchVector() { std::free(data()); }

  T *data() const { return begin_; }
  T *begin() const { return begin_; }
  T *end() const { return begin_ + size_; }
  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T &operator[](size_t index) const { return begin_[index]; }
  T &back() const { return begin_[size_ - 1]; }

  T &push_back(const T &value) {
    resize(size_ + 1);
    return back() = value;
  }
  T pop_back() { return begin_[--size_]; }
  void clear() { size_ = 0; }

  void reserve(size_t size) {
    if (size > capacity_) [[unlikely]]
      grow(size);
  }

  /// New elements are undefined.
  void resize(size_t size) {
    reserve(size);
    size_ = size;
  }

  /// Empties the vector and frees its memory, if it has room for more than `count`.
  void trim(size_t count) {
    if (capacity_ <= count)
      return;
    std::free(data());
    begin_ = nullptr;
    size_ = capacity_ = 0;
  }

private:
  [[gnu::cold, gnu::noinline]] void grow(size_t size) {
    // Room that stays unused takes no page, while each copy to a new place faults its pages in.
    constexpr size_t kMovedWithoutCopy = size_t{256} << 10U;
    // NOLINTNEXTLINE(bugprone-sizeof-expression): T may well be a pointer.
    const size_t capacity = size * (size * sizeof(T) < kMovedWithoutCopy ? 16 : 2);
    // NOLINTNEXTLINE(bugprone-sizeof-expression): T may well be a pointer.
    void *grown = std::realloc(data(), capacity * sizeof(T));
    if (!grown)
      throw std::bad_alloc();
    begin_ = static_cast<T *>(grown);
    capacity_ = capacity;
  }

  T *begin_ = nullptr;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

} // namespace libtarget
