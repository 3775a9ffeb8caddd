# Only Abseil's header-only containers are used, so none of its libraries is linked.
find_path(TGT_ABSEIL_INCLUDE_DIR absl/container/btree_map.h REQUIRED)

tgt_add_layer(core
  SOURCES allocations.cpp device.cpp events.cpp fork.cpp image_selection.cpp kernel_cache.cpp
          launch.cpp loaded_module.cpp memory_pool.cpp plugins.cpp queue.cpp registry.cpp
          registry_lifetime.cpp registry_loading.cpp streams.cpp
  USES tgt_support)
target_link_libraries(tgt_core PRIVATE tgt_host)
target_include_directories(tgt_core SYSTEM PUBLIC "${TGT_ABSEIL_INCLUDE_DIR}")
