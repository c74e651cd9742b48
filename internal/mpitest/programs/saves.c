/* Runs until a signal comes, and then saves itself until the file "go" appears. It prints each signal that it gets.
 *
 * usage: saves [exit]    with "exit", it leaves without MPI_Finalize
 */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static volatile sig_atomic_t told;
static struct sigaction earlier[NSIG];

/* Like many libraries, it calls the handler that it has replaced. */
static void tell(int number, siginfo_t *info, void *context) {
  told = 1;
  dprintf(STDOUT_FILENO, "got signal %d\n", number);
  if (earlier[number].sa_flags & SA_SIGINFO) earlier[number].sa_sigaction(number, info, context);
}

int main(int argc, char **argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  struct sigaction ours = {.sa_sigaction = tell, .sa_flags = SA_SIGINFO};
  sigaction(SIGTERM, &ours, &earlier[SIGTERM]);
  sigaction(SIGUSR1, &ours, &earlier[SIGUSR1]);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) dprintf(STDOUT_FILENO, "ready\n");
  for (int anyone_told = 0; !anyone_told; usleep(10000)) {
    anyone_told = told;
    MPI_Allreduce(MPI_IN_PLACE, &anyone_told, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
  }
  if (rank == 0) dprintf(STDOUT_FILENO, "saving\n");
  while (access("go", F_OK)) usleep(10000);
  if (rank == 0) dprintf(STDOUT_FILENO, "saved\n");
  return argc > 1 ? 0 : MPI_Finalize();
}
