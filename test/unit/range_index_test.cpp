#include "checks.h"
#include "mapping/range_index.h"

#include <map>
#include <random>

using namespace libtarget;

TEST_CASE("the index agrees with std::map while it grows and shrinks") {
  RangeIndex index;
  std::map<uintptr_t, Mapping> reference;
  const auto expected_overlap = [&](Range range) -> Mapping * {
    auto above = reference.upper_bound(range.begin);
    if (above != reference.begin() && std::prev(above)->second.host.end > range.begin)
      --above;
    return above != reference.end() && above->first < range.end ? &above->second : nullptr;
  };

  std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed): runs must be repeatable.
  // Three levels of nodes, then none, twice over.
  for (const unsigned percent_inserts : {90, 0, 70, 0}) {
    for (int step = 0; step < 12000; ++step) {
      const uintptr_t begin = random() % 400000;
      const Range range{begin, begin + 1 + random() % 12};
      Mapping *found = index.first_overlap(range);
      REQUIRE(found == expected_overlap(range));
      if (random() % 100 < percent_inserts) {
        if (!found)
          index.insert(reference[begin] = {.host = range});
      } else if (!reference.empty()) {
        const auto next = reference.lower_bound(begin);
        const auto victim = next == reference.end() ? reference.begin() : next;
        index.erase(victim->second);
        reference.erase(victim);
      }
    }
    CHECK(index.all().size() == reference.size());
  }
  CHECK(reference.empty());
}

TEST_CASE("a pointer matches the extended address range, and nothing else") {
  RangeIndex index;
  Mapping section{.host = {1000, 1100}, .origin = 900};
  Mapping reversed{.host = {2000, 2100}, .origin = 2200};
  index.insert(section);
  index.insert(reversed);
  for (const uintptr_t address : {900, 999, 1000, 1099})
    CHECK(index.match_pointer(address) == &section);
  CHECK(index.match_pointer(2150) == &reversed);
  for (const uintptr_t address : {0UL, 899UL, 1100UL, 1999UL, 2200UL, UINTPTR_MAX})
    CHECK(!index.match_pointer(address));
  CHECK(!index.first_overlap({3000, UINTPTR_MAX}));
}
