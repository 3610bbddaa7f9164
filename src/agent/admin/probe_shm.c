#include "agent/admin/probe_shm.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "base/log.h"

struct bulletin {
    _Atomic uint64_t edition; /* odd while a posting is under way */
    _Atomic enum bulletin_state state;
    _Atomic size_t length;
    char text[BULLETIN_LIMIT];
};

struct bulletin *bulletin_new(void)
{
    void *memory = mmap(NULL, sizeof(struct bulletin), PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    return memory != MAP_FAILED ? memory : NULL;
}

void bulletin_post(struct bulletin *bulletin, enum bulletin_state state, struct span text)
{
    bulletin->edition++;
    atomic_thread_fence(memory_order_release);
    memcpy(bulletin->text, text.data, text.length);
    bulletin->length = text.length;
    bulletin->state = state;
    bulletin->edition++;
}

enum bulletin_state bulletin_state(const struct bulletin *bulletin)
{
    return bulletin->state;
}

uint64_t bulletin_edition(const struct bulletin *bulletin)
{
    return bulletin->edition;
}

bool bulletin_read(const struct bulletin *bulletin, uint64_t edition, struct buf *text)
{
    buf_add(text, bulletin->text, bulletin->length);
    atomic_thread_fence(memory_order_acquire);
    return edition % 2 == 0 && bulletin->edition == edition;
}

void bulletin_free(struct bulletin *bulletin)
{
    /* Every child forked since has it mapped too, so unmapping alone would free no pages. */
    if (madvise(bulletin, sizeof *bulletin, MADV_REMOVE) != 0)
        log_warning("cannot release a probe's result: %s", strerror(errno));
    if (munmap(bulletin, sizeof *bulletin) != 0)
        log_warning("cannot unmap a probe's result: %s", strerror(errno));
}
