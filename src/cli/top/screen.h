/* What `top` shows, and the drawing of it. */
#pragma once

#include "probe/result/result.h"

/* It owns all but the names. */
struct screen {
    const char *hostname;
    const struct strlist *hosts; /* those that are asked in its place */
    struct result result;        /* with a duration of 0 until the first has come */
    size_t cursor;               /* a row */
    bool paused;
    bool helping;
    bool typing;
    struct buf typed;
    char *ending;    /* why no more results come, or NULL */
    char *complaint; /* about the last key, or NULL */

    /* Kept by screen_draw. */
    size_t first_row;
    size_t page; /* how many rows fit */
};

/* Draws it at the terminal's present size, with the cursor on a row and in sight. */
void screen_draw(struct screen *screen);

void screen_free(struct screen *screen);
