/* Writes through views of random datatypes, each to a new file. No byte that it writes is zero. */
#include "observe.h"

static uint64_t seed;

static int between(int least, int most) { return least + draw(&seed, most - least + 1); }

static MPI_Datatype random_type(int depth) {
  if (!depth) return MPI_INT;
  MPI_Datatype part = random_type(depth - 1), other = random_type(between(0, depth - 1)), made;
  MPI_Aint lower, extent, other_extent;
  MPI_Type_get_extent(other, &lower, &other_extent), MPI_Type_get_extent(part, &lower, &extent);
  int lengths[] = {between(1, 2), between(1, 2)}, places[] = {0, between(2, 4)}, order = between(0, 1) ? MPI_ORDER_C : MPI_ORDER_FORTRAN;
  MPI_Aint bytes[] = {0, places[1] * extent + 4};
  int sizes[] = {between(4, 5), between(6, 7)}, starts[] = {between(0, 2), between(0, 3)};
  switch (between(0, 11)) {
  case 0: MPI_Type_dup(part, &made); break;
  case 1: MPI_Type_create_resized(part, 0, extent + 8, &made); break;
  case 2: MPI_Type_contiguous(2, part, &made); break;
  case 3: MPI_Type_vector(3, lengths[0], places[1], part, &made); break;
  case 4: MPI_Type_create_hvector(2, lengths[0], bytes[1], part, &made); break;
  case 5: MPI_Type_indexed(2, lengths, places, part, &made); break;
  case 6: MPI_Type_create_hindexed(2, lengths, bytes, part, &made); break;
  case 7: MPI_Type_create_indexed_block(2, lengths[0], places, part, &made); break;
  case 8: MPI_Type_create_hindexed_block(2, lengths[0], bytes, part, &made); break;
  case 9: MPI_Type_create_struct(2, lengths, bytes, (MPI_Datatype[]){part, other}, &made); break;
  case 10: MPI_Type_create_subarray(2, sizes, lengths, starts, order, part, &made); break;
  default:
    MPI_Type_create_darray(4, between(0, 3), 2, sizes, (int[]){MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC},
                           (int[]){MPI_DISTRIBUTE_DFLT_DARG, between(0, 1) ? 2 : MPI_DISTRIBUTE_DFLT_DARG}, (int[]){2, 2}, order, part, &made);
  }
  return made;
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int data[64];
  memset(data, 1, sizeof data);
  for (int i = 0; i < atoi(argv[1]); i++) {
    char name[32];
    snprintf(name, sizeof name, "view%d", i), seed = i;
    MPI_Datatype type = random_type(1 + i % 2);
    MPI_File file;
    MPI_Type_commit(&type);
    MPI_File_open(MPI_COMM_SELF, name, MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    MPI_File_set_size(file, 1 << 15); /* beyond the end, ROMIO fills the gaps with garbage */
    MPI_File_set_view(file, 4 * between(0, 9), MPI_INT, type, "native", MPI_INFO_NULL);
    MPI_File_write(file, data, between(1, 20), MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_write(file, data, between(1, 20), MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_write_at(file, between(30, 60), data, between(1, 64), MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
  }
  return MPI_Finalize();
}
