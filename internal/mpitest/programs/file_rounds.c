/* In each round every rank writes its blocks of one file, and after a barrier reads the next rank's. */
#include <fcntl.h>

#include "observe.h"

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank), MPI_Comm_size(WORLD, &size);
  int rounds = atoi(argv[1]), blocks = atoi(argv[2]), file = open("blocks", O_CREAT | O_RDWR, 0600);
  char data[64] = {0};
  for (int round = 0; round < rounds; round++) {
    for (long block = 0; block < blocks; block++)
      if (pwrite(file, data, sizeof data, (block * size + rank) * sizeof data) < 0) abort();
    MPI_Barrier(WORLD);
    for (long block = 0; block < blocks; block++)
      if (pread(file, data, sizeof data, (block * size + (rank + 1) % size) * sizeof data) < 0) abort();
    MPI_Barrier(WORLD);
  }
  return MPI_Finalize();
}
