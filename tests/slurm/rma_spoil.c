/* Preloaded into an MPI program, this leaves the last byte out of every put and get. */
#include <mpi.h>

int MPI_Put(const void *origin_addr, int origin_count, MPI_Datatype origin_datatype, int target_rank,
            MPI_Aint target_disp, int target_count, MPI_Datatype target_datatype, MPI_Win win)
{
    return PMPI_Put(origin_addr, origin_count - 1, origin_datatype, target_rank, target_disp, target_count - 1,
                    target_datatype, win);
}

int MPI_Get(void *origin_addr, int origin_count, MPI_Datatype origin_datatype, int target_rank, MPI_Aint target_disp,
            int target_count, MPI_Datatype target_datatype, MPI_Win win)
{
    return PMPI_Get(origin_addr, origin_count - 1, origin_datatype, target_rank, target_disp, target_count - 1,
                    target_datatype, win);
}
