// As ways.c.
#include <cstdlib>
#include <functional>
#include <map>
#include <stdexcept>
#include <string>
#include <unistd.h>
#include <vector>

extern "C" void meet(int);
#define meet() meet(__LINE__)
volatile int sink;

struct Team {
  template <class T> T sum(T x) { return meet(), x + sink; }
};

struct Solver {
  Team team;
  double tol = 1.5;
  std::vector<double> u;
  void solve(int rank) {
    u.assign(10 + rank, 1);
    for (int iter = 0; iter < 100; iter++) {
      double local = 8.0 / (1 + rank) / (iter + 1);
      team.sum(local);
      for (double &x : u) x += sink;
      if (rank == 0 && iter % 2 == 0) getpid();
      if (local < tol) break; // here: solves left-loop tol=1.5
    }
  }
};

static void solves(int rank) {
  Solver solver;
  solver.solve(rank);
  solver.team.sum(1.0);
}

static void check(int cells) {
  if (cells < 1) // here: throws threw cells=0,1
    throw std::runtime_error("no cells: " + std::to_string(cells));
}

static void throws(int rank) {
  meet();
  try {
    std::string name(40, 'x');
    if (rank == 1) getpid();
    check(1 - rank);
    meet();
  } catch (const std::exception &) {
    getpid();
  }
  meet();
}

static void overruns(int rank) {
  std::vector<int> cells(2);
  meet();
  try {
    sink = cells.at(1 + rank); // here: overruns threw
    meet();
  } catch (const std::out_of_range &) {
    meet();
  }
}

struct Reader {
  virtual void read(int size) = 0;
};

struct Strict : Reader {
  void read(int size) override {
    if (size > 0) { // here: dispatches threw
      throw size;
    }
  }
};

Reader *volatile reader = new Strict;

static void dispatches(int rank) {
  meet();
  try {
    reader->read(rank);
    meet();
  } catch (int) {
  }
  meet();
}

static void recovers(int rank) {
  meet();
  try {
    check(1 - rank);
  } catch (const std::exception &) {
  }
  if (rank + sink == 0) meet(); // here: recovers skipped
  meet();
}

static void ranges(int rank) {
  std::vector<int> fields(3 - rank);
  for (int field : fields) { // here: ranges left-loop
    sink = field;
    meet();
  }
  meet();
}

static void empties(int rank) {
  std::vector<int> cells(1 - rank);
  std::function<void()> flush = [&] {
    if (cells.empty()) return; // here: empties returned
    meet();
    getpid();
  };
  meet();
  flush();
  meet();
}

int main(int, char **argv) {
  std::map<std::string, void (*)(int)> ways = {{"solves", solves}, {"throws", throws}, {"overruns", overruns}, {"dispatches", dispatches},
                                               {"recovers", recovers}, {"ranges", ranges}, {"empties", empties}};
  ways[argv[1]](atoi(argv[2]));
  meet();
}
