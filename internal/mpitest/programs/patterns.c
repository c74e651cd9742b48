/* Healthy programs whose ranks have different roles, and one that deadlocks.
 *
 * usage: patterns grid|farm|sweep|stray [steps]
 */
#include <mpi.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static int rank, size, steps, dims[2], near[4];
static MPI_Comm grid;

/* About a microsecond for each unit. */
static double work(long units) {
  volatile double sum = 0;
  for (long i = 0; i < units * 400; i++) sum += i;
  return sum;
}

/* A halo exchange. Ranks at the boundary make fewer calls, and have boundary conditions to apply. */
static void exchange(void) {
  static double in[4][256], out[4][256];
  for (int step = 0; step < steps; step++) {
    MPI_Request requests[8];
    int posted = 0;
    if (near[0] >= 0) MPI_Irecv(in[0], 256, MPI_DOUBLE, near[0], 0, grid, &requests[posted++]);
    if (near[1] >= 0) MPI_Irecv(in[1], 256, MPI_DOUBLE, near[1], 0, grid, &requests[posted++]);
    if (near[2] >= 0) MPI_Irecv(in[2], 256, MPI_DOUBLE, near[2], 0, grid, &requests[posted++]);
    if (near[3] >= 0) MPI_Irecv(in[3], 256, MPI_DOUBLE, near[3], 0, grid, &requests[posted++]);
    for (int side = 0; side < 4; side++)
      if (near[side] >= 0) MPI_Isend(out[side], 256, MPI_DOUBLE, near[side], 0, grid, &requests[posted++]);
    MPI_Waitall(posted, requests, MPI_STATUSES_IGNORE);
    double residual = work(300 + 50 * (8 - posted)), worst;
    if (step % 10 == 9) MPI_Allreduce(&residual, &worst, 1, MPI_DOUBLE, MPI_MAX, grid);
  }
}

/* A manager hands out tasks of uneven length. */
static void farm(void) {
  long task = 0;
  double result = 0;
  if (rank == 0) {
    uint64_t state = 7;
    for (int given = 0, retired = 1; retired < size; given++) {
      MPI_Status status;
      MPI_Recv(&result, 1, MPI_DOUBLE, MPI_ANY_SOURCE, 0, grid, &status);
      work(20);
      task = given < steps * size ? 100 + ((state = state * 6364136223846793005ULL + 1) >> 33) % 700 : 0;
      retired += !task;
      MPI_Send(&task, 1, MPI_LONG, status.MPI_SOURCE, 0, grid);
    }
    return;
  }
  do {
    result = work(task);
    MPI_Send(&result, 1, MPI_DOUBLE, 0, 0, grid);
    MPI_Recv(&task, 1, MPI_LONG, 0, 0, grid, MPI_STATUS_IGNORE);
  } while (task);
}

/* A wavefront from one corner to the other, then a transpose. Rank 0 writes now and then. */
static void sweep(void) {
  double face[64] = {0}, *rows = calloc(2 * size, sizeof *rows), total;
  for (int step = 0; step < steps / 4; step++) {
    for (int plane = 0; plane < 4; plane++) {
      MPI_Recv(face, 64, MPI_DOUBLE, near[0], 0, grid, MPI_STATUS_IGNORE);
      MPI_Recv(face, 64, MPI_DOUBLE, near[2], 0, grid, MPI_STATUS_IGNORE);
      face[0] = work(250);
      MPI_Send(face, 64, MPI_DOUBLE, near[1], 0, grid);
      MPI_Send(face, 64, MPI_DOUBLE, near[3], 0, grid);
    }
    MPI_Alltoall(rows, 1, MPI_DOUBLE, rows + size, 1, MPI_DOUBLE, grid);
    work(200);
    if (step % 10 == 9) {
      MPI_Reduce(face, &total, 1, MPI_DOUBLE, MPI_SUM, 0, grid);
      if (rank == 0) work(30000);
    }
  }
  free(rows);
}

/* A ring in which rank 2 once waits for a message that is never sent. */
static void stray(void) {
  for (int step = 0, token = 0; step < steps; step++) {
    if (rank == 2 && step == 30) MPI_Recv(&token, 1, MPI_INT, 3, 1, grid, MPI_STATUS_IGNORE); /* STRAY */
    MPI_Sendrecv_replace(&token, 1, MPI_INT, (rank + 1) % size, 0, (rank + size - 1) % size, 0, grid, MPI_STATUS_IGNORE);
  }
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Dims_create(size, 2, dims);
  MPI_Cart_create(MPI_COMM_WORLD, 2, dims, (int[]){0, 0}, 0, &grid);
  MPI_Comm_rank(grid, &rank);
  MPI_Cart_shift(grid, 0, 1, &near[0], &near[1]);
  MPI_Cart_shift(grid, 1, 1, &near[2], &near[3]);
  if (rank == 0) work(100000); /* reads the input */
  steps = argc > 2 ? atoi(argv[2]) : 160;
  MPI_Bcast(&steps, 1, MPI_INT, 0, grid);
  if (!strcmp(argv[1], "grid")) exchange();
  if (!strcmp(argv[1], "farm")) farm();
  if (!strcmp(argv[1], "sweep")) sweep();
  if (!strcmp(argv[1], "stray")) stray();
  MPI_Barrier(grid);
  MPI_Finalize();
  return 0;
}
