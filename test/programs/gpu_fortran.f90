! The device runtime's entry points that only flang calls: the loops that take their body.
program gpu_fortran
  use omp_lib
  implicit none
  integer :: i, j, total, threads, line(1000), table(10, 20)
  real(8) :: angle

  line = 0
  table = 0
  total = 0
  angle = 0.5d0
  !$omp target teams distribute parallel do
  do i = 1, 1000
    line(i) = line(i) + i
  end do
  !$omp target teams distribute parallel do reduction(+: total)
  do i = 1, 1000
    total = total + line(i)
  end do
  if (total /= 500500) error stop 'the combined loops are wrong'

  !$omp target teams distribute
  do j = 1, 20
    !$omp parallel do
    do i = 1, 10
      table(i, j) = table(i, j) + i * j
    end do
  end do
  if (sum(table) /= 55 * 210) error stop 'the separate loops are wrong'

  !$omp target map(from: threads) map(angle)
  angle = tan(angle)
  !$omp parallel num_threads(5)
  !$omp single
  threads = omp_get_num_threads()
  !$omp end single
  !$omp end parallel
  !$omp end target
  if (threads /= 5 .or. abs(angle - tan(0.5d0)) > 1d-12) error stop 'the serial code is wrong'
end program
