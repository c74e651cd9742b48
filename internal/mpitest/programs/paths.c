/* Reaches one MPI call by many ways that look alike on the stack. Its tag says by which.
 *
 * usage: paths, on 1 rank
 */
#include <alloca.h>
#include <mpi.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <ucontext.h>

#define APART __attribute__((noinline, noclone))
#define NO_TAIL_CALL() ({ __asm__ volatile("" ::: "memory"); })

enum { LEFT = 1, RIGHT, SHALLOW, DEEP, REALIGNED, THREAD, FIBRE, COROUTINE, ROUNDS = 200, STACK = 1 << 18 };

APART void leaf(int tag) {
  MPI_Send(NULL, 0, MPI_INT, MPI_PROC_NULL, tag, MPI_COMM_WORLD);
  NO_TAIL_CALL();
}

APART void middle(int tag) { leaf(tag), NO_TAIL_CALL(); }
APART void left(void) { middle(LEFT), NO_TAIL_CALL(); }
APART void right(void) { middle(RIGHT), NO_TAIL_CALL(); }

/* Its callee starts at one address, however deep it is itself. The return addresses of a deeper call stay in its array. */
APART void varying(char *floor, int tag) {
  char *array = alloca((char *)__builtin_frame_address(0) - floor);
  __asm__ volatile("" : : "r"(array) : "memory");
  leaf(tag), NO_TAIL_CALL();
}

APART void shallow(char *floor) { varying(floor, SHALLOW), NO_TAIL_CALL(); }

APART void deep(char *floor) {
  char padding[2048];
  __asm__ volatile("" : : "r"(padding) : "memory");
  varying(floor, DEEP), NO_TAIL_CALL();
}

/* So that shallow and deep return to one address. */
APART void either(void (*way)(char *), char *floor) { way(floor), NO_TAIL_CALL(); }

APART void realigned(int length) {
  _Alignas(128) char aligned[128];
  char array[length];
  __asm__ volatile("" : : "r"(aligned), "r"(array) : "memory");
  leaf(REALIGNED), NO_TAIL_CALL();
}

APART void *in_thread(void *unused) { return middle(THREAD), unused; }
APART void in_fibre(void) { middle(FIBRE), NO_TAIL_CALL(); }

static ucontext_t outside, inside;

APART void in_coroutine(void) {
  middle(COROUTINE);
  setcontext(&outside);
}

static void run_on_own_stack(void (*function)(void)) {
  char *stack = malloc(STACK);
  getcontext(&inside);
  inside.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK};
  inside.uc_link = &outside;
  makecontext(&inside, function, 0);
#ifdef __x86_64__
  /* As coroutine libraries do whose functions never return. */
  if (function == in_coroutine) *(uintptr_t *)inside.uc_mcontext.gregs[15 /* rsp */] = 0xdeaddeaddeaddead;
#endif
  swapcontext(&outside, &inside);
  free(stack);
}

int main(int argc, char **argv) {
  MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &(int){0});
  char *floor = (char *)__builtin_frame_address(0) - 16384;
  for (int round = 0; round < ROUNDS; round++) {
    if (rand() % 2) left();
    else right();
    either(round % 3 ? shallow : deep, floor);
    either(round % 2 ? shallow : deep, floor);
    realigned(1 + rand() % 4000);
    run_on_own_stack(round % 2 ? in_fibre : in_coroutine);
  }
  for (int round = 0; round < 3; round++) {
    pthread_t thread;
    pthread_create(&thread, NULL, in_thread, NULL);
    pthread_join(thread, NULL);
  }
  return MPI_Finalize();
}
