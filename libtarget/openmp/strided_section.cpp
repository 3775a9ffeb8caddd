#include "openmp/strided_section.h"

#include "openmp/abi.h"
#include "support/setting_values.h"
#include "support/source_location.h"

#include <absl/container/inlined_vector.h>

namespace libtarget::openmp {
namespace {

/// One subscript, outermost first. The last stands for the element, as {0, 1, its size}.
struct Dimension {
  uint64_t lower_bound;
  uint64_t count;
  uint64_t step; ///< In bytes: the section's stride times the size of a row.
};

struct Section {
  absl::InlinedVector<Dimension, 8> dimensions;
  /// From clang 23. Before it, each counts the rows of its dimension.
  bool has_bounds_in_bytes = false;
};

/// The item's size is the number of dimensions; but if the last length is not a constant, clang 22
/// leaves that length there, in bytes. Clang 23 writes the element as {0, its size, 1}.
Result<Section> read_section(const MapItem &item) {
  constexpr size_t kMostDimensions = 64;
  const auto *list = static_cast<const Dimension *>(item.begin);
  const auto size = static_cast<uint64_t>(item.size);
  for (size_t last = 1; last < kMostDimensions; ++last) {
    const auto [lower_bound, count, step] = list[last];
    const bool is_old = count == 1 && (size == last + 1 || size == list[last - 1].count * step);
    if (lower_bound == 0 && (is_old || (step == 1 && size == last + 1))) {
      Section section{{list, list + last}, !is_old};
      section.dimensions.push_back({0, 1, count * step});
      return section;
    }
  }
  return fail(TGT_ERROR_UNSUPPORTED, "a strided section is described in a form that is not known");
}

/// The stride in the last subscript of `text`, which it takes off. Nothing unless it is a number.
std::optional<uint64_t> take_last_stride(std::string_view &text) {
  const size_t open = text.rfind('[');
  if (open == std::string_view::npos || text.find(']', open) != text.size() - 1)
    return std::nullopt;
  const std::string_view subscript = text.substr(open + 1, text.size() - open - 2);
  text = text.substr(0, open);
  if (subscript.find('?') != std::string_view::npos)
    return std::nullopt;
  return std::ranges::count(subscript, ':') < 2
             ? 1
             : parse_number(subscript.substr(subscript.rfind(':') + 1));
}

/// With -g the item's name is the section as it was written, which may have the strides.
std::optional<uint64_t> offset_from_text(std::span<const Dimension> dimensions, const char *name) {
  std::string_view text = variable_text(name);
  uint64_t offset = 0;
  for (size_t i = dimensions.size() - 1; i-- > 0;) {
    const uint64_t stride = take_last_stride(text).value_or(0);
    if (stride != 0 && dimensions[i].step % stride == 0)
      offset += dimensions[i].lower_bound * (dimensions[i].step / stride);
    else if (dimensions[i].lower_bound != 0)
      return std::nullopt;
  }
  return offset;
}

/// The bytes from the first element of a section to the end of its last.
uint64_t extent_of(std::span<const Dimension> dimensions) {
  uint64_t extent = dimensions.back().step;
  for (const Dimension &dimension : dimensions)
    extent += (dimension.count - 1) * dimension.step;
  return extent;
}

/// Clang passes a step, but neither the stride nor the row size that it is the product of. The row
/// size is a multiple of the next dimension's, holds that dimension's part of the section, and
/// divides the mapped array. Of the sizes that fit, the largest means the smallest stride.
uint64_t row_size(const Dimension &dimension, uint64_t inner_row, uint64_t inner_end, Range array) {
  for (uint64_t stride = 1; stride <= dimension.step / inner_end; ++stride) {
    const uint64_t row = dimension.step / stride;
    const uint64_t end =
        dimension.lower_bound * row + (dimension.count - 1) * dimension.step + inner_end;
    if (dimension.step % stride == 0 && row % inner_row == 0 && array.begin % row == 0 &&
        array.end % row == 0 && end <= array.end)
      return row;
  }
  return dimension.step;
}

/// `array` is the part that is mapped, as offsets from the array's start.
uint64_t offset_from_rows(std::span<const Dimension> dimensions, Range array) {
  uint64_t row = dimensions.back().step;
  uint64_t offset = dimensions[dimensions.size() - 2].lower_bound * row;
  for (size_t i = dimensions.size() - 2; i-- > 0;) {
    row = row_size(dimensions[i], row, offset + extent_of(dimensions.subspan(i + 1)), array);
    offset += dimensions[i].lower_bound * row;
  }
  return offset;
}

/// From the array's start to the first element of a section of it.
uint64_t first_offset(const Section &section, const MapItem &item, MappingTable &table) {
  const uintptr_t origin = item.origin();
  uint64_t sum = 0;
  for (const Dimension &dimension : section.dimensions)
    sum += dimension.lower_bound;
  if (section.has_bounds_in_bytes)
    return sum;

  Range mapped = table.extent_around(origin);
  if (mapped.empty())
    mapped = table.extent_around(origin + offset_from_rows(section.dimensions, {}));
  if (mapped.empty())
    return offset_from_rows(section.dimensions, {});
  const Range array{std::max(mapped.begin, origin) - origin, mapped.end - origin};
  const uint64_t offset = offset_from_text(section.dimensions, item.name)
                              .value_or(offset_from_rows(section.dimensions, array));
  // With elements of one byte the two forms look alike, and only the array's end tells them apart.
  const bool may_be_bytes = section.dimensions.back().step == 1;
  return may_be_bytes && offset + extent_of(section.dimensions) > array.end ? sum : offset;
}

Result<uintptr_t> first_element(const MapList &items, size_t index, const Section &section,
                                MappingTable &table) {
  const MapItem item = items[index];
  const uint64_t parent = item.flags >> kMemberOfShift;
  if (parent == 0 || item.has(kMapPointerAndObject))
    return item.origin() + first_offset(section, item, table);
  // For a member, `base` is the struct. Only the struct's own item tells where the section starts,
  // and only if the section is the one member that it lists.
  const auto is_sibling = [&](uint64_t flags) { return flags >> kMemberOfShift == parent; };
  if (parent > items.count ||
      std::count_if(items.flags, items.flags + items.count, is_sibling) != 1)
    return fail(TGT_ERROR_UNSUPPORTED,
                "the compiler does not say where a strided section of a struct's member starts "
                "when the construct names other members too.\n  Give it a 'target update' of its "
                "own.");
  return items[parent - 1].range().begin;
}

void visit_runs(std::span<const Dimension> dimensions, MapItem run,
                const std::function<void(const MapItem &)> &visit) {
  if (dimensions.empty())
    return visit(run);
  for (uint64_t i = 0; i < dimensions[0].count; ++i) {
    visit_runs(dimensions.subspan(1), run, visit);
    run.begin = static_cast<char *>(run.begin) + dimensions[0].step;
  }
}

} // namespace

Status for_each_run(const MapList &items, size_t index, MappingTable &table,
                    const std::function<void(const MapItem &)> &visit) {
  MapItem run = items[index];
  TGT_TRY_VALUE(section, read_section(run));
  auto &dimensions = section.dimensions;
  for (const Dimension &dimension : dimensions) {
    if (dimension.count == 0)
      return {};
    // Clang widens a negative `int` length without its sign.
    if (dimension.count > INT32_MAX || static_cast<int64_t>(dimension.step) <= 0)
      return fail(TGT_ERROR_INVALID_ARGUMENT, "a strided section has a negative length, or a "
                                              "stride that is not positive");
  }
  TGT_TRY_VALUE(first, first_element(items, index, section, table));

  uint64_t bytes = dimensions.back().step;
  while (!dimensions.empty() && (dimensions.back().step == bytes || dimensions.back().count == 1)) {
    bytes *= dimensions.back().count;
    dimensions.pop_back();
  }
  run.begin = reinterpret_cast<void *>(first);
  run.size = static_cast<int64_t>(bytes);
  run.flags &= ~kMapNonContiguous;
  visit_runs(dimensions, run, visit);
  return {};
}

} // namespace libtarget::openmp
