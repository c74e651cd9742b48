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
  subroutine smooth(n, a, b, f)
    integer :: n, i
    real(8) :: a(n), b(n), f
    do i = 2, n - 1
      b(i) = (a(i - 1) + a(i + 1) + f * f) / 2.05d0 ! here: kernel
    end do
  end subroutine
end module

program lines
  use grid
  integer :: iter
  real(8) :: a(9) = 1, b(9)
  integer, volatile :: n = 9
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
  call smooth(n, a, b, sink)
  sink = sum(b(2:8))
end program
