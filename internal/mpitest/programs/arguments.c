/* Makes calls whose arguments the record must keep. A tag says which a message is.
 *
 * usage: arguments, on 2 ranks
 */
#include <mpi.h>
#include <stdio.h>

#define WORLD MPI_COMM_WORLD
static int rank, other;
static double out[256], in[256];

static void send_nowhere(int count, MPI_Datatype type, int tag) {
  MPI_Type_commit(&type);
  MPI_Send(out, count, type, MPI_PROC_NULL, tag, WORLD);
  MPI_Type_free(&type);
}

static void types(void) {
  MPI_Datatype type, inner;
  MPI_Send(out, 3, MPI_FLOAT, MPI_PROC_NULL, 1, WORLD);
  MPI_Type_vector(3, 2, 4, MPI_DOUBLE, &type);
  send_nowhere(2, type, 2);
  MPI_Type_contiguous(5, MPI_INT, &type); /* likely with the handle of the last */
  send_nowhere(2, type, 3);
  MPI_Type_create_struct(4, (int[]){1, 1, 2, 0}, (MPI_Aint[]){0, 8, 16, 32}, (MPI_Datatype[]){MPI_INT, MPI_DOUBLE, MPI_DOUBLE, MPI_CHAR}, &inner);
  MPI_Type_contiguous(2, inner, &type);
  send_nowhere(1, type, 4);
  MPI_Type_free(&inner);
  MPI_Recv(in, 7, MPI_SHORT, MPI_PROC_NULL, 5, WORLD, MPI_STATUS_IGNORE);
}

static void names(void) {
  MPI_Request requests[2];
  MPI_Sendrecv(out, 1, MPI_INT, other, 6, in, 2, MPI_UNSIGNED, other, 6, WORLD, MPI_STATUS_IGNORE);
  MPI_Recv_init(in, 4, MPI_LONG, MPI_ANY_SOURCE, 7, WORLD, &requests[0]);
  MPI_Ssend_init(out, 4, MPI_LONG, other, 7, WORLD, &requests[1]);
  MPI_Startall(2, requests);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  MPI_Request_free(&requests[1]);
  MPI_Request_free(&requests[0]);
}

static void never_called(void *a, void *b, int *count, MPI_Datatype *type) {}

static void collectives(void) {
  MPI_Op op;
  MPI_Reduce(out, in, 2, MPI_DOUBLE, MPI_MAX, 1, WORLD);
  MPI_Op_create(never_called, 1, &op);
  MPI_Allreduce(MPI_IN_PLACE, in, 3, MPI_INT, op, WORLD);
  MPI_Op_free(&op);
  /* What MPI ignores on a rank must not be read. */
  if (rank == 0) MPI_Gatherv(out, 1, MPI_INT, in, (int[]){1, 2}, (int[]){0, 10}, MPI_INT, 0, WORLD);
  else MPI_Gatherv(out, 2, MPI_INT, NULL, (int *)8, (int *)8, MPI_DATATYPE_NULL, 0, WORLD);
  MPI_Allgather(out, 2, MPI_CHAR, in, 2, MPI_CHAR, WORLD);
  MPI_Datatype sent[] = {MPI_INT, MPI_FLOAT}, received[] = {sent[rank], sent[rank]};
  MPI_Alltoallw(out, (int[]){1, 2}, (int[]){0, 8}, sent, in, (int[]){1 + rank, 1 + rank}, (int[]){0, 16}, received, WORLD);
  MPI_Reduce_scatter(out, in, (int[]){1, 3}, MPI_INT, MPI_SUM, WORLD);
}

static void windows(void) {
  MPI_Comm reversed;
  MPI_Group all, partner;
  MPI_Win window;
  int *memory;
  MPI_Comm_split(WORLD, 0, -rank, &reversed);
  MPI_Win_allocate(64, 4, MPI_INFO_NULL, reversed, &memory, &window);
  MPI_Comm_group(reversed, &all);
  MPI_Group_incl(all, 1, &rank, &partner);
  MPI_Win_post(partner, 0, window);
  MPI_Win_start(partner, 0, window);
  MPI_Accumulate(out, 2, MPI_INT, rank, 0, 2, MPI_INT, MPI_BXOR, window);
  MPI_Win_complete(window);
  MPI_Win_wait(window);
  MPI_Win_free(&window);
  MPI_Comm_free(&reversed);
}

static void errors(void) {
  MPI_Request request;
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  MPI_Send(out, 1, MPI_INT, 99, 8, WORLD);
  MPI_Isend(out, -1, MPI_INT, other, 9, WORLD, &request);
  MPI_Recv(in, -5, MPI_INT, other, 10, WORLD, MPI_STATUS_IGNORE);
  MPI_Send_init(out, -2, MPI_INT, other, 11, WORLD, &request);
  if (rank == 0) MPI_Recv(in, 1, MPI_INT, other, 12, WORLD, MPI_STATUS_IGNORE);
  else MPI_Send(out, 2, MPI_INT, other, 12, WORLD);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  other = 1 - rank;
  types();
  names();
  collectives();
  windows();
  errors();
  if (rank == 0) puts("result done");
  return MPI_Finalize();
}
