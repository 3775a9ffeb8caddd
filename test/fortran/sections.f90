! Which elements a section or an array with gaps moves.
module section_data
  implicit none
  integer, allocatable :: in_module(:, :, :)
  type holder
    integer :: fixed(4, 5)
    integer, allocatable :: cube(:, :, :)
  end type
  !$omp declare mapper(part: holder :: h) map(h%cube(2:3, 3, 2))
  type viewer
    integer, pointer :: line(:), plane(:, :)
  end type
  !$omp declare mapper(views: viewer :: v) map(v%line, v%plane(2:3, 2:3))
contains
  ! The device's copy becomes all 1, and the host's all 0.
  subroutine split(a, n)
    integer :: n, a(n), i
    !$omp target map(alloc: a)
    do i = 1, n
      a(i) = 1
    end do
    !$omp end target
    a = 0
  end subroutine

  subroutine of_assumed_shape(a, j, k)
    integer :: a(0:, :, -1:), j, k
    !$omp target update from(a(1:4, 3, 2), a(:2, j, k), a(5, 1:j, 0))
  end subroutine

  subroutine of_explicit_shape(a, n, m, j, k)
    integer :: n, m, a(n, m, 2:5), j, k
    !$omp target update from(a(2:5, 3, 5))
    !$omp parallel num_threads(1)
    !$omp target update from(a(:3, j, k + 3))
    !$omp end parallel
    !$omp target update from(a(n, 1:j, 3))
  end subroutine

  subroutine of_assumed_size(a, n, j, k)
    integer :: n, a(n, 5, *), j, k
    !$omp target update from(a(2:5, 3, 4), a(1:3, j, k + 2), a(n, :j, 2))
  end subroutine

  subroutine double(a)
    integer :: a(:, :), i
    !$omp target teams distribute parallel do
    do i = 1, size(a, 2)
      a(:, i) = 2 * a(:, i)
    end do
  end subroutine

  subroutine set_to_seven(a)
    integer :: a(:), i
    !$omp target map(from: a)
    do i = 1, size(a)
      a(i) = 7
    end do
    !$omp end target
  end subroutine

  subroutine part_then_all(a)
    integer :: a(:)
    !$omp target map(a(1:2))
    a(1) = 1
    !$omp end target
    !$omp target map(a(3:5))
    a(5) = 10
    !$omp end target
    !$omp target
    a(size(a)) = 100
    !$omp end target
  end subroutine

  subroutine first_columns(a, n)
    integer :: n
    integer(1) :: a(n, 0:n)
    !$omp target map(a(:, :1))
    a(n, 1) = 4
    !$omp end target
  end subroutine

  integer function count_old(words)
    character(*) :: words(:)
    count_old = count(words == 'old')
  end function

  subroutine renew_second(words)
    character(3) :: words(6)
    if (count_old(words(1:5:2)) /= 3) return
    !$omp target map(words(1:2))
    words(2) = 'new'
    !$omp end target
  end subroutine
end module

program sections
  use checks
  use section_data
  implicit none

  select case (chosen_case())
  case ('updates_of_every_kind_of_array'); call updates_of_every_kind_of_array
  case ('maps_of_sections'); call maps_of_sections
  case ('sections_with_gaps'); call sections_with_gaps
  case ('arrays_with_gaps'); call arrays_with_gaps
  case ('components'); call components
  case ('gaps_in_mappers'); call gaps_in_mappers
  case ('characters'); call characters
  case ('several_constructs'); call several_constructs
  case ('bounds_of_components'); call bounds_of_components
  case ('one_byte_elements'); call one_byte_elements
  case ('other_views_of_an_array'); call other_views_of_an_array
  case default; error stop 'no such case'
  end select

