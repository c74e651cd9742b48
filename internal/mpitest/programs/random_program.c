/* A different valid MPI program for each seed.
 *
 * usage: random_program SEED [rounds]
 */
#include "random_rounds.h"

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  set_up(atoi(argv[1]));
  for (int round = 0; round < (argc > 2 ? atoi(argv[2]) : 25); round++) play_round(round);
  print_result(WORLD);
  MPI_Finalize();
  return 0;
}
