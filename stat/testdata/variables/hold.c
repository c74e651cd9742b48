/* Keeps a program in one place. It is compiled apart, so that the optimiser must assume that it reads and changes all. */
#include <sys/prctl.h>

volatile int holding = 1;

void hold(void *keep) {
  (void)keep;
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  while (holding) {}
}

int opaque(int value) { return value; }
void escape(void *addresses) { (void)addresses; }
