/*
 * Entries are handled one byte at a time here, through volatile pointers. The C library's string
 * functions would load values into vector registers, which are later saved on the stack.
 */
#include "base/process/environment.h"

#include <stdbool.h>
#include <unistd.h>

#include "base/mem.h"

static char **kernel_copy;

static char *copy_entry(const volatile char *entry)
{
    size_t length = 0;

    while (entry[length] != '\0')
        length++;
    char *copy = xcalloc(length + 1, 1);
    for (size_t i = 0; i < length; i++)
        copy[i] = entry[i];
    return copy;
}

void environment_init(void)
{
    /* It stays the owner of the entries, since unsetenv drops them from `environ`. */
    static char **volatile heap_copy;
    size_t count = 0;

    kernel_copy = environ;
    while (kernel_copy[count] != NULL)
        count++;
    heap_copy = xcalloc(count + 1, sizeof *heap_copy);
    environ = xcalloc(count + 1, sizeof *environ);
    for (size_t i = 0; i < count; i++) {
        heap_copy[i] = copy_entry(kernel_copy[i]);
        environ[i] = heap_copy[i];
    }
}

/* Returns whether the entry is that of `name`. */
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

void environment_hide(const char *name)
{
    for (char **entry = kernel_copy; entry != NULL && *entry != NULL; entry++)
        wipe_if_named(*entry, name);
}

void environment_remove(const char *name)
{
    char **kept = environ;

    environment_hide(name);
    for (char **entry = environ; *entry != NULL; entry++)
        if (!wipe_if_named(*entry, name))
            *kept++ = *entry;
    *kept = NULL;
}
