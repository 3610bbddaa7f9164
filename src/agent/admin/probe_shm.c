#include "agent/admin/probe_shm.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "base/log.h"

/* Any child can write this memory, so the functions that read it check what they find. */
struct probe_shm {
    _Atomic uint64_t sequence; /* odd while the child is writing */
    _Atomic unsigned state;    /* an enum probe_shm_state */
    _Atomic size_t length;
    char text[PROBE_SHM_LIMIT];
};

struct probe_shm *probe_shm_new(void)
{
    return mem_map_shared(sizeof(struct probe_shm));
}

void probe_shm_write(struct probe_shm *shm, enum probe_shm_state state, struct span text)
{
    shm->sequence++;
    atomic_thread_fence(memory_order_release);
    memcpy(shm->text, text.data, text.length);
    shm->length = text.length;
    shm->state = state;
    shm->sequence++;
}

enum probe_shm_state probe_shm_state(const struct probe_shm *shm)
{
    const unsigned state = shm->state;

    return state <= PROBE_FAILED ? (enum probe_shm_state)state : PROBE_FAILED;
}

uint64_t probe_shm_sequence(const struct probe_shm *shm)
{
    return shm->sequence;
}

bool probe_shm_read(const struct probe_shm *shm, uint64_t sequence, struct buf *text)
{
    const size_t length = shm->length;

    if (length > PROBE_SHM_LIMIT)
        return false;
    buf_add(text, shm->text, length);
    atomic_thread_fence(memory_order_acquire);
    return sequence % 2 == 0 && shm->sequence == sequence;
}

void probe_shm_free(struct probe_shm *shm)
{
    /* Every child forked since has it mapped too, so unmapping alone would free no pages. */
    if (madvise(shm, sizeof *shm, MADV_REMOVE) != 0)
        log_warning("cannot release a probe's result: %s", strerror(errno));
    if (munmap(shm, sizeof *shm) != 0)
        log_warning("cannot unmap a probe's result: %s", strerror(errno));
}
