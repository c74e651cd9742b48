/* Two ranks with OpenMP's workers, under MPI_THREAD_MULTIPLE. Build it with -fopenmp.
 *
 * usage: pools CASE
 *   idle      a deadlock after a parallel region has ended
 * In the others, each rank's main thread receives what another thread sends late. They print "done".
 *   worker    a worker sleeps in the region
 *   tasks     a worker goes through short tasks, and is mostly inside the runtime
 *   tail      a task waits with none of the program's frames on its stack
 *   fibre     the main thread receives on a stack that does not show the region
 *   thread    the workers are idle, and a thread of the program's own is not
 */
#include <mpi.h>
#include <omp.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

enum { LATE = 5 }; /* seconds: longer than a proof takes */
static int rank, token;

static void take(void) { MPI_Recv(&token, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); }
static void give(void) { MPI_Send(&rank, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD); }

static void *give_late(void *unused) {
  sleep(LATE);
  give();
  return unused;
}

static void take_in_fibre(void) {
  static char stack[1 << 20];
  static ucontext_t fibre, back;
  getcontext(&fibre);
  fibre.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
  fibre.uc_link = &back;
  makecontext(&fibre, take, 0);
  swapcontext(&back, &fibre);
}

static void step_until(double end) {
  if (omp_get_wtime() > end) return give();
#pragma omp task
  step_until(end);
}

int main(int argc, char **argv) {
  int level;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const char *name = argv[1];
#pragma omp parallel num_threads(2) reduction(+ : level)
  level++;

  if (!strcmp(name, "idle")) {
    take(); /* here: idle */
  } else if (!strcmp(name, "thread")) {
    pthread_t thread;
    pthread_create(&thread, NULL, give_late, NULL);
    take();
    pthread_join(thread, NULL);
  } else {
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num()) {
      if (!strcmp(name, "worker")) give_late(NULL);
    } else {
      if (!strcmp(name, "tasks")) {
        step_until(omp_get_wtime() + LATE);
      } else if (strcmp(name, "worker")) {
#pragma omp task depend(out : level)
        sleep(LATE);
#pragma omp task depend(in : level)
        give();
      }
      if (strcmp(name, "fibre")) take();
      else take_in_fibre();
    }
  }
  puts("done");
  return MPI_Finalize();
}
