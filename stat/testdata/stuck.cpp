#include <chrono>
#include <thread>
#include <vector>

namespace mesh {
template <typename T> struct Grid {
  void wait(const std::vector<T> &cells) {
    std::this_thread::sleep_for(std::chrono::seconds(600 + cells.size())); // here: sleep
  }
  __attribute__((noinline)) void solve(int size) {
    wait(std::vector<T>(size)); // here: wait
  }
};
}

int main(int argc, char **) {
  mesh::Grid<double>().solve(argc); // here: solve
}
