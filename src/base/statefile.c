#include "base/statefile.h"

#include <inttypes.h>

#include "base/gzip.h"

static char *heading_of(const char *kind, unsigned version, struct span body)
{
    return xformat("# statspool %s %u %08" PRIx32, kind, version, gzip_crc(body));
}

void statefile_encode(struct buf *out, const char *kind, unsigned version, struct span body)
{
    char *heading = heading_of(kind, version, body);

    buf_format(out, "%s\n", heading);
    buf_add_span(out, body);
    free(heading);
}

bool statefile_decode(struct span *text, const char *kind, unsigned version, struct error *error)
{
    struct span found;

    if (!span_next(text, '\n', &found))
        return fail(error, "the file is empty");
    char *heading = heading_of(kind, version, *text);
    const bool whole = span_is(found, heading);
    free(heading);
    return whole || fail(error, "the file is damaged, or not in format version %u", version);
}
