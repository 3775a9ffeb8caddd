! Device code that two_files.f90 calls.
subroutine fill(numbers, n)
  !$omp declare target
  implicit none
  integer :: n, numbers(n), i
  !$omp parallel do
  do i = 1, n
    numbers(i) = i
  end do
end subroutine

subroutine take_ticket(counter, ticket)
  !$omp declare target
  implicit none
  integer :: counter, ticket
  !$omp atomic capture
  counter = counter + 1
  ticket = counter
  !$omp end atomic
end subroutine