contains
  subroutine updates_of_every_kind_of_array
    integer :: wanted(6, 5, 4), fixed(6, 5, 4), j, k
    integer, pointer :: view(:, :, :)
    wanted = 0
    wanted(2:5, 3, 4) = 1
    wanted(1:3, 2, 1) = 1
    wanted(6, 1:2, 2) = 1
    j = 2
    k = -1
    allocate(in_module(6, 5, 4), view(0:5, 2:6, 4))
    !$omp target enter data map(alloc: in_module, view, fixed)
    call split(in_module, 120)
    !$omp target update from(in_module(2:5, 3, 4), in_module(:3, j, 1), in_module(6, 1:j, 2))
    call expect(all(in_module == wanted), 'the elements of an allocatable')
    call split(view, 120)
    !$omp target update from(view(1:4, 4, 4), view(:j, 3, k + 2), view(5, :3, j))
    call expect(all(view == wanted), 'the elements of a pointer')
    call split(fixed, 120)
    !$omp target update from(fixed(2:5, 3, 4), fixed(:3, j, 1), fixed(6, 1:j, 2))
    call expect(all(fixed == wanted), 'the elements of an array of constant shape')
    call split(fixed, 120)
    call of_assumed_shape(fixed, j, k)
    call expect(all(fixed == wanted), 'the elements of an assumed-shape array')
    call split(fixed, 120)
    call of_explicit_shape(fixed, 6, 5, j, k)
    call expect(all(fixed == wanted), 'the elements of an explicit-shape array')
    call split(fixed, 120)
    call of_assumed_size(fixed, 6, j, k)
    call expect(all(fixed == wanted), 'the elements of an assumed-size array')
  end subroutine

  subroutine maps_of_sections
    real(8), allocatable :: a(:, :, :, :)
    integer :: k
    allocate(a(4, 3, 0:2, 2), source=0d0)
    k = 1
    !$omp target map(from: a(:, 2:3, k, 2))
    a(:, 2:3, k, 2) = 1
    !$omp end target
    !$omp target data map(a(3, 2, 2, k))
    !$omp target map(alloc: a(3, 2, 2, k))
    a(3, 2, 2, k) = 10
    !$omp end target
    !$omp end target data
    !$omp target map(from: a(2:3, 1, 0, 2)) nowait
    a(2:3, 1, 0, 2) = 100
    !$omp end target
    !$omp taskwait
    call expect(all(a(:, 2:3, 1, 2) == 1) .and. a(3, 2, 2, 1) == 10, 'their own elements')
    call expect(all(a(2:3, 1, 0, 2) == 100) .and. sum(a) == 218, 'no others')
  end subroutine

  subroutine sections_with_gaps
    integer, save :: saved(6, 5) = 0
    integer, allocatable :: a(:, :)
    integer :: n
    n = 3
    allocate(a(6, 5), source=0)
    !$omp target map(from: a(2:5, 2:n))
    a(2:5, 2:n) = 1
    !$omp end target
    call expect(all(a(2:5, 2:3) == 1) .and. sum(a) == 8, 'a block from a map')
    !$omp target data map(alloc: saved)
    call split(saved, 30)
    !$omp target update from(saved(2:5, 2:3), saved(n, n + 2:n))
    !$omp end target data
    call expect(all(saved(2:5, 2:3) == 1) .and. sum(saved) == 8, 'a block from an update')
  end subroutine

  subroutine arrays_with_gaps
    integer, target :: a(6, 5)
    integer, pointer :: odd(:)
    a = 1
    call double(a(5:1:-2, 2:4))
    call expect(all(a(1:5:2, 2:4) == 2) .and. sum(a) == 39, 'a strided argument')
    a = 1
    call set_to_seven(a(2, :))
    call expect(all(a(2, :) == 7) .and. sum(a) == 60, "the host's values in the gaps")
    odd => a(1::2, 3)
    !$omp target data map(alloc: a)
    call split(a, 30)
    !$omp target update from(odd)
    !$omp end target data
    call expect(all(odd == 1) .and. sum(a) == 3, 'a strided pointer')
  end subroutine

  subroutine components
    type(holder) :: h
    integer :: k
    k = 3
    allocate(h%cube(4, 5, 3))
    h%cube = 0
    !$omp target map(mapper(part), tofrom: h)
    h%cube(2:3, 3, 2) = 1
    !$omp end target
    call expect(all(h%cube(2:3, 3, 2) == 1) .and. sum(h%cube) == 2, "a mapper's section")
    !$omp target enter data map(alloc: h%fixed, h%cube)
    call split(h%fixed, 20)
    call split(h%cube, 60)
    !$omp target update from(h%fixed(2:3, k:4), h%cube(2:3, k, 2))
    call expect(all(h%fixed(2:3, 3:4) == 1) .and. sum(h%fixed) == 4, 'a block of a component')
    call expect(all(h%cube(2:3, 3, 2) == 1) .and. sum(h%cube) == 2, 'a part of an allocatable one')
  end subroutine

  subroutine gaps_in_mappers
    integer, target :: a(9), b(4, 4)
    type(viewer) :: v
    integer :: i
    a = [(i, i = 1, 9)]
    b = 1
    v%line => a(9:1:-4)
    v%plane => b
    !$omp target data map(mapper(views), tofrom: v)
    a(2) = -2
    b(4, 2) = -1
    !$omp target map(mapper(views), tofrom: v)
    do i = 1, 3
      v%line(i) = 10 * v%line(i)
    end do
    v%plane(3, 3) = v%plane(2, 3) + 4
    !$omp end target
    !$omp end target data
    call expect(all(a == [10, -2, 3, 4, 50, 6, 7, 8, 90]), 'a pointer that runs backwards')
    call expect(b(3, 3) == 5 .and. b(4, 2) == -1 .and. sum(b) == 18, 'a block')
  end subroutine

  subroutine characters
    character(3) :: words(4, 2)
    character(3), allocatable :: more(:)
    integer :: k
    k = 2
    words = 'old'
    allocate(more(5), source='old')
    !$omp target map(from: words(2:3, k), more(k:3))
    words(2, k) = 'new'
    words(3, k) = 'new'
    more(2) = 'new'
    more(3) = 'new'
    !$omp end target
    call expect(all(words(2:3, 2) == 'new') .and. count(words == 'old') == 6, 'two words')
    call expect(all(more(2:3) == 'new') .and. count(more == 'old') == 3, 'two more')
  end subroutine

  subroutine several_constructs
    integer :: a(9)
    a = 0
    call part_then_all(a)
    call expect(all(a == [1, 0, 0, 0, 10, 0, 0, 0, 100]), "each construct's own section")
  end subroutine

  subroutine bounds_of_components
    type shifted
      integer :: before, grid(0:4, -1:3)
    end type
    type(shifted) :: s
    !$omp target enter data map(alloc: s)
    call split(s%grid, 25)
    !$omp target update from(s%grid(:2, :2))
    call expect(all(s%grid(:2, :2) == 1) .and. sum(s%grid) == 12, 'a block from the lower bounds')
  end subroutine

  subroutine one_byte_elements
    integer(1), allocatable :: a(:, :)
    integer :: j, k
    j = 3
    k = 4
    allocate(a(4, 5), source=0_1)
    !$omp target map(a(:, j:k))
    a(1, j) = 1
    a(4, k) = 2
    !$omp end target
    call first_columns(a, 4)
    call expect(a(1, 3) == 1 .and. a(4, 4) == 2 .and. a(4, 2) == 4, 'columns of bytes')
  end subroutine

  subroutine other_views_of_an_array
    integer :: from_one(4, 4), from_zero(0:3, 0:3), j
    equivalence (from_one, from_zero)
    character(3) :: words(6)
    j = 3
    !$omp target data map(alloc: from_zero)
    call split(from_zero, 16)
    !$omp target update from(from_one(:2, j))
    !$omp end target data
    call expect(all(from_one(:2, 3) == 1) .and. sum(from_one) == 2, "an array's own bounds")
    words = 'old'
    call renew_second(words)
    call expect(words(2) == 'new' .and. count_old(words) == 5, "an array's own stride")
  end subroutine
end program
