! Only the last variable has a value that flang would lose.
subroutine fill(a, last)
  implicit none
  integer :: a(9), last, reused, reset, kept
  !$omp target map(from: a, last)
  !$omp loop
  do reused = 1, 9
    a(reused) = 0
  end do
  do reused = 1, 9
    a(reused) = 1
  end do
  !$omp loop
  do reset = 1, 9
    a(reset) = 2
  end do
  reset = 3
  a(reset) = reset
  !$omp loop
  do kept = 1, 9
    a(kept) = 4
  end do
  !$omp end loop
  last = kept
  !$omp end target
end subroutine
