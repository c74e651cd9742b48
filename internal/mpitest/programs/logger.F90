! Talks for four seconds. With an argument it logs to a file, otherwise into a string.
program logger
  use mpi
  use iso_c_binding
  implicit none
  interface
    subroutine usleep(microseconds) bind(c)
      import
      integer(c_int), value :: microseconds
    end subroutine
  end interface
  integer :: ierr, i, unit
  character(20) :: text
  call MPI_Init(ierr)
  open (newunit=unit, file='fortran.log')
  do i = 1, 80
    write (text, *) i
    if (command_argument_count() > 0) write (unit, *) i
    call usleep(50000)
    call MPI_Barrier(MPI_COMM_WORLD, ierr)
  end do
  call MPI_Finalize(ierr)
end program
