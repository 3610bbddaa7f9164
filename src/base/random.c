#include "base/random.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"

uint64_t random_u64(void)
{
    uint64_t number = 0;

    if (getentropy(&number, sizeof number) != 0)
        log_fatal("cannot get random bytes: %s", strerror(errno));
    return number;
}
