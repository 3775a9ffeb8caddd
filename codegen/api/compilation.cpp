#include "api/compilation.h"

#include "api/targets.h"
#include "embed/ready_made.h"
#include "embed/registration.h"
#include "gpu/gpu_image.h"
#include "host/host_image.h"
#include "portable/limits.h"
#include "portable/markers.h"
#include "portable/portable_module.h"
#include "support/ir_formats.h"
#include "support/machine.h"

#include <llvm/Transforms/Utils/Cloning.h>

namespace libtarget::codegen {
namespace {

bool wants_one_image(const Request &request) {
  return request.format == TGT_OUTPUT_IMAGE || request.format == TGT_OUTPUT_DEVICE_TEXT;
}

Expected<std::vector<Image>> compile_for_gpu_or_jit(const Module &module, const Target &target,
                                                    const Settings &settings) {
  if (target.backend == Backend::Nvidia)
    return compile_for_nvidia(*CloneModule(module), target.architecture, settings);
  if (target.backend == Backend::Amd)
    return compile_for_amd(*CloneModule(module), target.architecture, settings);
  // With no triple, as the module suits every device.
  return std::vector<Image>{{Image::Kind::Bitcode, "", target.architecture,
                             settings.stop_at_ir ? to_text(module) : to_bitcode(module)}};
}

Expected<std::vector<Image>> compile_images(const Module &portable, ArrayRef<Target> targets,
                                            const Settings &settings) {
  std::vector<std::string> host_variants;
  for (const Target &target : targets)
    if (target.backend == Backend::Host)
      host_variants.push_back(target.architecture);
  Expected<std::vector<Image>> images = std::vector<Image>();
  if (images && !host_variants.empty())
    images = compile_for_host(portable, host_variants, settings);
  for (const Target &target : targets) {
    if (!images || target.backend == Backend::Host)
      continue;
    Expected<std::vector<Image>> more = compile_for_gpu_or_jit(portable, target, settings);
    if (!more)
      return more;
    append_range(*images, *more);
  }
  return images;
}

/// Compiles device code that needs no lowering, such as clang's for OpenMP.
Expected<std::string> compile_as_it_is(Module &module, const Target &target,
                                       const Settings &settings) {
  const Triple &triple = module.getTargetTriple();
  if (target.backend == Backend::Host && triple.getArch() == Triple::x86_64) {
    Expected<Image> image = finish_host_image(module, target.architecture, settings);
    return image ? Expected<std::string>(std::move(image->bytes)) : image.takeError();
  }
  const bool suits = (target.backend == Backend::Nvidia && triple.isNVPTX()) ||
                     (target.backend == Backend::Amd && triple.isAMDGCN());
  if (!suits)
    return invalid("the module has no kernel, and is built for '" + triple.str() + "', not for " +
                   target.architecture);
  Expected<std::vector<Image>> images = compile_for_gpu_or_jit(module, target, settings);
  return images ? Expected<std::string>(std::move(images->front().bytes)) : images.takeError();
}

Expected<std::string> write_host_module(ArrayRef<Image> images, const Interface &interface,
                                        const Request &request, LLVMContext &context) {
  uint64_t bytes = 0;
  for (const Image &image : images)
    bytes += image.bytes.size();
  if (Error error = check_limit("the images together have", bytes, kMaxImageBytes))
    return error;
  Expected<Machine> machine = Machine::create(kHostTriple, "x86-64");
  if (!machine)
    return machine.takeError();
  Module module("libtarget", context);
  machine->adopt(module);
  embed_images(module, images, interface, request.hide_images ? ".tgt.images" : ".llvm.offloading");
  if (request.format == TGT_OUTPUT_OBJECT)
    return machine->emit(module);
  return request.format == TGT_OUTPUT_BITCODE ? to_bitcode(module) : to_text(module);
}

/// A kernel may be meant for some devices only, so one image that has it is enough.
Error check_is_defined(const Kernel &kernel, ArrayRef<ReadyMade> images,
                       ArrayRef<MemoryBufferRef> inputs, QuietContext &context) {
  std::vector<StringRef> lacking;
  for (const auto [image, input] : zip(images, inputs))
    if (!is_contained(image.functions, kernel.name))
      lacking.push_back(input.getBufferIdentifier());
  const std::string message = "kernel '" + kernel.name + "' is not in " + join(lacking, " or ");
  if (lacking.size() == images.size())
    return invalid(message);
  if (!lacking.empty())
    context.warn(message);
  return Error::success();
}

} // namespace

Expected<std::string> compile(MemoryBufferRef input, const Request &request, LLVMContext &context) {
  Expected<std::vector<Target>> targets = parse_targets(request.targets);
  if (!targets)
    return targets.takeError();
  if (wants_one_image(request) && targets->size() != 1)
    return invalid("this output is for one target, like x86-64-v3 or sm_80, but '" +
                   request.targets + "' stands for " + Twine(targets->size()));
  auto module = read_module(input, context);
  if (!module)
    return module.takeError();
  read_annotations(**module);
  if (Error error = mark_kernels(**module, request.kernels))
    return error;

  Settings settings = request.settings;
  settings.stop_at_ir = request.format == TGT_OUTPUT_DEVICE_TEXT;
  settings.make_cubin &= !wants_one_image(request);
  if (request.format == TGT_OUTPUT_IMAGE && kernels_of(**module).empty())
    return compile_as_it_is(**module, targets->front(), settings);
  Expected<Interface> interface = make_portable(**module, settings);
  if (!interface)
    return interface.takeError();
  Expected<std::vector<Image>> images = compile_images(**module, *targets, settings);
  if (!images)
    return images.takeError();
  if (wants_one_image(request))
    return std::move(images->front().bytes);
  // The driver reads PTX as a C string.
  for (Image &image : *images)
    if (image.kind == Image::Kind::Ptx)
      image.bytes += '\0';
  return write_host_module(*images, *interface, request, context);
}

Expected<std::string> wrap_images(ArrayRef<MemoryBufferRef> inputs, const Request &request,
                                  QuietContext &context) {
  if (inputs.empty() || wants_one_image(request))
    return invalid("wrapping takes at least one image, and gives an object, bitcode or text");
  Interface interface;
  for (const std::string &declaration : request.kernels) {
    Expected<Kernel> kernel = parse_kernel_declaration(declaration, context);
    if (!kernel)
      return kernel.takeError();
    if (any_of(interface.kernels, [&](const Kernel &other) { return other.name == kernel->name; }))
      return invalid("kernel '" + kernel->name + "' is declared twice");
    interface.kernels.push_back(std::move(*kernel));
  }
  std::vector<ReadyMade> ready_made;
  for (const MemoryBufferRef &input : inputs) {
    Expected<ReadyMade> made = read_ready_made(input, context);
    if (!made)
      return made.takeError();
    ready_made.push_back(std::move(*made));
  }
  for (const Kernel &kernel : interface.kernels)
    if (Error error = check_is_defined(kernel, ready_made, inputs, context))
      return error;
  std::vector<Image> images;
  images.reserve(ready_made.size());
  for (ReadyMade &made : ready_made)
    images.push_back(std::move(made.image));
  return write_host_module(images, interface, request, context);
}

} // namespace libtarget::codegen
