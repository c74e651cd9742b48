// An exception on rank 1 leads it to other MPI calls than rank 0. The argument says to which.
#include <mpi.h>

#include <cstdio>
#include <stdexcept>
#include <string>
#include <vector>

struct Timer {
  ~Timer() { MPI_Barrier(MPI_COMM_WORLD); }
};

static int total(int value) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  return value;
}

static void unwinds(int rank) {
  Timer timer;
  if (rank == 1) throw std::runtime_error("no mesh"); /* here: unwinds */
  total(rank);
}

static void catches(int rank) {
  std::vector<int> sizes(1);
  total(sizes.at(rank)); /* here: catches */
}

int main(int argc, char **argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  std::string chosen = argv[1];
  try {
    if (chosen == "unwinds") unwinds(rank);
    if (chosen == "catches") catches(rank);
  } catch (const std::exception &) {
  }
  MPI_Finalize();
}
