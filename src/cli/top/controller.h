/* The state of `top`, and what each key does to it. */
#pragma once

#include "cli/top/screen.h"
#include "probe/periodic.h"

enum {
    HISTORY_LIMIT = 32,
};

/* Fill in the options but for their callback, and the screen's host names; zero the rest. */
struct controller {
    struct periodic_probe_options options;
    struct screen screen; /* its result's query is the one that runs */
    struct periodic_probe *probe;
    struct query history[HISTORY_LIMIT]; /* the queries that were narrowed */
    size_t depth;
    bool done;
};

/* Starts the first query. From then on, each result is drawn as it arrives. */
bool controller_start(struct controller *controller, const struct query *query,
                      struct error *error);

/* Handles a key from terminal_key. */
void controller_press(struct controller *controller, int key);

void controller_free(struct controller *controller);
