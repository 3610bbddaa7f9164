#include "base/process/library.h"

#include <dlfcn.h>
#include <string.h>

static bool find_functions(void *handle, const struct library_function *functions)
{
    for (; functions->name != NULL; functions++) {
        const void *address = dlsym(handle, functions->name);
        if (address == NULL)
            return false;
        memcpy(functions->pointer, &address, sizeof address);
    }
    return true;
}

bool library_load(struct library *library, struct error *error)
{
    if (library->is_loaded)
        return true;
    void *handle = dlopen(library->file, RTLD_LAZY | RTLD_LOCAL);
    library->is_loaded = handle != NULL && find_functions(handle, library->functions);
    return library->is_loaded ||
           fail(error, "%s needs a library that cannot be loaded: %s", library->purpose, dlerror());
}
