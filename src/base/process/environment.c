#include "base/process/environment.h"

#include <stdbool.h>
#include <unistd.h>

/*
 * Returns whether the entry is that of `name`. It goes byte by byte, since the C library's string
 * functions would leave the value in vector registers, which children inherit.
 */
static bool wipe_if_named(volatile char *entry, const char *name)
{
    while (*name != '\0' && *entry == *name) {
        entry++;
        name++;
    }
    if (*name != '\0' || *entry != '=')
        return false;
    for (entry++; *entry != '\0'; entry++)
        *entry = '\0';
    return true;
}

void environment_remove(const char *name)
{
    char **kept = environ;

    for (char **entry = environ; *entry != NULL; entry++)
        if (!wipe_if_named(*entry, name))
            *kept++ = *entry;
    *kept = NULL;
}
