#include "base/process/sealed.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/log.h"

static void advise(const struct sealed *sealed, int advice)
{
    if (sealed->length > 0 && madvise(sealed->data, sealed->length, advice) != 0)
        log_fatal("cannot keep secrets from children: %s", strerror(errno));
}

struct sealed sealed_new(size_t length)
{
    if (length == 0)
        return (struct sealed){0};
    void *pages = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const struct sealed sealed = {check_alloc(pages != MAP_FAILED ? pages : NULL), length};
    advise(&sealed, MADV_DONTFORK);
    return sealed;
}

pid_t sealed_fork(const struct sealed *sealed)
{
    advise(sealed, MADV_DOFORK);
    const pid_t pid = fork();
    if (pid != 0)
        advise(sealed, MADV_DONTFORK);
    return pid;
}

/* memcmp would leave the bytes in vector registers, which the next child inherits. */
bool sealed_equal(const struct sealed *left, const struct sealed *right)
{
    const volatile char *bytes = left->data;
    bool equal = left->length == right->length;

    for (size_t i = 0; equal && i < left->length; i++)
        equal = bytes[i] == right->data[i];
    return equal;
}

void sealed_free(const struct sealed *sealed)
{
    if (sealed->length > 0 && munmap(sealed->data, sealed->length) != 0)
        log_fatal("cannot unmap secrets: %s", strerror(errno));
}
