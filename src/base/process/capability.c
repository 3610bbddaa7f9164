#include "base/process/capability.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    WORD_BITS = 32,
    WORD_COUNT = _LINUX_CAPABILITY_U32S_3,
};

struct capability_sets {
    uint64_t effective;
    uint64_t permitted;
    uint64_t inheritable;
};

static uint64_t join_words(uint32_t low, uint32_t high)
{
    return (uint64_t)high << WORD_BITS | low;
}

static bool get_sets(struct capability_sets *sets, struct error *error)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct words[WORD_COUNT] = {0};

    if (syscall(SYS_capget, &header, words) != 0)
        return fail_errno(error, "cannot read the capabilities");
    sets->effective = join_words(words[0].effective, words[1].effective);
    sets->permitted = join_words(words[0].permitted, words[1].permitted);
    sets->inheritable = join_words(words[0].inheritable, words[1].inheritable);
    return true;
}

/* The kernel also removes from the ambient set whatever is no longer permitted. */
static bool set_sets(const struct capability_sets *sets, struct error *error)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct words[WORD_COUNT];

    for (unsigned i = 0; i < WORD_COUNT; i++) {
        words[i].effective = (uint32_t)(sets->effective >> (i * WORD_BITS));
        words[i].permitted = (uint32_t)(sets->permitted >> (i * WORD_BITS));
        words[i].inheritable = (uint32_t)(sets->inheritable >> (i * WORD_BITS));
    }
    return syscall(SYS_capset, &header, words) == 0 ||
           fail_errno(error, "cannot drop capabilities");
}

bool capabilities_suspend(uint64_t kept, struct error *error)
{
    struct capability_sets sets;

    if (!get_sets(&sets, error))
        return false;
    if ((sets.permitted & ~kept) == 0)
        return true;
    sets.effective = sets.permitted & kept;
    return set_sets(&sets, error);
}

bool capabilities_drop(uint64_t kept, struct error *error)
{
    struct capability_sets sets;

    if (!get_sets(&sets, error))
        return false;
    if ((sets.permitted & ~kept) == 0)
        return true;
    /* Without this, root would get every capability back by running any program. */
    if (geteuid() == 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0)
        return fail_errno(error, "cannot give up new privileges");
    sets.permitted &= kept;
    sets.effective = sets.permitted;
    sets.inheritable &= kept;
    return set_sets(&sets, error);
}
