/* libnimc-heap.so: stands before the allocator, whichever that is, in the programs that nimc diagnose runs. */
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "heap/log.h"

#define CALLER __builtin_return_address(0)
#define EARLY_BYTES 16384
#define EARLY_ALIGNMENT 64
#ifndef MREMAP_DONTUNMAP
#define MREMAP_DONTUNMAP 4 /* from Linux 5.7 and glibc 2.32 on */
#endif

static struct {
    void *(*malloc)(size_t);
    void *(*calloc)(size_t, size_t);
    void *(*realloc)(void *, size_t);
    void *(*memalign)(size_t, size_t);
    void *(*aligned_alloc)(size_t, size_t);
    void *(*valloc)(size_t);
    int (*posix_memalign)(void **, size_t, size_t);
    void (*free)(void *);
    size_t (*usable_size)(void *); /* NULL unless it is the allocator's own */
    void *(*mmap)(void *, size_t, int, int, int, off_t);
    void *(*mremap)(void *, size_t, size_t, int, ...);
    int (*munmap)(void *, size_t);
} next;
static atomic_bool is_ready;

/* What the allocator and the log ask for themselves is not the program's. */
static _Thread_local int depth __attribute__((tls_model("initial-exec")));

/* For dlsym(), which may allocate before the allocator has been found. */
static _Alignas(EARLY_ALIGNMENT) unsigned char early[EARLY_BYTES];
static atomic_size_t early_used;

static void *take_early(size_t bytes)
{
    if (bytes > EARLY_BYTES)
        return NULL;

    size_t size = (bytes / EARLY_ALIGNMENT + 1) * EARLY_ALIGNMENT, start = atomic_fetch_add(&early_used, size);
    return start + size <= EARLY_BYTES ? early + start : NULL;
}

static bool is_early(const void *block)
{
    return (uintptr_t)block - (uintptr_t)early < EARLY_BYTES;
}

static void find_next(void)
{
    Dl_info allocator, measurer;

    depth++;
    *(void **)&next.malloc = dlsym(RTLD_NEXT, "malloc");
    *(void **)&next.calloc = dlsym(RTLD_NEXT, "calloc");
    *(void **)&next.realloc = dlsym(RTLD_NEXT, "realloc");
    *(void **)&next.memalign = dlsym(RTLD_NEXT, "memalign");
    *(void **)&next.aligned_alloc = dlsym(RTLD_NEXT, "aligned_alloc");
    *(void **)&next.valloc = dlsym(RTLD_NEXT, "valloc");
    *(void **)&next.posix_memalign = dlsym(RTLD_NEXT, "posix_memalign");
    *(void **)&next.free = dlsym(RTLD_NEXT, "free");
    *(void **)&next.mmap = dlsym(RTLD_NEXT, "mmap");
    *(void **)&next.mremap = dlsym(RTLD_NEXT, "mremap");
    *(void **)&next.munmap = dlsym(RTLD_NEXT, "munmap");

    void *usable_size = dlsym(RTLD_NEXT, "malloc_usable_size");
    if (dladdr(*(void **)&next.free, &allocator) && dladdr(usable_size, &measurer) &&
        allocator.dli_fbase == measurer.dli_fbase)
        *(void **)&next.usable_size = usable_size;
    is_ready = true;
    depth--;
}

/* Returns false, and has not entered, inside find_next(). */
static bool enter(void)
{
    if (!is_ready && depth > 0)
        return false;
    if (!is_ready)
        find_next();
    depth++;
    return true;
}

static void *leave(void *block, size_t bytes, const void *caller)
{
    if (bytes >= nimc_heap_least_bytes && block && depth == 1)
        nimc_heap_log_allocation(block, bytes, caller);
    depth--;
    return block;
}

