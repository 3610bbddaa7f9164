/*
 * Loading a shared library only when the settings call for it. Merely linking one costs every agent
 * its relocations and its start-up code. Packages must name these dependencies themselves.
 */
#pragma once

#include "base/error.h"

struct library_function {
    const char *name;
    void *pointer; /* the address of the function pointer to set */
};

struct library {
    const char *file;
    const char *purpose;                      /* what needs it, for the error */
    const struct library_function *functions; /* ends with a zeroed one */
    bool is_loaded;
};

/* Loads the library for good and sets its function pointers, unless that is done. */
bool library_load(struct library *library, struct error *error);
