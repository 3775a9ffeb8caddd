! Optional arguments, and the scalars that no clause names. Each case runs its regions on the device,
! and then on the host.
module scalar_code
  implicit none
  logical :: on_device
contains
  integer function or_zero(number)
    !$omp declare target
    integer(8), optional :: number
    or_zero = 0
    if (present(number)) or_zero = int(number)
  end function

  integer function add_up(scalar, wide, fixed, shaped, owned, text) result(total)
    integer, optional :: scalar, fixed(2), shaped(0:)
    integer(8), optional :: wide
    integer, optional, allocatable :: owned(:)
    character(*), optional :: text
    !$omp target map(from: total) if(on_device)
    total = or_zero(wide)
    if (present(scalar)) total = total + scalar
    if (present(fixed)) total = total + fixed(2)
    if (present(shaped)) total = total + shaped(1)
    if (present(owned)) total = total + owned(2)
    if (present(text)) total = total + 100000 * (iachar(text(2:2)) - iachar('0'))
    !$omp end target
  end function

  subroutine add_one(n, sized, shaped)
    integer :: n
    integer, optional :: sized(n), shaped(:, :)
    !$omp target enter data map(to: shaped) if(on_device)
    !$omp target data map(sized) if(on_device)
    !$omp target if(on_device)
    if (present(sized)) sized(n) = sized(n) + 1
    if (present(shaped)) shaped(2, 2) = shaped(2, 2) + 1
    !$omp end target
    !$omp end target data
    !$omp target update from(shaped(2, 2)) if(on_device)
    !$omp target exit data map(delete: shaped) if(on_device)
  end subroutine

  subroutine set_later(numbers, value, gate)
    integer :: numbers(:), value, gate
    !$omp target nowait depend(inout: gate)
    numbers(2) = value
    !$omp end target
  end subroutine

  subroutine rename(name)
    character(*) :: name
    !$omp target if(on_device)
    name(2:2) = '!'
    !$omp end target
  end subroutine
end module

program scalars
  use checks
  use omp_lib
  use scalar_code
  implicit none
  integer :: round

  do round = 1, 2
  on_device = round == 1
  select case (chosen_case())
  case ('absent_arguments_are_absent'); call absent_arguments_are_absent
  case ('absent_arrays_are_not_mapped'); call absent_arrays_are_not_mapped
  case ('numbers_are_firstprivate'); call numbers_are_firstprivate
  case ('characters_are_mapped'); call characters_are_mapped
  case ('deferred_regions_keep_their_arguments'); call deferred_regions_keep_their_arguments
  case ('do_concurrent'); call do_concurrent
  case ('scratch_arrays'); call scratch_arrays
  case default; error stop 'no such case'
  end select
  end do

contains
  subroutine absent_arguments_are_absent
    integer :: fixed(2), shaped(2)
    integer, allocatable :: owned(:)
    fixed = [0, 100]
    shaped = [0, 1000]
    owned = [0, 10000]
    call expect(add_up(1, 10_8, fixed, shaped, owned, '01') == 111111, 'all of them')
    call expect(add_up() == 0, 'none')
    call expect(add_up(wide=10_8, shaped=shaped) == 1010, 'two')
  end subroutine

  subroutine absent_arrays_are_not_mapped
    integer :: sized(3), shaped(2, 2)
    sized = 0
    shaped = 0
    call add_one(3, sized=sized)
    call add_one(3, shaped=shaped)
    call add_one(3)
    call expect(all(sized == [0, 0, 1]) .and. shaped(2, 2) == 1, 'one call for each')
  end subroutine

  subroutine numbers_are_firstprivate
    integer :: n, seen
    complex(8) :: z
    n = 1
    z = -1
    !$omp target enter data map(to: z)
    z = 2
    !$omp target map(from: seen) if(on_device)
    n = n + 10
    z = z + 20
    seen = n + int(z%re)
    !$omp end target
    !$omp target exit data map(delete: z)
    call expect(seen == 33 .and. n == 1 .and. z == 2, 'copies in the region')
    !$omp target map(from: seen) if(.false.)
    n = n + 10
    seen = n
    !$omp end target
    call expect(seen == 11 .and. n == 1, 'a copy in a region that is never launched')
  end subroutine

  subroutine characters_are_mapped
    integer :: i
    character :: letter
    character(5) :: word
    character(12) :: line
    letter = 'a'
    word = 'hello'
    line = 'hello, world'
    !$omp target if(on_device)
    letter = word(5:5)
    word(1:1) = line(8:8)
    line(12:12) = '?'
    !$omp end target
    !$omp target parallel do if(on_device)
    do i = 3, 4
      if (iachar(word(i:i)) /= iachar('l')) letter = '?'
    end do
    call rename(word)
    call expect(letter == 'o' .and. word == 'w!llo' .and. line == 'hello, worl?', 'the changes')
  end subroutine

  subroutine deferred_regions_keep_their_arguments
    integer :: numbers(2, 3), gate, k
    integer(omp_event_handle_kind) :: opened
    numbers = 0
    !$omp parallel num_threads(1)
    !$omp task depend(out: gate) detach(opened)
    !$omp end task
    do k = 1, 3
      call set_later(numbers(:, k), k, gate)
    end do
    call omp_fulfill_event(opened)
    !$omp taskwait
    !$omp end parallel
    call expect(all(numbers(2, :) == [1, 2, 3]), 'those of its own call')
  end subroutine

  ! A race would show only by chance, so the loops also say how many threads they have.
  subroutine scratch_arrays
    integer :: i, j, fixed(30), sums(200), widths(200)
    integer, allocatable :: owned(:)
    do concurrent (i = 1:200)
      do j = 1, 30
        fixed(j) = i
      end do
      sums(i) = sum(fixed)
      widths(i) = threads()
    end do
    call expect(all(sums == [(30 * i, i = 1, 200)] .and. widths == 1), 'an array of constant shape')
    allocate(owned(30))
    do concurrent (i = 1:200)
      owned(:) = 2 * i
      sums(i) = owned(1) + owned(30)
      widths(i) = threads()
    end do
    call expect(all(sums == [(4 * i, i = 1, 200)] .and. widths == 1), 'an allocatable one')
    do concurrent (i = 1:200)
      sums(i) = sums(i) + 1
      widths(i) = threads()
    end do
    call expect(all(widths > 1), 'several threads for a loop without one')
  end subroutine

  subroutine do_concurrent
    integer :: i, j, total, found, scratch, own, squares(500)
    real :: least
    complex(8) :: both
    total = 5
    least = 100
    both = 0
    found = 0
    do concurrent (i = 1:500) reduce(+: total, both) reduce(min: least) local(own)
      own = abs(i - 17) + 3
      total = total + i
      least = min(least, real(own))
      both = both + (1, 2)
    end do
    call expect(total == 125255 .and. least == 3 .and. both == (500, 1000), 'the reductions')
    do concurrent (i = 1:500)
      scratch = 0
      do j = 1, i
        scratch = scratch + i
      end do
      squares(i) = scratch
      if (i == 123) found = i
    end do
    call expect(all(squares == [(i * i, i = 1, 500)]), "each iteration's own scratch")
    call expect(found == 123, 'what one iteration has set')
  end subroutine
end program
