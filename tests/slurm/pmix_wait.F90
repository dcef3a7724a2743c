! Start MPI through Fortran's bindings, and meet pmix_keys' two barriers.
program wait
#ifdef F08
    use mpi_f08
    implicit none
    type(MPI_Request) :: barrier
#else
    use mpi
    implicit none
    integer :: barrier
#endif
    integer :: status, provided, i

#ifdef F08
    call MPI_Init_thread(MPI_THREAD_FUNNELED, provided, status)
#else
    call MPI_Init(status)
#endif
    do i = 1, 2
        call MPI_Ibarrier(MPI_COMM_WORLD, barrier, status)
        call MPI_Wait(barrier, MPI_STATUS_IGNORE, status)
    end do
    call MPI_Finalize(status)
end program
