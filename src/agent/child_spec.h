/* The children that the settings call for, and what each of them does. */
#pragma once

#include "agent/config.h"

/* In the order in which they are stopped, so that the last points can still be sent. */
enum rank {
    RANK_COLLECTOR,
    RANK_SERVICE,
    RANK_COUNT,
};

struct role {
    char *name;        /* "collector cpustat" */
    char *fingerprint; /* all settings that affect it, secrets too: never print it */
    enum rank rank;

    /* The child's work. It ends at SIGTERM; SIGUSR1 asks it to publish or send now. */
    bool (*work)(const struct role *role, struct record *record);
    const struct config *config;
    const void *subject; /* its spec or its endpoint */
    bool once; /* it comes from a request, not the settings: never restarted, even by a reload */
};

struct roles {
    struct role *items;
    size_t count;
};

/* The roles for `config`, which must outlive them. */
struct roles roles_make(struct config *config);
void roles_free(struct roles *roles);

/* The role of this name, or NULL. */
const struct role *roles_find(const struct roles *roles, const char *name);
