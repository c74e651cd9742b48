/* The shape of unhang's shim: a wrapper that polls, and a crash handler that waits. */
#include <signal.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))

KEEP static void poll_for_match(void) {
  for (;;) sleep(600);
}

KEEP static int unhang_MPI_Recv(void) {
  poll_for_match();
  return 0;
}
int MPI_Recv(void) __attribute__((alias("unhang_MPI_Recv")));

KEEP static void unhang_on_crash(int signal) {
  for (;;) sleep(signal);
}

__attribute__((constructor)) static void start(void) { signal(SIGSEGV, unhang_on_crash); }
