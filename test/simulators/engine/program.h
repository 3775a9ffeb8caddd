// The IR of one image, loaded on one device.
#pragma once

#include "engine/launch.h"
#include "image/image.h"

#include <memory>

namespace gpusim {

/// Its variables exist from the start. Its code is compiled at the first launch.
class Program {
public:
  Program(Image read, const Architecture &gpu, Memory &memory, int device);
  ~Program();

  /// Null unless the image lets the host see it.
  const Block *find_variable(const std::string &name) const;
  Executable executable(const std::string &kernel);

  const Image image;

private:
  struct State;
  void compile();

  std::unique_ptr<State> state_;
};

} // namespace gpusim
