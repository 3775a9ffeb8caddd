tgt_add_layer(api
  SOURCES boundary.cpp devices.cpp launches.cpp mapped_data.cpp memory.cpp native.cpp streams.cpp
  USES tgt_mapping)