/* Returns the block's size, or 0. */
static size_t note_free(void *block)
{
    size_t bytes = block && next.usable_size ? next.usable_size(block) : 0;

    if (block && depth == 1 && (bytes >= nimc_heap_least_bytes || !next.usable_size))
        nimc_heap_log_free(block, bytes);
    return bytes;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's are reserved names */
void *malloc(size_t bytes)
{
    return enter() ? leave(next.malloc(bytes), bytes, CALLER) : take_early(bytes);
}

void *calloc(size_t count, size_t bytes)
{
    return enter() ? leave(next.calloc(count, bytes), count * bytes, CALLER) : take_early(count * bytes);
}

void *memalign(size_t alignment, size_t bytes)
{
    return enter() ? leave(next.memalign(alignment, bytes), bytes, CALLER) : NULL;
}

void *aligned_alloc(size_t alignment, size_t bytes)
{
    return enter() ? leave(next.aligned_alloc(alignment, bytes), bytes, CALLER) : NULL;
}

void *valloc(size_t bytes)
{
    return enter() ? leave(next.valloc(bytes), bytes, CALLER) : NULL;
}

int posix_memalign(void **block, size_t alignment, size_t bytes)
{
    if (!enter())
        return ENOMEM;

    int status = next.posix_memalign(block, alignment, bytes);
    (void)leave(status == 0 ? *block : NULL, bytes, CALLER);
    return status;
}

void *realloc(void *block, size_t bytes)
{
    if (is_early(block) || !enter()) {
        size_t kept = is_early(block) ? (size_t)(early + EARLY_BYTES - (unsigned char *)block) : 0;
        void *moved = malloc(bytes);

        return moved && kept ? memmove(moved, block, bytes < kept ? bytes : kept) : moved;
    }

    bool is_small_step = depth == 1 && nimc_heap_is_small_step(block, bytes, CALLER);
    size_t old_bytes = note_free(block);
    void *moved = next.realloc(block, bytes);
    if (moved && is_small_step) {
        nimc_heap_log_small_step(moved, bytes);
        depth--;
        return moved;
    }

    bool has_failed = !moved && bytes > 0;
    (void)leave(has_failed ? block : moved, has_failed ? old_bytes : bytes, CALLER);
    return moved;
}

void free(void *block)
{
    if (!block || is_early(block) || !enter())
        return;
    (void)note_free(block);
    next.free(block);
    depth--;
}

/* libnuma's allocators, among others, take their memory here. An allocator may call these before all else. */
static void *map(void *wish, size_t bytes, int protection, int flags, int fd, off_t offset, const void *caller)
{
    if (!is_ready)
        return (void *)syscall(SYS_mmap, wish, bytes, protection, flags, fd, offset);
    depth++;

    void *block = next.mmap(wish, bytes, protection, flags, fd, offset);
    bool is_data = block != MAP_FAILED && flags & MAP_ANONYMOUS && protection & PROT_WRITE;
    (void)leave(is_data ? block : NULL, bytes, caller);
    return block;
}

void *mmap(void *wish, size_t bytes, int protection, int flags, int fd, off_t offset)
{
    return map(wish, bytes, protection, flags, fd, offset, CALLER);
}

void *mmap64(void *wish, size_t bytes, int protection, int flags, int fd, off64_t offset)
{
    return map(wish, bytes, protection, flags, fd, offset, CALLER);
}

/* The kernel reports no new mapping for it. As with realloc(), the block is then this call's. */
void *mremap(void *block, size_t old_bytes, size_t bytes, int flags, ...)
{
    va_list rest;

    va_start(rest, flags);
    void *wish = flags & ~MREMAP_MAYMOVE ? va_arg(rest, void *) : NULL;
    va_end(rest);
    if (!is_ready)
        return (void *)syscall(SYS_mremap, block, old_bytes, bytes, flags, wish);

    bool is_released = ++depth == 1 && old_bytes >= nimc_heap_least_bytes && !(flags & MREMAP_DONTUNMAP);
    if (is_released)
        nimc_heap_log_free(block, old_bytes);

    void *moved = next.mremap(block, old_bytes, bytes, flags, wish);
    if (moved != MAP_FAILED)
        return leave(moved, bytes, CALLER);
    (void)leave(is_released ? block : NULL, old_bytes, CALLER);
    return moved;
}

int munmap(void *block, size_t bytes)
{
    if (!is_ready)
        return (int)syscall(SYS_munmap, block, bytes);
    if (++depth == 1 && bytes >= nimc_heap_least_bytes)
        nimc_heap_log_free(block, bytes);

    int status = next.munmap(block, bytes);
    depth--;
    return status;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

__attribute__((constructor)) static void get_ready(void)
{
    if (!is_ready)
        find_next();
}
