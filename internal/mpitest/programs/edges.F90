! Rank 1 stops early, or calls MPI late. The argument says which.
program edges
  use mpi
  implicit none
  integer :: rank, e
  character(8) :: chosen
  call get_command_argument(1, chosen)
  call MPI_Init(e)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, e)
  if (rank == 1 .and. chosen == 'stops') stop 2 ! here: stops
  call MPI_Barrier(MPI_COMM_WORLD, e)
  call MPI_Finalize(e)
  if (rank == 1) call MPI_Barrier(MPI_COMM_WORLD, e) ! here: late
end program
