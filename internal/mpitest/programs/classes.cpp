// Calls MPI from a template, and seeds itself from the C++ clock.
#include <chrono>
#include <random>
#include <thread>

#include "observe.h"

namespace farm {
template <class T> struct Inbox {
  __attribute__((noinline)) T take() {
    T value;
    MPI_Recv(&value, sizeof value, MPI_BYTE, MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE);  // takes
    return value;
  }
};
}  // namespace farm

int main(int argc, char **argv) {
  std::mt19937_64 generator(std::chrono::steady_clock::now().time_since_epoch().count());
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank), MPI_Comm_size(WORLD, &size);
  std::this_thread::sleep_until(std::chrono::system_clock::now() + std::chrono::milliseconds(5));
  uint64_t value = generator();
  if (rank) MPI_Send(&value, sizeof value, MPI_BYTE, 0, 0, WORLD);
  for (int k = argc > 1 ? 0 : 1; !rank && k < size; k++) mix(farm::Inbox<uint64_t>().take());  // one too many with an argument
  print_result(WORLD);
  return MPI_Finalize();
}
