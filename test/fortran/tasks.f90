! Tasks. They have a program of their own, since flang 22 crashes on them for AMD.
program tasks
  use checks
  use omp_lib
  implicit none

  select case (chosen_case())
  case ('tasks_know_their_team'); call tasks_know_their_team
  case ('taskloops_share_out_their_range'); call taskloops_share_out_their_range
  case default; error stop 'no such case'
  end select

contains
  subroutine tasks_know_their_team
    integer :: counts(0:5), i
    counts = 0
    !$omp target teams num_teams(6) map(counts)
    !$omp parallel num_threads(2)
    !$omp masked
    do i = 1, 20
      !$omp task
      !$omp atomic update
      counts(omp_get_team_num()) = counts(omp_get_team_num()) + 1
      !$omp end task
    end do
    !$omp end masked
    !$omp end parallel
    !$omp end target teams
    call expect(all(counts == 20), 'twenty tasks in each team')
  end subroutine

  subroutine taskloops_share_out_their_range
    integer :: visits(30), i
    visits = 0
    !$omp target map(visits)
    !$omp taskloop num_tasks(4) shared(visits)
    do i = 3, 29
      visits(i) = visits(i) + 1
    end do
    !$omp end target
    call expect(all(visits(3:29) == 1) .and. sum(visits) == 27, 'one visit of each')
  end subroutine
end program
