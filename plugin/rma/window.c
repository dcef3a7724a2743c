/* Windows, and the data that goes through them. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "rma.h"

void rma_abort(const char *why)
{
    fprintf(stderr, "nimc-rma: %s\n", why);
    MPI_Abort(MPI_COMM_WORLD, 1);
    _Exit(1);
}

MPI_Win rma_window(size_t bytes, unsigned char **base)
{
    MPI_Win window;

    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    if (MPI_Win_allocate((MPI_Aint)bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, base, &window) != MPI_SUCCESS)
        rma_abort("this MPI made no window: it lacks the memory, or one-sided support for this network or for threads");
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
    return window;
}

static uint64_t word_at(uint64_t seed, size_t offset)
{
    const uint64_t mixed = ((seed + 1) * 0xd1342543de82ef95U + offset) * 0x9e3779b97f4a7c15U;

    return mixed ^ mixed >> 32;
}

void rma_fill(unsigned char *data, size_t bytes, uint64_t seed)
{
    uint64_t word;
    size_t at = 0;

    for (; at + sizeof(word) <= bytes; at += sizeof(word)) {
        word = word_at(seed, at);
        memcpy(data + at, &word, sizeof(word));
    }
    word = word_at(seed, at);
    memcpy(data + at, &word, bytes - at);
}

size_t rma_count_wrong(const unsigned char *data, size_t bytes, uint64_t seed)
{
    size_t wrong = 0;

    for (size_t at = 0; at < bytes; at += sizeof(uint64_t)) {
        const uint64_t word = word_at(seed, at);

        if (at + sizeof(word) <= bytes && memcmp(data + at, &word, sizeof(word)) == 0)
            continue;
        for (size_t i = 0; i < sizeof(word) && at + i < bytes; i++)
            wrong += data[at + i] != ((const unsigned char *)&word)[i];
    }
    return wrong;
}
