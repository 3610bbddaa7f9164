#include "base/io/statefile.h"

#include <inttypes.h>

#include "base/codec/gzip.h"

static char *format_header(const char *kind, unsigned version, struct span body)
{
    return xformat("# statspool %s %u %08" PRIx32, kind, version, gzip_crc(body));
}

void statefile_encode(struct buf *out, const char *kind, unsigned version, struct span body)
{
    char *header = format_header(kind, version, body);

    buf_format(out, "%s\n", header);
    buf_add_span(out, body);
    free(header);
}

bool statefile_decode(struct span *text, const char *kind, unsigned version, struct error *error)
{
    struct span found;

    if (!span_next(text, '\n', &found))
        return fail(error, "the file is empty");
    char *header = format_header(kind, version, *text);
    const bool intact = span_is(found, header);
    free(header);
    return intact || fail(error, "the file is damaged, or not in format version %u", version);
}
