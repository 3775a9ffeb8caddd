! Procedures that several kernels call, or that are in another file.
module callees
  implicit none
  interface
    subroutine fill(numbers, n)
      !$omp declare target
      integer :: n, numbers(n)
    end subroutine
    subroutine take_ticket(counter, ticket)
      !$omp declare target
      integer :: counter, ticket
    end subroutine
  end interface
contains
  function triangle(n) result(total)
    !$omp declare target
    integer :: n, total, i
    total = 0
    !$omp parallel do reduction(+: total)
    do i = 1, n
      total = total + i
    end do
  end function

  ! Other threads write its automatic arrays, which are made in a loop and a branch.
  function sum_of_odd_ends(n) result(total)
    !$omp declare target
    integer :: n, total, i
    total = 0
    do i = 1, n
      if (mod(i, 2) == 0) cycle
      block
        integer :: short(i), long(3 * i)
        call fill(short, i)
        call fill(long, 3 * i)
        total = total + short(i) + long(3 * i)
      end block
    end do
  end function
end module

program two_files
  use checks
  use callees
  implicit none

  select case (chosen_case())
  case ('both_kinds_of_kernel_call'); call both_kinds_of_kernel_call
  case ('blocks_share_their_arrays'); call blocks_share_their_arrays
  case ('arguments_are_shared'); call arguments_are_shared
  case ('scalars_are_shared'); call scalars_are_shared
  case default; error stop 'no such case'
  end select

contains
  subroutine both_kinds_of_kernel_call
    integer :: by_teams(3), by_threads(3), i
    !$omp target teams distribute map(from: by_teams) num_teams(2) thread_limit(64)
    do i = 1, 3
      by_teams(i) = triangle(10 * i)
    end do
    !$omp target teams distribute parallel do map(from: by_threads)
    do i = 1, 3
      by_threads(i) = triangle(10 * i)
    end do
    call expect(all(by_teams == [55, 210, 465] .and. by_threads == by_teams), 'the same sums')
  end subroutine

  subroutine arguments_are_shared
    integer :: total
    !$omp target map(from: total)
    block
      integer :: numbers(40)
      call fill(numbers, 40)
      total = numbers(2) + numbers(40)
    end block
    !$omp end target
    call expect(total == 42, "other threads' stores in the caller's array")
  end subroutine

  subroutine scalars_are_shared
    integer :: tickets(100), counter, i
    counter = 10
    !$omp target teams distribute parallel do num_teams(1) map(from: tickets)
    do i = 1, 100
      call take_ticket(counter, tickets(i))
    end do
    call expect(all([(count(tickets == i), i = 11, 110)] == 1), 'each ticket once')
    call expect(counter == 10, "the host's own counter")
  end subroutine

  subroutine blocks_share_their_arrays
    integer :: total
    !$omp target map(from: total)
    total = sum_of_odd_ends(9)
    !$omp end target
    call expect(total == 100, 'the last element of each array')
  end subroutine
end program
