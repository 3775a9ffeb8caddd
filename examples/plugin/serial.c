// The least that a plugin needs: one device, which runs codegen's x86-64 images group after group,
// on the calling thread. So its streams are always idle, and hold nothing but a failure.
#include <libtarget/plugin.h>

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { kSharedBytes = 64 << 10 };

typedef struct Failure {
  const char *kernel; ///< Null if there was none.
  int32_t code;
} Failure;

struct tgt_plugin_module {
  int file; ///< Stays open, since the loader takes two libraries of one path for the same.
  void *library;
};
struct tgt_plugin_stream {
  Failure failure;
};
struct tgt_plugin_event {
  Failure failure;
};

// Errors

static _Thread_local char message[512];

#define FAIL(status, ...) (snprintf(message, sizeof message, __VA_ARGS__), (status))

static const char *last_error(void) { return message; }

static tgt_status report(Failure failure) {
  if (!failure.kernel)
    return TGT_SUCCESS;
  return FAIL(TGT_ERROR_KERNEL_FAILED, "kernel '%s' failed with code %d", failure.kernel,
              failure.code);
}

/// For a value that a later runtime has added to an enum.
static tgt_status refuse(const char *what, unsigned value) {
  return FAIL(TGT_ERROR_UNSUPPORTED, "the serial plugin does not know the %s %u", what, value);
}

static tgt_status check_allocated(const void *memory) {
  return memory ? TGT_SUCCESS : FAIL(TGT_ERROR_OUT_OF_MEMORY, "the host is out of memory");
}

// Devices

static tgt_status count_devices(int32_t *count) {
  *count = 1;
  return TGT_SUCCESS;
}

static tgt_status describe_device(int32_t index, tgt_device_properties *properties) {
  *properties = (tgt_device_properties){
      .size = sizeof *properties,
      .name = "One thread of the host",
      .architecture = "x86-64",
      .uid = "serial-0",
      .memory_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * getpagesize(),
      .compute_units = 1,
      .warp_size = 1,
      .max_groups = {INT32_MAX, UINT16_MAX, UINT16_MAX},
      .max_group_size = {1024, 1024, 1024},
      .max_group_items = 1024,
      .max_shared_bytes = kSharedBytes,
  };
  return TGT_SUCCESS;
}

static tgt_status open_device(int32_t index, tgt_plugin_device **device) {
  *device = NULL; // It has no state.
  return TGT_SUCCESS;
}

static void close_device(tgt_plugin_device *device) {}

// Code

/// Only codegen spells the triple so. Its images have no constructors for `dlopen` to run.
static bool accepts_image(const tgt_image *image) {
  return strcmp(image->triple, "x86_64-linux-gnu") == 0;
}

static uint32_t rank_image(int32_t index, const tgt_image *image) {
  return accepts_image(image) && strcmp(image->architecture, "x86-64") == 0;
}

static void unload_module(tgt_plugin_device *device, tgt_plugin_module *module) {
  if (module->library)
    dlclose(module->library);
  if (module->file >= 0)
    close(module->file);
  free(module);
}

static tgt_status open_image(const tgt_image *image, tgt_plugin_module *module) {
  module->file = memfd_create("serial-image", MFD_CLOEXEC);
  if (module->file < 0 || write(module->file, image->bytes, image->byte_count) < 0)
    return FAIL(TGT_ERROR_SYSTEM, "cannot put the image in a file: %s", strerror(errno));
  char path[64];
  snprintf(path, sizeof path, "/proc/%d/fd/%d", getpid(), module->file);
  module->library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  return module->library ? TGT_SUCCESS : FAIL(TGT_ERROR_INVALID_IMAGE, "%s", dlerror());
}

static tgt_status load_module(tgt_plugin_device *device, const tgt_image *image,
                              const tgt_import *imports, size_t import_count,
                              tgt_plugin_module **module) {
  *module = calloc(1, sizeof **module);
  const tgt_status status = *module ? open_image(image, *module) : check_allocated(*module);
  if (status != TGT_SUCCESS && *module)
    unload_module(device, *module);
  return status;
}

static tgt_status find_global(tgt_plugin_device *device, tgt_plugin_module *module,
                              const char *name, void **address) {
  *address = dlsym(module->library, name);
  return *address ? TGT_SUCCESS : FAIL(TGT_ERROR_INVALID_IMAGE, "the image lacks '%s'", name);
}

static tgt_status find_kernel(tgt_plugin_device *device, tgt_plugin_module *module,
                              const char *name, tgt_plugin_kernel **kernel) {
  void *address = NULL;
  const tgt_status status = find_global(device, module, name, &address);
  *kernel = address;
  return status;
}

// Memory

typedef struct Allocation {
  struct Allocation *next;
  char *start;
  size_t bytes;
} Allocation;

static pthread_mutex_t allocations_mutex = PTHREAD_MUTEX_INITIALIZER;
static Allocation *allocations;

static tgt_status allocate(tgt_plugin_device *device, tgt_memory_kind kind, size_t bytes,
                           void **address) {
  if (kind > TGT_MEMORY_MANAGED)
    return refuse("memory kind", kind);
  Allocation *made = malloc(sizeof *made);
  // Pages have the alignment that is asked of a plugin, and show when they have been freed.
  *address = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (!made || *address == MAP_FAILED) {
    if (*address != MAP_FAILED)
      munmap(*address, bytes);
    free(made);
    return check_allocated(NULL);
  }
  pthread_mutex_lock(&allocations_mutex);
  *made = (Allocation){allocations, *address, bytes};
  allocations = made;
  pthread_mutex_unlock(&allocations_mutex);
  return TGT_SUCCESS;
}

