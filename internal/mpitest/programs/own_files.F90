! Reads steps.in, and makes files in the ways that applications do. Each rank then reads them back.
program own_files
  use mpi
  implicit none
  character(12), parameter :: results(4) = [character(12) :: 'probed.dat', 'updated.dat', 'renamed.dat', 'parallel.dat']
  integer :: rank, steps, unit, file, failed, i, error

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  open (newunit=unit, file='steps.in', status='old')
  read (unit, *) steps
  close (unit)

  if (rank == 0) then
    open (newunit=unit, file='probed.dat', status='old', iostat=failed)
    if (failed == 0) close (unit)
    call put('probed.dat')
    call put('updated.dat')
    call put('draft.tmp')
    call rename('draft.tmp', 'renamed.dat')
    call put('scratch.dat')
  end if
  call MPI_File_open(MPI_COMM_WORLD, 'parallel.dat', MPI_MODE_RDWR + MPI_MODE_CREATE, MPI_INFO_NULL, file, error)
  call MPI_File_write_at(file, int(4*rank, MPI_OFFSET_KIND), steps, 1, MPI_INTEGER, MPI_STATUS_IGNORE, error)
  call MPI_File_close(file, error)
  call MPI_Barrier(MPI_COMM_WORLD, error)

  do i = 1, size(results)
    open (newunit=unit, file=results(i), status='old', action='read', access='stream')
    read (unit) steps
    close (unit)
  end do
  if (rank == 0) then
    open (newunit=unit, file='scratch.dat', status='old')
    close (unit, status='delete')
  end if
  call MPI_Finalize(error)

contains
  subroutine put(name)
    character(*), intent(in) :: name
    open (newunit=unit, file=name, access='stream')
    write (unit) steps
    close (unit)
  end subroutine
end program
