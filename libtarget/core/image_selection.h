/// Which of a module's images a device gets.
#pragma once

#include "core/plugins.h"

namespace libtarget {

/// An image with bytes of its own, since its module may be unloaded while it is being loaded.
struct OwnedImage {
  static OwnedImage copy_of(const Image &image);

  std::vector<std::byte> storage;
  Image image;
};

/// Whether any of the images is of the plugin's kind. Touches no driver.
bool is_meant_for(const Plugin &plugin, std::span<const Image> images);

/// Whether one of the plugin's devices can run any of the images.
bool can_run(Plugin &plugin, int index, std::span<const Image> images);

/// Fails if an image is in no format that anything reads.
Status check_formats(std::span<const Image> images);

/// The images that fit the device, best first. Fails if there is none.
Result<std::vector<const Image *>> rank_images(const Device &device, std::span<const Image> images);

/// Verifies the selected image, and turns it into one that the device's plugin loads. Called with
/// no lock held.
Status prepare_image(const Device &device, OwnedImage &selected);

/// For messages, like "x86-64 and NVIDIA sm_80".
std::string describe_images(std::span<const Image> images);

} // namespace libtarget
