#include "openmp/map_expansion.h"

#include "openmp/strided_section.h"

namespace libtarget::openmp {
namespace {

/// What a mapper's `handle` points at.
struct MapperCall {
  MapListStorage &list;
  MapItem item;
  size_t first_component;
};

void run_mapper(Mapper mapper, const MapItem &item, MapListStorage &list) {
  // A mapper would loop for ever on a negative size; the table refuses it by name.
  if (item.size < 0)
    return list.push_back(item);
  MapperCall call{list, item, list.size()};
  mapper(&call, item.base, item.begin, item.size, item.flags, item.name);
}

} // namespace

MapList expand_mappers(const MapList &items, const Mapper *mappers, MapListStorage &expanded) {
  expanded.clear();
  for (size_t i = 0; i < items.count; ++i) {
    MapItem item = items[i];
    if (mappers[i] && item.is_data())
      item.flags = kMapLookup | (item.flags & (kMapParameter | kMapReturn | kMapPointerAndObject));
    expanded.push_back(item);
  }
  for (size_t i = 0; i < items.count; ++i) {
    if (mappers[i] && items[i].is_data())
      run_mapper(mappers[i], items[i], expanded);
  }
  return expanded.view();
}

Result<MapList> expand_motion(const MapList &items, const Mapper *mappers, MappingTable &table,
                              MapListStorage &expanded) {
  expanded.clear();
  for (size_t i = 0; i < items.count; ++i) {
    const Mapper mapper = mappers ? mappers[i] : nullptr;
    const auto add = [&](const MapItem &item) {
      mapper ? run_mapper(mapper, item, expanded) : expanded.push_back(item);
    };
    if (items[i].has(kMapNonContiguous))
      TGT_TRY(for_each_run(items, i, table, add));
    else
      add(items[i]);
  }
  return expanded.view();
}

} // namespace libtarget::openmp

using namespace libtarget;
using namespace libtarget::openmp;

TGT_OMP_API int64_t __tgt_mapper_num_components(void *handle) {
  const auto &call = *static_cast<MapperCall *>(handle);
  return static_cast<int64_t>(call.list.size() - call.first_component);
}

TGT_OMP_API void __tgt_push_mapper_component(void *handle, void *base, void *begin, int64_t size,
                                             uint64_t flags, const char *name) {
  auto &call = *static_cast<MapperCall *>(handle);
  // A mapper passes on the map type but not the modifiers, which hold for all that it maps; and it
  // marks the array that it was given as implicit, whether or not that is so.
  constexpr uint64_t kInherited = kMapAlways | kMapDelete | kMapHold | kMapClose | kMapImplicit;
  MapItem component{base, begin, size, flags & ~(kMapImplicit | kMapParameter | kMapReturn),
                    name ? name : call.item.name};
  component.flags |= call.item.flags & kInherited;
  if (component.is_data() && call.item.range().contains(component.range()))
    component.flags |= call.item.flags & kMapPresent;
  call.list.push_back(component);
}
