// Takes memory in each way that the heap tracker knows. The tests find a line by the word after it.
#include <cstdlib>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

static const size_t bytes = 1 << 20;
char grid[bytes];

static void fill(void *block)
{
    for (size_t at = 0; at < bytes; at += 4096)
        static_cast<volatile char *>(block)[at] = 1;
}

__attribute__((noinline)) static void *xrealloc(void *block, size_t size)
{
    if (!(block = realloc(block, size)))
        abort();
    return block;
}

static void churn()
{
    for (int i = 0; i < 10000; i++) {
        void *volatile block = malloc(2000);
        free(block);
    }
}

int main()
{
    void *aligned = nullptr;

    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    std::vector<char> vector(bytes);               // VECTOR
    fill(new char[bytes]);                         // NEW
    fill(calloc(bytes, 1));                        // CALLOC
    fill(realloc(malloc(8), bytes));               // REALLOC
    if (posix_memalign(&aligned, 64, bytes) == 0) // ALIGNED
        fill(aligned);
    fill(grid);

    // Two blocks at one address.
    void *first = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); // FIRST
    fill(first);
    munmap(first, bytes);
    fill(mmap(first, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)); // SECOND

    void *small = mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    fill(mremap(small, 4096, bytes, MREMAP_MAYMOVE)); // REMAP

    // A small step keeps the block's line, and a large one does not.
    void *table = xrealloc(nullptr, bytes - 16); // STEP
    fill(xrealloc(table, bytes));
    void *grown = xrealloc(nullptr, bytes / 2);
    fill(xrealloc(grown, bytes)); // LEAP

    void *inherited = malloc(bytes); // CHILD
    if (fork() == 0) {
        fill(inherited);
        _exit(0);
    }
    wait(nullptr);

    // More than the ring holds.
    std::thread other(churn);
    churn();
    other.join();
    std::thread([] { fill(malloc(bytes)); }).join(); // THREAD
    return vector[bytes / 2];
}
