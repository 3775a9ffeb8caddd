tgt_add_layer(mapping
  SOURCES enter.cpp exit.cpp ledger.cpp messages.cpp placement.cpp plan.cpp range_index.cpp
          region.cpp small_region.cpp table.cpp update.cpp workspace.cpp
  USES tgt_core)
