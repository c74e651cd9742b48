/* Calls every collective in each of its forms on four ranks. Memory that a call must not read or write differs
 * from run to run. With the argument "other", the last number in each block that a rank gives is another. */
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { RANKS = 4, ROOM = 256, ROOT = 1 };
static int rank, other, from[ROOM], to[ROOM];
static MPI_Request request;
static void *const nowhere = (void *)8;

/* Its elements are the first of two ints. */
static MPI_Datatype spaced(void) {
  MPI_Datatype type;
  MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &type);
  MPI_Type_commit(&type);
  return type;
}

static void litter(void) {
  for (int i = 0; i < ROOM; i++) from[i] = to[i] = getpid() + i;
}

static void fill(int *block, int count, int stride) {
  for (int i = 0; i < count; i++) block[i * stride] = 100 * rank + i + (other && i == count - 1);
}

#define WAIT MPI_Wait(&request, MPI_STATUS_IGNORE)
#define BOTH(prepare, name, nonblocking, ...)                         \
  litter(), prepare, MPI_##name(__VA_ARGS__);                         \
  litter(), prepare, MPI_##nonblocking(__VA_ARGS__, &request), WAIT
#if MPI_VERSION >= 4
/* MPICH 4.0 copies some blocks when the request is made, so the buffers are ready by then. */
#define FORMS(prepare, name, nonblocking, ...)                        \
  BOTH(prepare, name, nonblocking, __VA_ARGS__);                      \
  litter(), prepare, MPI_##name##_init(__VA_ARGS__, MPI_INFO_NULL, &request); \
  MPI_Start(&request), WAIT, MPI_Request_free(&request)
#else
#define FORMS BOTH
#endif

static void even(MPI_Comm world) {
  int root = rank == ROOT;
  MPI_Datatype wide = spaced();
  FORMS(root ? fill(to, 3, 2) : (void)0, Bcast, Ibcast, to, 3, wide, ROOT, world);
  FORMS(fill(from, 3, 1), Gather, Igather, from, 3, MPI_INT, root ? to : nowhere, 3, wide, ROOT, world);
  FORMS(fill(root ? to + 3 * ROOT : from, 3, 1), Gather, Igather, root ? MPI_IN_PLACE : from, root ? 77 : 3, MPI_INT, to, 3, MPI_INT, ROOT, world);
  FORMS(({ for (int i = 0; i < RANKS; i++) fill(from + 3 * i, 3, 1); }), Scatter, Iscatter, root ? from : nowhere, 3, MPI_INT, root ? MPI_IN_PLACE : to, 3, wide, ROOT, world);
  FORMS(fill(to + 6 * rank, 3, 2), Allgather, Iallgather, MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, to, 3, wide, world);
  FORMS(({ for (int i = 0; i < RANKS; i++) fill(to + 3 * i, 3, 1); }), Alltoall, Ialltoall, MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, to, 3, MPI_INT, world);
  FORMS(fill(root ? to : from, 3, 1), Reduce, Ireduce, root ? MPI_IN_PLACE : from, root ? to : nowhere, 3, MPI_INT, MPI_SUM, ROOT, world);
  FORMS(fill(to, 3, 1), Allreduce, Iallreduce, MPI_IN_PLACE, to, 3, MPI_INT, MPI_SUM, world);
  FORMS(({ for (int i = 0; i < RANKS; i++) fill(from + 3 * i, 3, 1); }), Reduce_scatter_block, Ireduce_scatter_block, from, to, 3, MPI_INT, MPI_SUM, world);
  FORMS(fill(from, 3, 1), Scan, Iscan, from, to, 3, MPI_INT, MPI_SUM, world);
  FORMS(fill(from, 3, 1), Exscan, Iexscan, from, to, 3, MPI_INT, MPI_SUM, world);

  litter(), fill(from, 3, 1);
  MPI_Iallgather(from, 3, MPI_INT, to, 3, wide, world, &request);
  MPI_Type_free(&wide);
  WAIT;

  long double padded, sum, value = rank + other;
  memcpy(&padded, from + 8, sizeof padded), memcpy(&sum, from + 8, sizeof sum);
  *(volatile long double *)&padded = value;
  MPI_Allreduce(&padded, &sum, 1, MPI_LONG_DOUBLE, MPI_SUM, world);
}

#define FILL_BLOCKS(buffer, counts, places) ({ for (int i = 0; i < RANKS; i++) fill(buffer + places[i], counts[i], 1); })

