#include "base/process/wipe.h"

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

#include "base/log.h"

/* Only the pages that are used take memory. */
#define STACK_SIZE (8 * MIB)

/* AddressSanitizer replaces the allocator itself, so nothing is wiped in its builds. */
#if defined(__SANITIZE_ADDRESS__)
#define SANITIZED
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define SANITIZED
#endif
#endif

struct wiped_call {
    void (*work)(void *context);
    void *context;
};

static bool wiping;

void wipe_freed_memory(bool enabled)
{
    wiping = enabled;
}

#ifndef SANITIZED

/*
 * These two take the place of the C library's in the whole process, and pass the work on to it.
 * mallopt(M_PERTURB) is no substitute: it skips the small blocks that each thread caches.
 */

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
void free(void *block)
{
    static void (*next_free)(void *);
    static bool resolving;

    /* dlsym may itself free the text of an earlier error. That one block is then left alone. */
    if (next_free == NULL && !resolving) {
        resolving = true;
        *(void **)&next_free = dlsym(RTLD_NEXT, "free");
    }
    if (wiping && block != NULL)
        explicit_bzero(block, malloc_usable_size(block));
    if (next_free != NULL)
        next_free(block);
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
void *realloc(void *block, size_t size)
{
    static void *(*next_realloc)(void *, size_t);

    if (next_realloc == NULL)
        *(void **)&next_realloc = dlsym(RTLD_NEXT, "realloc");
    if (!wiping || block == NULL)
        return next_realloc(block, size);

    void *moved = malloc(size);
    if (moved != NULL) {
        memcpy(moved, block, MIN(size, malloc_usable_size(block)));
        free(block);
    }
    return moved;
}

#endif

static void *run_call(void *argument)
{
    const struct wiped_call *call = argument;

    call->work(call->context);
    return NULL;
}

/* Returns 0 or an errno. */
static int run_on_stack(struct wiped_call *call, void *stack)
{
    pthread_attr_t attributes;
    pthread_t thread;
    int result = pthread_attr_init(&attributes);

    if (result != 0)
        return result;
    result = pthread_attr_setstack(&attributes, stack, STACK_SIZE);
    if (result == 0)
        result = pthread_create(&thread, &attributes, run_call, call);
    if (result == 0 && pthread_join(thread, NULL) != 0)
        log_fatal("cannot wait for a thread");
    pthread_attr_destroy(&attributes);
    return result;
}

/* The C library would keep a stack of its own making, with its contents, for the next thread. */
bool wipe_after(void (*work)(void *context), void *context, struct error *error)
{
    void *stack = mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);

    if (stack == MAP_FAILED)
        return fail_errno(error, "cannot map a thread's stack");
    const int result = run_on_stack(&(struct wiped_call){work, context}, stack);
    if (munmap(stack, STACK_SIZE) != 0)
        log_fatal("cannot unmap a thread's stack: %s", strerror(errno));
    if (result != 0)
        error_set(error, result, "cannot start a thread");
    return result == 0;
}
