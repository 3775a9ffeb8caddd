// What a compilation is asked to do, and what a back end gives back.
#pragma once

#include "support/common.h"

namespace libtarget::codegen {

enum class Backend { Host, Nvidia, Amd, Jit };

struct Target {
  Backend backend;
  std::string architecture; ///< Like "x86-64-v3", "sm_80" or "gfx90a:xnack+".

  bool operator==(const Target &) const = default;
};

/// Parses a list like "host, SM_80". "host" stands for each of its variants.
Expected<std::vector<Target>> parse_targets(StringRef list);

struct Settings {
  bool optimize = true;
  bool make_cubin = true;
  bool keep_ir = false;
  bool stop_at_ir = false; ///< Makes each image the text of its final IR.
  unsigned code_object_version = 5;
  std::string cuda_path;
  std::string rocm_path;
};

struct Image {
  enum class Kind { Object, Bitcode, Cubin, Ptx };

  Kind kind;
  std::string triple;
  std::string architecture;
  std::string bytes;
};

} // namespace libtarget::codegen
