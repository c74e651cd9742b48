/* Regular patterns of communication, whose work is sleeping.
 *
 * usage: regular PATTERN [steps] [microseconds of work per step] [cells of the whole domain along an axis]
 *
 * With cells, faces and work shrink as the job grows.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
enum { ROOM = 1 << 16 };
static int rank, size, steps, work, cells;
static double out[ROOM], in[6][ROOM];

static void compute(void) {
  if (work) usleep(cells ? work / size : work);
}

static void ring(void) {
  for (int step = 0; step < steps; step++) {
    compute();
    MPI_Sendrecv(out, 64, MPI_DOUBLE, (rank + 1) % size, step, in, 64, MPI_DOUBLE, (rank + size - 1) % size, step, WORLD, MPI_STATUS_IGNORE);
  }
}

/* Each rank's block goes all the way round, with even ranks sending first. */
static void relay(void) {
  for (int step = 0; step < steps; step++) {
    compute();
    for (int hop = 1; hop < size; hop++) {
      if (rank % 2 == 0) MPI_Send(out, 8, MPI_DOUBLE, (rank + 1) % size, rank, WORLD);
      MPI_Recv(in, 8, MPI_DOUBLE, (rank + size - 1) % size, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE);
      if (rank % 2 == 1) MPI_Send(out, 8, MPI_DOUBLE, (rank + 1) % size, rank, WORLD);
    }
    MPI_Barrier(WORLD);
  }
}

static void cartesian(int dimensions, int wraps) {
  int sides[3] = {0}, periodic[3] = {wraps, wraps, wraps};
  MPI_Comm grid;
  MPI_Dims_create(size, dimensions, sides);
  MPI_Cart_create(WORLD, dimensions, sides, periodic, 0, &grid);
  for (int step = 0; step < steps; step++) {
    compute();
    for (int axis = 0; axis < dimensions; axis++) {
      int low, high, face = cells ? 1 : 100;
      for (int other = 0; cells && other < dimensions; other++) face *= other == axis ? 1 : cells / sides[other];
      MPI_Cart_shift(grid, axis, 1, &low, &high);
      MPI_Sendrecv(out, face, MPI_DOUBLE, high, axis, in, face, MPI_DOUBLE, low, axis, grid, MPI_STATUS_IGNORE);
      MPI_Sendrecv(out, face, MPI_DOUBLE, low, axis, in, face, MPI_DOUBLE, high, axis, grid, MPI_STATUS_IGNORE);
    }
    if (step % 5 == 4) MPI_Allreduce(out, in, 1, MPI_DOUBLE, MPI_SUM, grid);
  }
  MPI_Comm_free(&grid);
}

static void torus(void) { cartesian(2, 1); }
static void cube(void) { cartesian(3, 0); }

static int width(void) {
  int x = 1;
  while ((x + 1) * (x + 1) <= size) x++;
  while (size % x) x--;
  return size / x;
}

/* By hand, with conditions at the edges, and with sums along rows and columns. */
static void plate(void) {
  int x = width(), y = size / x, i = rank % x, j = rank / x;
  int near[4] = {i > 0 ? rank - 1 : -1, i < x - 1 ? rank + 1 : -1, j > 0 ? rank - x : -1, j < y - 1 ? rank + x : -1};
  MPI_Comm row, column;
  MPI_Comm_split(WORLD, j, i, &row);
  MPI_Comm_split(WORLD, i, j, &column);
  for (int step = 0; step < steps; step++) {
    MPI_Request requests[8];
    MPI_Status statuses[8];
    int posted = 0;
    for (int side = 0; side < 4; side++) {
      int edge = cells ? cells / (side < 2 ? y : x) + 2 : 100;
      if (near[side] < 0) continue;
      MPI_Irecv(in[side], edge, MPI_DOUBLE, near[side], side ^ 1, WORLD, &requests[posted++]);
      MPI_Isend(out, edge, MPI_DOUBLE, near[side], side, WORLD, &requests[posted++]);
    }
    compute();
    MPI_Waitall(posted, requests, statuses);
    MPI_Reduce(out, in, 2, MPI_DOUBLE, MPI_SUM, 0, row);
    MPI_Bcast(in, 1, MPI_DOUBLE, 0, column);
  }
}

