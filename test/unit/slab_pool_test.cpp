#include "support/slab_pool.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <cstring>
#include <random>
#include <vector>

using libtarget::SlabPool;

TEST_CASE("objects do not overlap, and their slabs go when they have gone in any order") {
  constexpr size_t kBytes = 4096;
  SlabPool pool(kBytes);
  std::vector<unsigned char *> objects;
  for (size_t i = 0; i < 3000; ++i) {
    objects.push_back(static_cast<unsigned char *>(pool.take()));
    std::memset(objects.back(), static_cast<unsigned char>(i), kBytes);
  }
  size_t intact = 0;
  for (size_t i = 0; i < objects.size(); ++i)
    intact += std::count(objects[i], objects[i] + kBytes, static_cast<unsigned char>(i));
  CHECK(intact == objects.size() * kBytes);
  CHECK(pool.slab_count() == 6);

  std::ranges::shuffle(objects, std::mt19937(objects.size()));
  for (unsigned char *object : objects)
    pool.give_back(object);
  CHECK(pool.slab_count() == 1);
}

TEST_CASE("an object that comes and goes at the edge of a slab keeps that slab") {
  SlabPool pool(4096);
  void *last = nullptr;
  while (pool.slab_count() < 2)
    last = pool.take();
  pool.give_back(last);
  CHECK(pool.slab_count() == 2);
  CHECK(pool.take() == last);
}
