tgt_add_layer(gpu
  SOURCES address_map.cpp call_gate.cpp context.cpp device.cpp failures.cpp graph.cpp kernel.cpp
          library.cpp module.cpp pinning.cpp platform.cpp plugin.cpp spare_random_state.cpp
          staging.cpp stream.cpp virtual_memory.cpp
  USES tgt_image)
