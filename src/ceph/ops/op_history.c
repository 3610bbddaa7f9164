#include "ceph/ops/op_history.h"

#include <math.h>

#include "base/clock.h"
#include "base/codec/json_read.h"
#include "base/text.h"
#include "base/timeparse.h"
#include "ceph/admin_socket.h"

/* A longer op is skipped, which the coverage shows. */
#define OP_LIMIT MIB
#define FRAME_LIMIT (4 * KIB)
#define KNOWN_LIMIT ((size_t)1000000)
#define MAX_OP_SECONDS 1e6

enum {
    OP_DEPTH = 3, /* {"ops": [{ */
    QUOTED_REPLY_SIZE = 200,
};

/* Finds a member's string value in JSON text, without parsing it. */
static struct span raw_string(struct span object, const char *quoted_key)
{
    const char *key = memmem(object.data, object.length, quoted_key, strlen(quoted_key));
    const char *end = span_end(object);

    if (key == NULL)
        return span_of("");
    key += strlen(quoted_key);
    const char *start = memchr(key, '"', (size_t)(end - key));
    if (start == NULL)
        return span_of("");
    const char *at = start + 1;
    while (at < end - 1 && *at != '"')
        at += *at == '\\' ? 2 : 1;
    return span_between(start, at);
}

static void rotate_known(struct op_history *history)
{
    map_free(&history->known[1], NULL);
    history->known[1] = history->known[0];
    history->known[0] = (struct map){0};
}

/* The description holds the request's id; a request that is sent again has another start. */
static bool is_new(struct op_history *history, struct span text)
{
    const uint64_t identity[] = {span_hash(raw_string(text, "\"description\"")),
                                 span_hash(raw_string(text, "\"initiated_at\""))};
    const struct span key = {(const char *)identity, sizeof identity};

    if (map_get(&history->known[0], key) != NULL)
        return false;
    if (history->known[0].count == KNOWN_LIMIT)
        rotate_known(history);
    map_put(&history->known[0], key, history);
    return map_get(&history->known[1], key) == NULL;
}

static bool read_time(const json_t *object, const char *key, int64_t *wall)
{
    const char *text = json_get_string(object, key);

    return text != NULL && timeparse_time(text, 0, wall);
}

/*
 * An MDS answers an update early, and the op then lasts until its journal commits. An OSD names the
 * replicas that it waits for in an event, which says more than the op's "flag_point".
 */
static void read_events(const json_t *events, struct dumped_op *op)
{
    const bool waits_for_replicas = strcmp(op->state, "waiting for sub ops") == 0;
    int64_t replied = 0;

    for (size_t i = 0; i < json_array_size(events); i++) {
        const json_t *event = json_array_get(events, i);
        struct span name = span_of(json_get_text(event, "event"));
        if (span_is(name, "early_replied") && read_time(event, "time", &replied)) {
            op->latency = MAX(MIN(replied, op->ended), op->started) - op->started;
            op->replied_early = true;
        } else if (waits_for_replicas && span_strip_prefix(&name, "waiting for subops")) {
            op->state = json_get_text(event, "event");
        }
    }
}

static void parse_op(struct op_history *history)
{
    history->count++;
    if (history->op.length > OP_LIMIT || !is_new(history, buf_span(&history->op)))
        return;
    json_t *json = asok_parse(buf_span(&history->op));
    const json_t *details = json_object_get(json, "type_data");
    const double seconds = json_number_value(json_object_get(json, "duration"));
    struct dumped_op op = {
        .description = json_get_string(json, "description"),
        .address = json_get_text(json_object_get(details, "client_info"), "client_addr"),
        .state = json_get_text(details, "flag_point"),
        .latency = llround(fmin(fmax(seconds, 0), MAX_OP_SECONDS) * SECOND),
    };

    if (op.description != NULL && read_time(json, "initiated_at", &op.started) &&
        !__builtin_add_overflow(op.started, op.latency, &op.ended)) {
        read_events(json_object_get(details, "events"), &op);
        history->on_op(&op, history->owner);
    }
    json_decref(json);
}

static void scan_byte(struct op_history *history, char byte)
{
    if (history->escaped)
        history->escaped = false;
    else if (byte == '"')
        history->in_string = !history->in_string;
    else if (history->in_string)
        history->escaped = byte == '\\';
    else if (byte == '{' || byte == '[')
        history->depth++;
    else if ((byte == '}' || byte == ']') && history->depth > 0)
        history->depth--;
}

/* Consumes bytes until the op ends or the piece does. */
static void feed_op(struct op_history *history, struct span *piece)
{
    size_t length = 0;

    while (length < piece->length && history->depth >= OP_DEPTH)
        scan_byte(history, piece->data[length++]);
    if (history->op.length <= OP_LIMIT)
        buf_add(&history->op, piece->data, length);
    *piece = span_after(*piece, length);
    if (history->depth < OP_DEPTH)
        parse_op(history);
}

/* The frame gets everything but the elements of the list of ops, so that it stays valid JSON. */
static void feed_frame(struct op_history *history, struct span *piece)
{
    const char byte = piece->data[0];
    const size_t before = history->depth;

    *piece = span_after(*piece, 1);
    scan_byte(history, byte);
    if (history->depth == OP_DEPTH) {
        history->op.length = 0;
        buf_add_char(&history->op, byte);
    } else if (MIN(before, history->depth) < OP_DEPTH - 1 && history->frame.length < FRAME_LIMIT) {
        buf_add_char(&history->frame, byte);
    }
}

void op_history_begin(struct op_history *history)
{
    history->frame.length = 0;
    history->depth = 0;
    history->count = 0;
    history->in_string = false;
    history->escaped = false;
}

void op_history_feed(struct op_history *history, struct span piece)
{
    while (piece.length > 0) {
        if (history->depth >= OP_DEPTH)
            feed_op(history, &piece);
        else
            feed_frame(history, &piece);
    }
}

bool op_history_end(struct op_history *history, struct error *error)
{
    json_t *frame = asok_parse(buf_span(&history->frame));
    const bool ok = json_is_array(json_object_get(frame, "ops"));
    char quoted[QUOTED_REPLY_SIZE];

    history->size = (uint64_t)json_integer_value(json_object_get(frame, "size"));
    history->full = history->count >= history->size;
    json_decref(frame);
    if (ok) {
        rotate_known(history);
        return true;
    }
    text_copy_truncated(quoted, sizeof quoted, span_trim(buf_span(&history->frame)));
    return fail(error, "it answered with no list of ops: %s", quoted);
}

void op_history_free(struct op_history *history)
{
    map_free(&history->known[0], NULL);
    map_free(&history->known[1], NULL);
    buf_free(&history->op);
    buf_free(&history->frame);
}
