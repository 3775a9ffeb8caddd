tgt_add_layer(mapping
  SOURCES enter.cpp exit.cpp ledger.cpp messages.cpp placement.cpp plan.cpp region.cpp table.cpp
          update.cpp workspace.cpp
  USES tgt_core)
