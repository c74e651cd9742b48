// Waits for the file "go".
#include <stdexcept>
#include <sys/prctl.h>
#include <unistd.h>
#include <vector>

volatile double sink;

template <typename T> __attribute__((noinline)) void keep(T value) {
  sink = value; // here: keep
}

template <typename T> __attribute__((noinline)) void scale(std::vector<T> &all, T factor) {
#pragma GCC unroll 1
  for (size_t i = 0; i < all.size(); i++)
    all[i] *= factor + sink; // here: scale
}

struct Solver {
  int steps = 0;
  std::vector<double> history;
  __attribute__((noinline)) void advance(int limit) {
    history.push_back(limit); // here: push
    steps++; // here: count
    if (steps == limit) throw std::runtime_error("diverged"); // here: throw
  }
};

int main(int argc, char **) {
  prctl(PR_SET_NAME, "ready");
  while (access("go", F_OK)) usleep(1000);
  keep(argc);
  keep(argc + 0.5);
  std::vector<double> all(5 + argc);
  scale(all, 1.5 * argc);
  Solver solver;
  try {
    for (;;) solver.advance(4 + argc);
  } catch (const std::exception &) { // here: catch
    sink = 1; // here: caught
  }
  return 0;
}
