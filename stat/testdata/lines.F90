! Waits for the file "go".
module grid
  type cell
    integer :: visits = 0
  end type
  real(8), volatile :: sink
  real(8), volatile :: u(40)
  type(cell), volatile :: middle
contains
  subroutine relax(i)
    integer, intent(in) :: i
    u(i) = i * 0.5d0 ! here: relax
    middle%visits = middle%visits + 1
  end subroutine
end module

program lines
  use grid
  integer :: iter
  logical :: go = .false.
  open(10, file='/proc/self/comm', action='write')
  write(10, '(a)', advance='no') 'ready'
  flush(10)
  do while (.not. go)
    inquire(file='go', exist=go)
  end do
  do iter = 1, 40
    call relax(iter) ! here: call
    sink = u(iter) ! here: loop
  end do
end program
