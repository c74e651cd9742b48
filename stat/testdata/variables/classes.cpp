#include <array>
#include <atomic>
#include <cmath>
#include <complex>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "classes.h"

namespace physics {
double gravity = 9.81;
const int limit = 500;
enum class Phase : unsigned char { Setup, Solve = 200 };

struct Shared { int common = 21; };
struct Point { double x, y; };

class Solver : public Base, public virtual Shared {
public:
  static int instances;
  __attribute__((noinline)) int solve(const std::vector<double> &values, int &count, const std::string &title);

private:
  double tol = 1e-6;
  int hidden = 2;
  Phase phase = Phase::Solve;
  std::string name = "a name that is too long to be stored in place";
  std::vector<Point> points = {{1, 2}, {3, 4}};
  std::unique_ptr<Point> owned{new Point{5, 6}};
};

int Solver::instances = 1;

int Solver::solve(const std::vector<double> &values, int &count, const std::string &title) {
  std::array<int, 3> dims = {2, 3, 4};
  std::vector<std::string> words = {"one", "two"};
  std::vector<bool> flags = {true, false, true};
  std::vector<std::vector<int>> ragged = {{1}, {2, 3}};
  std::vector<int> empty;
  std::complex<double> z(1, -1);
  std::map<int, int> table = {{1, 2}, {3, 4}};
  std::pair<int, bool> both = {7, false};
  std::shared_ptr<int> shared = std::make_shared<int>(33);
  std::optional<int> some = 4, nothing;
  std::atomic<int> ticket(19);
  void *escapes[] = {&dims, &words, &flags, &ragged, &empty, &z, &table, &both, &shared, &some, &nothing, &ticket};
  gravity += instances++;
  elsewhere++;
  auto wait = [&count](void *keep) __attribute__((noinline)) {
    escape(keep);
    hold(keep);
    escape(keep);
    count++;
  };
  wait(escapes);
  return count + values.size() + title.size() + tol + hidden + limit;
}
}  // namespace physics

int main() {
  physics::Solver solver;
  std::vector<double> values(20, 0.5);
  values[1] = NAN;
  int count = 689;
  return solver.solve(values, count, "short");
}
