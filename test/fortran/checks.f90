! A test program is a set of cases, and its argument names the one to run.
module checks
  implicit none
  ! For do concurrent, which can call only pure procedures.
  interface
    pure integer(c_int) function threads() bind(c, name='omp_get_num_threads')
      use iso_c_binding, only: c_int
    end function
  end interface
contains
  subroutine expect(condition, what)
    logical, intent(in) :: condition
    character(*), intent(in) :: what
    if (.not. condition) error stop 'expected ' // what
  end subroutine

  function chosen_case() result(name)
    character(64) :: name
    call get_command_argument(1, name)
  end function
end module
