/* A relay's other parsers: remote write stays within its limit, and a query's reply is JSON. */
#include <jansson.h>

#include "base/codec/snappy_block.h"
#include "collectors/relay/queries.h"
#include "collectors/relay/remote_write.h"
#include "fuzz.h"

#define LIMIT (64 * KIB)

static void try_as_remote_write(struct span body)
{
    struct buf lines = {0};
    struct label_encoder encoder = {0};
    struct bad_lines bad_lines = {0};

    if (remote_write_decode(&encoder, body, LIMIT, &lines, &bad_lines))
        require(lines.length <= LIMIT);
    bad_lines_free(&bad_lines);
    labels_free(&encoder);
    buf_free(&lines);
}

/* The fuzzer would rarely get past the decompression by itself. */
static void try_as_protobuf(struct span message)
{
    struct buf body = {0};

    snappy_block_compress(message, &body);
    try_as_remote_write(buf_span(&body));
    buf_free(&body);
}

static void try_as_query(struct span query)
{
    struct known_names names = {0};
    struct buf reply = {0};

    if (queries_answer(&names, query, &reply)) {
        json_t *document = json_loadb(reply.data, reply.length, 0, NULL);
        require(json_is_array(json_object_get(document, "results")));
        json_decref(document);
    }
    known_names_free(&names);
    buf_free(&reply);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct span input = {(const char *)data, size};
    struct error error;

    require(snappy_block_prepare(&error));
    try_as_remote_write(input);
    try_as_protobuf(input);
    try_as_query(input);
    return 0;
}