/// The link to the allocation that holds `address`, or the null one at the end. Needs the mutex.
static Allocation **find_allocation(const void *address) {
  Allocation **link = &allocations;
  while (*link && (uintptr_t)address - (uintptr_t)(*link)->start >= (*link)->bytes)
    link = &(*link)->next;
  return link;
}

static void release(tgt_plugin_device *device, tgt_memory_kind kind, void *address, size_t bytes) {
  pthread_mutex_lock(&allocations_mutex);
  Allocation **link = find_allocation(address);
  Allocation *found = *link;
  *link = found->next;
  pthread_mutex_unlock(&allocations_mutex);
  free(found);
  munmap(address, bytes);
}

static tgt_status probe_address(tgt_plugin_device *device, const void *address,
                                bool *is_allocated) {
  pthread_mutex_lock(&allocations_mutex);
  *is_allocated = *find_allocation(address) != NULL;
  pthread_mutex_unlock(&allocations_mutex);
  return TGT_SUCCESS;
}

// Streams

static pthread_mutex_t failures_mutex = PTHREAD_MUTEX_INITIALIZER;

static tgt_status create_stream(tgt_plugin_device *device, tgt_stream_kind kind,
                                tgt_plugin_stream **stream) {
  if (kind > TGT_STREAM_COMMUNICATION)
    return refuse("stream kind", kind);
  *stream = calloc(1, sizeof **stream);
  return check_allocated(*stream);
}

static void destroy_stream(tgt_plugin_device *device, tgt_plugin_stream *stream) { free(stream); }

static tgt_status wait_stream(tgt_plugin_device *device, tgt_plugin_stream *stream) {
  pthread_mutex_lock(&failures_mutex);
  const Failure failure = stream->failure;
  stream->failure.kernel = NULL;
  pthread_mutex_unlock(&failures_mutex);
  return report(failure);
}

/// A stream keeps its first failure for whoever waits. Without one, the caller gets it now.
static tgt_status finish(tgt_plugin_stream *stream, Failure failure) {
  if (!stream)
    return report(failure);
  pthread_mutex_lock(&failures_mutex);
  if (!stream->failure.kernel)
    stream->failure = failure;
  pthread_mutex_unlock(&failures_mutex);
  return TGT_SUCCESS;
}

// Work

static tgt_status copy(tgt_plugin_device *device, tgt_plugin_stream *stream,
                       tgt_copy_direction direction, void *to, const void *from, size_t bytes) {
  if (direction > TGT_COPY_ON_DEVICE)
    return refuse("direction", direction);
  memmove(to, from, bytes);
  return TGT_SUCCESS;
}

static tgt_status launch(tgt_plugin_device *device, tgt_plugin_stream *stream,
                         const tgt_plugin_launch *request) {
  if (request->convention != TGT_CALL_SIGNATURE)
    return FAIL(TGT_ERROR_UNSUPPORTED, "'%s' has no signature", request->name);
  _Alignas(64) char shared_memory[kSharedBytes];
  tgt_call_frame frame = {.size = sizeof frame,
                          .arg_count = request->arg_count,
                          .args = request->args,
                          .groups = request->grid->groups,
                          .group_size = request->grid->group_size,
                          .shared_bytes = request->grid->shared_bytes,
                          .shared_memory = shared_memory};
  const tgt_host_kernel kernel = (tgt_host_kernel)request->kernel;
  tgt_dim3 *id = &frame.group_id;
  for (id->z = 0; id->z < frame.groups.z; ++id->z)
    for (id->y = 0; id->y < frame.groups.y; ++id->y)
      for (id->x = 0; id->x < frame.groups.x; ++id->x) {
        const int32_t code = kernel(&frame);
        if (code != 0)
          return finish(stream, (Failure){request->name, code});
      }
  return TGT_SUCCESS;
}

// Events

static tgt_status record_event(tgt_plugin_device *device, tgt_plugin_stream *stream,
                               tgt_plugin_event **event) {
  *event = malloc(sizeof **event);
  pthread_mutex_lock(&failures_mutex);
  if (*event)
    (*event)->failure = stream->failure;
  pthread_mutex_unlock(&failures_mutex);
  return check_allocated(*event);
}

static tgt_status wait_event(tgt_plugin_device *device, tgt_plugin_stream *stream,
                             tgt_plugin_event *event) {
  return finish(stream, event->failure);
}

static tgt_status query_event(tgt_plugin_device *device, tgt_plugin_event *event, bool *complete) {
  *complete = true;
  return TGT_SUCCESS;
}

static void release_event(tgt_plugin_device *device, tgt_plugin_event *event) { free(event); }

static const tgt_plugin table = {
    .size = sizeof table,
    .version = TGT_PLUGIN_VERSION,
    .name = "serial",
    .last_error = last_error,
    .count_devices = count_devices,
    .describe_device = describe_device,
    .open_device = open_device,
    .close_device = close_device,
    .accepts_image = accepts_image,
    .rank_image = rank_image,
    .load_module = load_module,
    .unload_module = unload_module,
    .find_kernel = find_kernel,
    .find_global = find_global,
    .allocate = allocate,
    .release = release,
    .create_stream = create_stream,
    .destroy_stream = destroy_stream,
    .wait_stream = wait_stream,
    .copy = copy,
    .launch = launch,
    .record_event = record_event,
    .wait_event = wait_event,
    .query_event = query_event,
    .release_event = release_event,
    .probe_address = probe_address,
};

const tgt_plugin *tgt_get_plugin(void) { return &table; }
