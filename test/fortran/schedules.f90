! Who runs which iteration, and what the threads share. The cases run with OMP_NUM_THREADS=4.
program schedules
  use checks
  use omp_lib
  implicit none

  select case (chosen_case())
  case ('chunks_of_threads'); call chunks_of_threads
  case ('chunks_of_teams'); call chunks_of_teams
  case ('loops_on_the_host'); call loops_on_the_host
  case ('last_values'); call last_values
  case ('threads_share_their_teams_scalar'); call threads_share_their_teams_scalar
#ifndef FOR_GPUS
  case ('reductions_add_in_order'); call reductions_add_in_order
#endif
  case default; error stop 'no such case'
  end select

contains
  subroutine chunks_of_threads
    integer :: owners(0:23, 5), chunk, own, i
    chunk = 2
    !$omp target parallel num_threads(3) map(from: owners) private(own)
    !$omp do schedule(static)
    do i = 0, 23
      owners(i, 1) = omp_get_thread_num()
    end do
    !$omp do schedule(static, 5)
    do i = 0, 23
      owners(i, 2) = omp_get_thread_num()
    end do
    !$omp do schedule(static, 2 * chunk - 1)
    do i = 0, 23
      owners(i, 3) = omp_get_thread_num()
    end do
    call omp_set_schedule(omp_sched_static, 4)
    !$omp do schedule(runtime)
    do i = 0, 23
      owners(i, 4) = omp_get_thread_num()
    end do
    own = chunk
    !$omp do schedule(static, own)
    do i = 0, 23
      owners(i, 5) = omp_get_thread_num()
    end do
    !$omp end target parallel
    do i = 0, 23
      call expect(all(owners(i, :) == mod(i / [8, 5, 3, 4, 2], 3)), 'chunks in turn')
    end do
  end subroutine

  subroutine chunks_of_teams
    integer :: owners(0:49, 3), chunk, i
    chunk = 7
    !$omp target teams distribute num_teams(5) dist_schedule(static) map(owners)
    do i = 0, 49
      owners(i, 1) = omp_get_team_num()
    end do
    !$omp target teams distribute parallel do num_teams(3) num_threads(2) map(owners) &
    !$omp   dist_schedule(static, chunk) schedule(static, 2)
    do i = 0, 49
      owners(i, 2) = omp_get_team_num()
      owners(i, 3) = omp_get_thread_num()
    end do
    do i = 0, 49
      call expect(all(owners(i, :) == [i / 10, mod(i / 7, 3), mod(mod(i, 7) / 2, 2)]), 'chunks in turn')
    end do
  end subroutine

  subroutine loops_on_the_host
    integer :: visits(100), total, round, i
    logical :: on
    do round = 1, 2
      on = round == 1
      visits = 0
      total = 0
      !$omp target teams distribute parallel do if(on) reduction(+: total)
      do i = 1, 100
        total = total + i
      end do
      !$omp target teams distribute parallel do if(target: on) num_teams(2) schedule(dynamic, 3)
      do i = 1, 100
        visits(i) = visits(i) + 1
      end do
      !$omp target teams distribute parallel do if(target: on) num_teams(2) dist_schedule(static, 7)
      do i = 1, 100
        visits(i) = visits(i) + 10
      end do
      !$omp target teams distribute parallel do if(target: on) dist_schedule(static)
      do i = 1, 100
        visits(i) = visits(i) + 100
      end do
      !$omp target teams distribute if(target: on) num_teams(1) reduction(+: total)
      do i = 1, 10
        total = total + 1
      end do
      !$omp parallel num_threads(2)
      !$omp single
      !$omp target teams distribute parallel do if(on)
      do i = 1, 100
        visits(i) = visits(i) + 1000
      end do
      !$omp end single
      !$omp end parallel
      call expect(total == 5060 .and. all(visits == 1111), 'one visit of each')
    end do
  end subroutine

  subroutine last_values
    integer :: last, i
    !$omp target parallel do schedule(static, 3) lastprivate(last, i) map(last, i)
    do i = 1, 100, 7
      last = 2 * i
    end do
    call expect(last == 198 .and. i == 106, 'those of the last iteration')
  end subroutine

  subroutine threads_share_their_teams_scalar
    integer :: tickets(60), next, i
    next = 0
    !$omp target teams distribute parallel do num_teams(1) map(from: tickets)
    do i = 1, 60
      !$omp atomic capture
      next = next + 1
      tickets(i) = next
      !$omp end atomic
    end do
    call expect(sum(tickets) == 1830, 'each ticket once from atomic')
    !$omp target map(from: tickets)
    !$omp teams num_teams(2) firstprivate(next)
    !$omp distribute parallel do dist_schedule(static, 30)
    do i = 1, 60
      !$omp critical
      next = next + 1
      tickets(i) = next
      !$omp end critical
    end do
    !$omp end teams
    !$omp end target
    call expect(sum(tickets) == 930, "each of a team's tickets once from critical")
  end subroutine

#ifndef FOR_GPUS
  ! Only this order loses both small terms.
  subroutine reductions_add_in_order
    real :: terms(4), by_threads, by_teams, by_both
    integer :: round, i
    terms = [1e8, 1.0, 1.0, -1e8]
    do round = 1, 50
      by_threads = 0
      by_teams = 0
      by_both = 0
      !$omp target parallel do reduction(+: by_threads)
      do i = 1, 4
        by_threads = by_threads + terms(i)
      end do
      !$omp target teams distribute reduction(+: by_teams)
      do i = 1, 4
        by_teams = by_teams + terms(i)
      end do
      !$omp target teams distribute parallel do thread_limit(1) reduction(+: by_both)
      do i = 1, 4
        by_both = by_both + terms(i)
      end do
      call expect(all([by_threads, by_teams, by_both] == 0), 'the order of the numbers')
    end do
  end subroutine
#endif
end program