/* Rank r's blocks hold r + 1 ints. */
static void uneven(MPI_Comm world) {
  int root = rank == ROOT, own = rank + 1, counts[] = {1, 2, 3, 4}, owns[] = {own, own, own, own};
  int places[] = {30, 20, 10, 0}, bytes[] = {120, 80, 40, 0}, packed[] = {0, 1, 3, 6};
  MPI_Datatype wide = spaced(), ints[] = {MPI_INT, MPI_INT, MPI_INT, MPI_INT}, mixed[] = {wide, MPI_INT, wide, wide};
  FORMS(fill(from, own, 1), Gatherv, Igatherv, from, own, MPI_INT, to, root ? counts : NULL, root ? places : NULL, wide, ROOT, world);
  FORMS(FILL_BLOCKS(from, counts, places), Scatterv, Iscatterv, from, root ? counts : NULL, root ? places : NULL, MPI_INT, to, own, wide, ROOT, world);
  FORMS(fill(to + places[rank], own, 1), Allgatherv, Iallgatherv, MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, to, counts, places, MPI_INT, world);
  FORMS(FILL_BLOCKS(from, owns, places), Alltoallv, Ialltoallv, from, owns, places, MPI_INT, to, counts, places, wide, world);
  FORMS(FILL_BLOCKS(from, owns, places), Alltoallw, Ialltoallw, from, owns, bytes, ints, to, counts, bytes, mixed, world);
  FORMS(FILL_BLOCKS(to, counts, packed), Reduce_scatter, Ireduce_scatter, MPI_IN_PLACE, to, counts, MPI_INT, MPI_SUM, world);
#if MPI_VERSION >= 4
  MPI_Count large_counts[] = {1, 2, 3, 4}, large_owns[] = {own, own, own, own};
  MPI_Aint far[] = {30, 20, 10, 0}, far_bytes[] = {120, 80, 40, 0};
  BOTH(FILL_BLOCKS(from, owns, places), Alltoallv_c, Ialltoallv_c, from, large_owns, far, MPI_INT, to, large_counts, far, wide, world);
  BOTH(FILL_BLOCKS(from, owns, places), Alltoallw_c, Ialltoallw_c, from, large_owns, far_bytes, ints, to, large_counts, far_bytes, mixed, world);
  BOTH(fill(from, 3, 1), Allreduce_c, Iallreduce_c, from, to, 3, MPI_INT, MPI_SUM, world);
  litter(), MPI_Allreduce_init(MPI_IN_PLACE, to, 3, MPI_INT, MPI_SUM, world, MPI_INFO_NULL, &request);
  for (int i = 0; i < 2; i++) fill(to, 3, 1), MPI_Start(&request), WAIT;
  MPI_Request_free(&request);
#endif
  MPI_Type_free(&wide);
}

/* A line, whose ends lack a neighbour, and a ring that runs one way. */
static void neighbors(void) {
  MPI_Comm line, ring;
  int twos[] = {2, 2}, places[] = {10, 0}, before = (rank + RANKS - 1) % RANKS, after = (rank + 1) % RANKS;
  MPI_Aint bytes[] = {40, 0};
  MPI_Datatype ints[] = {MPI_INT, MPI_INT};
  MPI_Cart_create(MPI_COMM_WORLD, 1, (int[]){RANKS}, (int[]){0}, 0, &line);
  MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, &before, twos, 1, &after, twos, MPI_INFO_NULL, 0, &ring);
#define FILL_SIDES(left, right) (rank > 0 ? fill(from + left, 2, 1) : (void)0, rank < RANKS - 1 ? fill(from + right, 2, 1) : (void)0)
  FORMS(fill(from, 2, 1), Neighbor_allgather, Ineighbor_allgather, from, 2, MPI_INT, to, 2, MPI_INT, line);
  FORMS(fill(from, 2, 1), Neighbor_allgatherv, Ineighbor_allgatherv, from, 2, MPI_INT, to, twos, places, MPI_INT, ring);
  FORMS(FILL_SIDES(0, 2), Neighbor_alltoall, Ineighbor_alltoall, from, 2, MPI_INT, to, 2, MPI_INT, line);
  FORMS(FILL_SIDES(10, 0), Neighbor_alltoallv, Ineighbor_alltoallv, from, twos, places, MPI_INT, to, twos, places, MPI_INT, line);
  FORMS(fill(from + 10, 2, 1), Neighbor_alltoallw, Ineighbor_alltoallw, from, twos, bytes, ints, to, twos, bytes, ints, ring);
}

/* Ranks 0 to 2 face rank 3. */
static void between_groups(void) {
  MPI_Comm side, both;
  int alone = rank == 3, root = alone ? 0 : rank == 0 ? MPI_ROOT : MPI_PROC_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, alone, rank, &side);
  MPI_Intercomm_create(side, 0, MPI_COMM_WORLD, alone ? 0 : 3, 0, &both);
  BOTH(rank == 0 ? fill(to, 3, 1) : (void)0, Bcast, Ibcast, to, 3, MPI_INT, root, both);
  BOTH(alone ? fill(from, 3, 1) : (void)0, Reduce, Ireduce, from, to, 3, MPI_INT, MPI_SUM, root, both);
  BOTH(fill(from, 3, 1), Allgather, Iallgather, from, 3, MPI_INT, to, 3, MPI_INT, both);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  other = argc > 1 && !strcmp(argv[1], "other");
  even(MPI_COMM_WORLD);
  uneven(MPI_COMM_WORLD);
  neighbors();
  between_groups();
  BOTH(fill(from, 3, 1), Allreduce, Iallreduce, from, to, 3, MPI_INT, MPI_SUM, MPI_COMM_SELF);
  if (rank == 0) puts("result done");
  MPI_Finalize();
}
