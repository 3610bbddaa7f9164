/* What the fuzz targets share. */
#pragma once

#include <stdint.h>
#include <stdlib.h>

#include "line/parse.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Like assert, but not removed by NDEBUG. */
static inline void require(bool condition)
{
    if (!condition)
        abort();
}

/* Requires that `text` is exactly `points` valid lines, each with a timestamp. */
static inline void require_points(struct span text, size_t points)
{
    for (struct span one; line_next(&text, &one); points--) {
        struct line line;
        const char *problem = NULL;
        require(line_parse(&one, &line, &problem) == LINE_POINT && line.has_timestamp &&
                one.length == 0);
    }
    require(points == 0);
}
