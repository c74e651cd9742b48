#include "library.h"

int shared_count = 1; /* the executable gets a copy, and this one stays 1 */
double only_in_library = 2.5;
int never_used_here = 1;

int in_library(int level) {
  shared_count += level;
  for (int turn = 0; turn < 2; turn++) hold(0);
  return shared_count + (int)only_in_library;
}
