/* throttle_mpi COUNT: rank 0 sends COUNT messages of 256 KiB to rank 1, which checks every byte. Prints the rate in
 * bytes a second, over the second half. */
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define WORDS 65536

int main(int argc, char **argv)
{
    static uint32_t message[WORDS];
    uint32_t count = argc > 1 ? (uint32_t)strtoul(argv[1], NULL, 10) : 0;
    uint32_t timed = count / 2;
    double start_s = 0;
    long wrong = 0;
    int rank;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (uint32_t i = 0; i < count; i++) {
        if (i == count - timed)
            start_s = MPI_Wtime();
        if (rank == 1)
            MPI_Recv(message, WORDS, MPI_UINT32_T, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        for (uint32_t word = 0; word < WORDS; word++) {
            uint32_t expected = (i * WORDS + word) * 2654435761U;

            wrong += rank == 1 && message[word] != expected;
            message[word] = expected;
        }
        if (rank == 0)
            MPI_Send(message, WORDS, MPI_UINT32_T, 1, 0, MPI_COMM_WORLD);
    }
    if (rank == 1)
        printf("job %s wrong %ld rate %.0f\n", getenv("SLURM_JOB_ID"), wrong,
               (double)timed * sizeof(message) / (MPI_Wtime() - start_s));
    fflush(stdout);
    MPI_Finalize();
    return wrong != 0;
}
