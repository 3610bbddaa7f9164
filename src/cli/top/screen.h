/* What `top` shows, and the drawing of it. */
#pragma once

#include "probe/result/result.h"

/* It owns everything but `hostname` and `hosts`. */
struct screen {
    const char *hostname;
    const struct strlist *hosts; /* from --host */
    struct result result;        /* with a duration of 0 until the first has come */
    size_t cursor;               /* a row */
    bool paused;
    bool showing_help;
    bool typing;
    struct buf typed;
    char *end_reason; /* why no more results come, or NULL */
    char *key_error;  /* about the last key, or NULL */

    /* Kept by screen_draw. */
    size_t first_row;
    size_t page; /* how many rows fit */
};

/* Draws it at the terminal's present size, with the cursor on a row and visible. */
void screen_draw(struct screen *screen);

void screen_free(struct screen *screen);
