// Right and wrong ways to share files through C++ streams, named as in file_races.c.
#include <mpi.h>

#include <fstream>
#include <sstream>
#include <string>

static int rank;

static std::fstream open_for_all(const char *name) {
  if (rank == 0) std::ofstream{name};
  MPI_Barrier(MPI_COMM_WORLD);
  return std::fstream(name, std::ios::in | std::ios::out | std::ios::binary);
}

static void hand_over(const char *name, bool flushes) {
  std::fstream stream = open_for_all(name);
  double value = 0;
  if (rank == 0) {
    stream << "header\n";
    stream << 1.5f << ' ' << 2.25 << ' '; // the write
    if (flushes) stream << std::endl;
  }
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank != 1) return;
  stream.seekg(7);
  stream >> value; // the read
  if (flushes && value != 1.5) MPI_Abort(MPI_COMM_WORLD, 1);
}

static void own_records(const char *name) {
  std::fstream stream = open_for_all(name);
  std::ostringstream text;
  text << "rank " << rank << '\n';
  stream.seekp(7 * rank).write(text.str().data(), 7);
  stream.seekg(7 * rank);
  char word[5];
  std::string rest;
  if (!std::getline(stream.read(word, 5), rest) || rest != std::to_string(rank)) MPI_Abort(MPI_COMM_WORLD, 2);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  hand_over("none_still_buffered", false);
  hand_over("posix_flushed", true);
  own_records("all_own_records");
  return MPI_Finalize();
}
