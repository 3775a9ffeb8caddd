// Heats a square plate from its top edge by Jacobi steps, with a band of rows on each rank.
//
//   mpirun -n 4 tgt run --bind-rank -- ./jacobi [SIZE [STEPS]]
//
// A band's first and last rows are computed on a communication stream and sent to the neighbours,
// while a compute stream works on the rows between them.
#include <libtarget/runtime.h>

#include <inttypes.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

TGT_DECLARE_KERNEL(relax);

enum { kGroupSize = 128 };

/// Rows 1 to `rows` are this rank's; rows 0 and `rows + 1` are its neighbours' or the plate's edge.
typedef struct Band {
  int device;
  int64_t width, rows;
  int neighbours[2]; ///< Above and below.
  double *old, *next;
  double *outgoing[2], *incoming[2]; ///< Pinned, so that copies overlap with kernels.
  tgt_compute_stream compute;
  tgt_communication_stream communication;
} Band;

static void check(tgt_status status) {
  if (status != TGT_SUCCESS) {
    fprintf(stderr, "jacobi: %s\n", tgt_error_message());
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  }
}

static size_t bytes_of(const Band *band, int64_t rows) {
  return rows * band->width * sizeof(double);
}

static double *allocate(const Band *band, tgt_memory_kind kind, int64_t rows) {
  void *address = NULL;
  check(tgt_alloc(band->device, kind, bytes_of(band, rows), &address));
  return address;
}

static double *new_grid(const Band *band) {
  const tgt_stream blocking = tgt_blocking_stream(band->device);
  double *grid = allocate(band, TGT_MEMORY_DEVICE, band->rows + 2);
  check(tgt_fill(blocking, grid, 0, bytes_of(band, band->rows + 2)));
  for (int64_t i = 0; i < band->width; ++i)
    band->incoming[0][i] = 100;
  if (band->neighbours[0] == MPI_PROC_NULL)
    check(tgt_copy_to_device(blocking, grid, band->incoming[0], bytes_of(band, 1)));
  return grid;
}

static Band new_band(int64_t size, int rank, int ranks) {
  // GPUs come after the host. With --bind-rank, the last device is this rank's alone.
  Band band = {.device = tgt_device_count() - 1,
               .width = size + 2,
               .rows = size * (rank + 1) / ranks - size * rank / ranks,
               .neighbours = {rank > 0 ? rank - 1 : MPI_PROC_NULL,
                              rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL}};
  check(tgt_compute_stream_create(band.device, &band.compute));
  check(tgt_communication_stream_create(band.device, &band.communication));
  for (int side = 0; side < 2; ++side) {
    band.outgoing[side] = allocate(&band, TGT_MEMORY_PINNED, 1);
    band.incoming[side] = allocate(&band, TGT_MEMORY_PINNED, 1);
  }
  band.old = new_grid(&band);
  band.next = new_grid(&band);
  return band;
}

static void relax(const Band *band, tgt_stream stream, int64_t first, int64_t stride,
                  int64_t count) {
  const size_t bytes = bytes_of(band, band->rows + 2);
  const tgt_arg args[] = {tgt_buffer_arg(band->old, bytes), tgt_buffer_arg(band->next, bytes),
                          TGT_VALUE_ARG(band->width), TGT_VALUE_ARG(first), TGT_VALUE_ARG(stride)};
  const tgt_dim3 groups = {(band->width - 2 + kGroupSize - 1) / kGroupSize, count, 1};
  const tgt_grid grid = tgt_grid_3d(groups, (tgt_dim3){kGroupSize, 1, 1});
  check(tgt_launch(stream, &tgt_kernel_relax, &grid, args, sizeof args / sizeof *args));
}

static void step(Band *band) {
  const tgt_stream communication = band->communication.stream;
  const int64_t edges[2] = {1, band->rows};
  const int64_t halos[2] = {0, band->rows + 1};
  relax(band, communication, 1, band->rows - 1, 2);
  relax(band, band->compute.stream, 2, 1, band->rows - 2);

  for (int side = 0; side < 2; ++side) {
    if (band->neighbours[side] != MPI_PROC_NULL)
      check(tgt_copy_to_host(communication, band->outgoing[side],
                             band->next + edges[side] * band->width, bytes_of(band, 1)));
  }
  check(tgt_stream_wait(communication));
  for (int side = 0; side < 2; ++side) {
    const int other = 1 - side;
    MPI_Sendrecv(band->outgoing[side], (int)band->width, MPI_DOUBLE, band->neighbours[side], 0,
                 band->incoming[other], (int)band->width, MPI_DOUBLE, band->neighbours[other], 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (band->neighbours[other] != MPI_PROC_NULL)
      check(tgt_copy_to_device(communication, band->next + halos[other] * band->width,
                               band->incoming[other], bytes_of(band, 1)));
  }
  check(tgt_stream_wait(communication));
  check(tgt_stream_wait(band->compute.stream));

  double *written = band->next;
  band->next = band->old;
  band->old = written;
}

/// Adds the values' bits, so that the sum does not depend on how the plate is divided.
static uint64_t checksum(const Band *band) {
  double *values = allocate(band, TGT_MEMORY_PINNED, band->rows);
  check(tgt_copy_to_host(tgt_blocking_stream(band->device), values, band->old + band->width,
                         bytes_of(band, band->rows)));
  uint64_t sum = 0;
  for (int64_t i = 0; i < band->rows * band->width; ++i) {
    uint64_t bits = 0;
    memcpy(&bits, &values[i], sizeof bits);
    sum += bits;
  }
  check(tgt_free(band->device, values));
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
  return sum;
}

int main(int argc, char **argv) {
  int rank = 0;
  int ranks = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const int64_t size = argc > 1 ? strtol(argv[1], NULL, 10) : 1024;
  const int64_t steps = argc > 2 ? strtol(argv[2], NULL, 10) : 200;
  if (size < INT64_C(2) * ranks) {
    fprintf(stderr, "jacobi: SIZE must be at least %d, two rows for each rank\n", 2 * ranks);
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  }

  Band band = new_band(size, rank, ranks);
  for (int64_t i = 0; i < steps; ++i)
    step(&band);
  const uint64_t sum = checksum(&band);
  if (rank == 0)
    printf("%" PRId64 " steps on %" PRId64 " rows: checksum %016" PRIx64 "\n", steps, size, sum);
  MPI_Finalize();
  return EXIT_SUCCESS;
}
