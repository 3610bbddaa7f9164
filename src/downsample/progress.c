#include "downsample/progress.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#define ERASE_LINE "\033[K"

static bool shown;

void progress_show(const struct progress *progress)
{
    if (progress->planned == 0 || !isatty(STDERR_FILENO))
        return;
    fprintf(stderr,
            ERASE_LINE "%3" PRIu64 "%% checked, %" PRIu64 " minutes rolled up, %" PRIu64
                       " points\r",
            progress->covered * 100 / progress->planned, progress->minutes, progress->points);
    shown = true;
}

void progress_hide(void)
{
    if (shown)
        fputs(ERASE_LINE, stderr);
    shown = false;
}