static void wavefront(void) {
  int x = width(), y = size / x, i = rank % x, j = rank / x;
  for (int step = 0; step < steps; step++) {
    if (i > 0) MPI_Recv(in, 10, MPI_DOUBLE, rank - 1, 1, WORLD, MPI_STATUS_IGNORE);
    if (j > 0) MPI_Recv(in, 20, MPI_DOUBLE, rank - x, 2, WORLD, MPI_STATUS_IGNORE);
    compute();
    if (i < x - 1) MPI_Send(out, 10, MPI_DOUBLE, rank + 1, 1, WORLD);
    if (j < y - 1) MPI_Send(out, 20, MPI_DOUBLE, rank + x, 2, WORLD);
  }
}

/* Rank 0 collects from each other rank in turn. The two sides reach the broadcast from different lines. */
static void collect(void) {
  for (int step = 0; step < steps; step++) {
    compute();
    if (rank == 0) {
      for (int from = 1; from < size; from++) MPI_Recv(in, 4, MPI_DOUBLE, from, 0, WORLD, MPI_STATUS_IGNORE);
      MPI_Bcast(out, size, MPI_DOUBLE, 0, WORLD);
    } else {
      MPI_Send(out, 4, MPI_DOUBLE, 0, 0, WORLD);
      MPI_Bcast(in, size, MPI_DOUBLE, 0, WORLD);
    }
  }
}

/* Collectives, to most of which each rank brings another amount. */
static void uneven(void) {
  int counts[size], places[size], own[size];
  MPI_Request request;
  for (int step = 0; step < steps; step++) {
    for (int i = 0; i < size; i++) counts[i] = 1 + i + step, places[i] = i * (size + steps), own[i] = 1 + rank + step;
    MPI_Gatherv(out, own[0], MPI_DOUBLE, in, counts, places, MPI_DOUBLE, step % size, WORLD);
    MPI_Scatterv(out, counts, places, MPI_DOUBLE, in, own[0], MPI_DOUBLE, 1, WORLD);
    MPI_Iallgatherv(out, own[0], MPI_DOUBLE, in[1], counts, places, MPI_DOUBLE, WORLD, &request);
    MPI_Alltoallv(out, own, places, MPI_DOUBLE, in, counts, places, MPI_DOUBLE, WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Reduce_scatter(out, in, counts, MPI_DOUBLE, MPI_SUM, WORLD);
    MPI_Alltoall(out, 500, MPI_DOUBLE, in, 500, MPI_DOUBLE, WORLD);
    MPI_Scan(out, in, 3, MPI_DOUBLE, MPI_SUM, WORLD);
  }
}

/* Works only because MPI buffers. */
static void lucky(void) {
  if (rank < 2) MPI_Send(out, 1, MPI_DOUBLE, 1 - rank, 1, WORLD); /* here: lucky */
  if (rank < 2) MPI_Recv(in, 1, MPI_DOUBLE, 1 - rank, 1, WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv) {
#define PATTERN(name) {#name, name}
  static const struct {
    const char *name;
    void (*run)(void);
  } patterns[] = {PATTERN(ring),      PATTERN(relay),   PATTERN(torus),     PATTERN(cube), PATTERN(plate),
                  PATTERN(wavefront), PATTERN(collect), PATTERN(uneven), PATTERN(lucky)};
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_size(WORLD, &size);
  steps = argc > 2 ? atoi(argv[2]) : 20, work = argc > 3 ? atoi(argv[3]) : 0, cells = argc > 4 ? atoi(argv[4]) : 0;
  MPI_Barrier(WORLD);
  double start = MPI_Wtime();
  for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++)
    if (argc > 1 && !strcmp(argv[1], patterns[i].name)) patterns[i].run();
  MPI_Barrier(WORLD);
  if (rank == 0) printf("%.6f seconds\n", MPI_Wtime() - start);
  MPI_Finalize();
  return 0;
}
