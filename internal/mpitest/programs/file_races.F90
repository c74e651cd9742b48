! Right and wrong ways to share files through Fortran units, named as in file_races.c.
program file_races
  use mpi
  implicit none
  integer :: rank, error, unit, status, values(4), handle
  character(20) :: text

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call hand_over('none_still_buffered', .false.)
  call hand_over('posix_flushed', .true.)

  values = rank
  open (newunit=unit, file='all_own_records', access='direct', recl=32)
  write (unit, rec=rank + 1) values
  write (unit, rec=rank + 4) values
  flush (unit)
  read (unit, rec=rank + 1) values(1)
  read (unit, rec=rank + 4) values
  close (unit)
  if (any(values /= rank)) error stop

  open (newunit=unit, file='all_own_positions', access='stream')
  write (unit, pos=16*rank + 1) values
  flush (unit)
  read (unit, pos=16*rank + 1) values(1:2)
  read (unit) values(3:4)
  close (unit)

  write (text, '(a, i0)') 'rank ', rank
  open (newunit=unit, file='none_formatted')
  write (unit, '(a)', advance='no') trim(text)
  write (unit, *) values
  close (unit)

  call MPI_File_open(MPI_COMM_WORLD, 'none_mpi_io', MPI_MODE_CREATE + MPI_MODE_WRONLY, MPI_INFO_NULL, handle, error)
  call MPI_File_write(handle, values, 4, MPI_INTEGER, MPI_STATUS_IGNORE, error) ! the MPI write
  call MPI_File_close(handle, error)
  call MPI_Finalize(error)

contains

  subroutine hand_over(name, flushes)
    character(*) :: name
    logical :: flushes
    open (newunit=unit, file=name, access='stream')
    call MPI_Barrier(MPI_COMM_WORLD, error)
    if (rank == 0) then
      write (unit) 'header'
      write (unit) values ! the write
      if (flushes) flush (unit)
    end if
    call MPI_Barrier(MPI_COMM_WORLD, error)
    if (rank == 1) read (unit, pos=11, iostat=status) values(1) ! the read
    close (unit)
  end subroutine
end program
