#include "ceph/ops/op_parse.h"

#include <ctype.h>
#include <limits.h>

#define INODE_MARK " #0x"

enum {
    OBJECT_FIELDS = 5, /* pool:hash:namespace:locator:name: */
};

/* A request is a list of operations. The first one of the highest class is its main op. */
enum op_class {
    CLASS_NONE,
    CLASS_HINT,
    CLASS_GUARD,
    CLASS_OTHER,
    CLASS_READ,
    CLASS_WRITE,
};

static const struct {
    const char *type;
    enum op_class op_class;
} OP_CLASSES[] = {
    {"read", CLASS_READ},           {"sparse-read", CLASS_READ},     {"sync_read", CLASS_READ},
    {"write", CLASS_WRITE},         {"writefull", CLASS_WRITE},      {"append", CLASS_WRITE},
    {"set-alloc-hint", CLASS_HINT}, {"stat", CLASS_GUARD},           {"create", CLASS_GUARD},
    {"cmpxattr", CLASS_GUARD},      {"assert-version", CLASS_GUARD},
};

static bool cut_at(struct span *text, const char *at, const char *mark, struct span *after)
{
    if (at == NULL)
        return false;
    *after = span_between(at + strlen(mark), span_end(*text));
    *text = span_between(text->data, at);
    return true;
}

bool op_parse_cut(struct span *text, const char *mark, struct span *after)
{
    return cut_at(text, memmem(text->data, text->length, mark, strlen(mark)), mark, after);
}

bool op_parse_cut_last(struct span *text, const char *mark, struct span *after)
{
    const size_t length = strlen(mark);

    for (size_t end = text->length; end >= length; end--)
        if (memcmp(text->data + end - length, mark, length) == 0)
            return cut_at(text, text->data + end - length, mark, after);
    return false;
}

struct span op_parse_unescape(struct span escaped, struct buf *out)
{
    out->length = 0;
    for (size_t i = 0; i < escaped.length; i++) {
        uint64_t byte = 0;
        if (escaped.data[i] == '%' && i + 2 < escaped.length &&
            span_to_hex((struct span){escaped.data + i + 1, 2}, &byte) && byte != 0) {
            buf_add_char(out, (char)byte);
            i += 2;
        } else {
            buf_add_char(out, escaped.data[i]);
        }
    }
    return buf_span(out);
}

static enum op_class classify(struct span type)
{
    for (size_t i = 0; i < COUNT_OF(OP_CLASSES); i++)
        if (span_is(type, OP_CLASSES[i].type))
            return OP_CLASSES[i].op_class;
    return CLASS_OTHER;
}

/* "write 1187840~4096 [fadvise_random] in=4096b" */
static void add_suboperation(struct span step, struct osd_op *op, enum op_class *main_class)
{
    struct span type;
    struct span extent;
    struct span length;
    uint64_t bytes = 0;

    if (!span_next_word(&step, &type))
        return;
    const enum op_class op_class = classify(type);
    if (op_class > *main_class) {
        *main_class = op_class;
        op->type = type;
    }
    if (op_class >= CLASS_READ && span_next_word(&step, &extent) &&
        op_parse_cut(&extent, "~", &length) && span_to_u64(length, &bytes))
        *(op_class == CLASS_READ ? &op->read_bytes : &op->write_bytes) += bytes;
}

static void parse_suboperations(struct span list, struct osd_op *op)
{
    enum op_class main_class = CLASS_NONE;
    const char *start = list.data;
    size_t depth = 0;

    for (const char *at = start; at < span_end(list); at++) {
        if (*at == '[') {
            depth++;
        } else if (*at == ']' && depth > 0) {
            depth--;
        } else if (*at == ',' && depth == 0) {
            add_suboperation(span_between(start, at), op, &main_class);
            start = at + 1;
        }
    }
    add_suboperation(span_between(start, span_end(list)), op, &main_class);
}

/* "2:a8f257d3:ns::a b [x],y:head [read 0~3] snapc ...": of all these, a name escapes only ":". */
static void parse_object(struct span rest, struct osd_op *op)
{
    struct span fields[OBJECT_FIELDS];
    struct span list;
    struct span tail;

    for (size_t i = 0; i < OBJECT_FIELDS; i++) {
        fields[i] = rest;
        if (!op_parse_cut(&fields[i], ":", &rest))
            return;
    }
    op->namespace = fields[2];
    op->object = fields[4];
    if (op_parse_cut(&rest, " [", &list) && op_parse_cut_last(&list, "] snapc ", &tail))
        parse_suboperations(list, op);
}

/* "osd_op(client.4300.0:18 1.7 OBJECT AND OPS snapc 0=[] ondisk+read e43)" */
bool op_parse_osd_op(struct span line, struct osd_op *op)
{
    const struct span empty = span_of("");
    struct span unused;

    *op = (struct osd_op){empty, empty, empty, empty, empty};
    if (!span_strip_prefix(&line, OSD_OP_PREFIX))
        return false;
    if (span_next_word(&line, &op->client) && span_next_word(&line, &op->pool))
        parse_object(line, op);
    op_parse_cut_last(&op->client, ".", &unused);
    op_parse_cut(&op->pool, ".", &unused);
    return true;
}

/* Removes " TIMESTAMP [RETRY=1] [ASYNC] caller_uid=0, caller_gid=0{})". Names are not escaped. */
static void strip_tail(struct span *line)
{
    struct span word;

    if (!op_parse_cut_last(line, " caller_uid=", &word))
        span_strip_suffix(line, ")");
    for (struct span before = *line; op_parse_cut_last(&before, " ", &word) && word.length > 0;) {
        if (isdigit((unsigned char)word.data[0]) && span_contains(word, ":"))
            *line = before;
        if (!isupper((unsigned char)word.data[0]))
            return;
    }
}

/* Removes a second argument. That of a symlink is any text, so there the first space decides. */
static void strip_second_path(struct span type, struct span *path)
{
    struct span unused;

    if (span_is(type, "symlink")) {
        op_parse_cut(path, " ", &unused);
    } else if (span_is(type, "link")) {
        op_parse_cut_last(path, INODE_MARK, &unused);
    } else if (span_is(type, "rename") || span_is(type, "renamesnap")) {
        op_parse_cut_last(path, "/", &unused);
        op_parse_cut_last(path, INODE_MARK, &unused);
    }
}

/* "client_request(client.4168:2 mkdir #0x1/proj TIMESTAMP caller_uid=0, caller_gid=0{})" */
bool op_parse_request(struct span line, struct mds_op *op)
{
    const struct span empty = span_of("");
    struct span target;
    struct span unused;

    *op = (struct mds_op){empty, empty, empty, 0, empty};
    if (!span_strip_prefix(&line, MDS_REQUEST_PREFIX))
        return false;
    strip_tail(&line);
    const bool has_target = op_parse_cut(&line, INODE_MARK, &target);
    if (span_next_word(&line, &op->client))
        span_next_word(&line, &op->type);
    op_parse_cut(&op->client, ":", &unused);
    if (!has_target)
        return true;

    struct span digits = {target.data, 0};
    while (digits.length < target.length && isxdigit((unsigned char)target.data[digits.length]))
        digits.length++;
    target = span_after(target, digits.length);
    if (!span_to_hex(digits, &op->base))
        op->base = 0;
    while (span_strip_prefix(&target, "/"))
        op->path = target;
    strip_second_path(op->type, &op->path);
    return true;
}

/* The log writes the protocol before some addresses: "v1:10.0.0.7:0/3919226959". */
static struct span without_protocol(struct span address)
{
    if (!span_strip_prefix(&address, "v1:"))
        span_strip_prefix(&address, "v2:");
    return address;
}

/* "TIMESTAMP THREAD  1 -- OWN_ADDRESS --> 127.0.0.1:0/3919226959 -- MESSAGE" */
static bool parse_outgoing(struct span log_line, struct span *address, struct span *message)
{
    /* An incoming message can contain anything, in a file's name. */
    if (!op_parse_cut(&log_line, " --> ", message) || span_contains(log_line, " <== ") ||
        !span_next(message, ' ', address))
        return false;
    *address = without_protocol(*address);
    return span_strip_prefix(message, "-- ");
}

/* The message is "client_caps(grant ino 0x10000000003 ...". */
bool op_parse_grant(struct span log_line, struct mds_op *op)
{
    const struct span empty = span_of("");
    struct span message;
    struct span digits;

    *op = (struct mds_op){empty, empty, empty, 0, empty};
    return parse_outgoing(log_line, &op->address, &message) &&
           span_strip_prefix(&message, "client_caps(grant ino 0x") &&
           span_next_word(&message, &digits) && span_to_hex(digits, &op->base);
}

/*
 * The message is one of these, and an object's name in it is not escaped:
 *     osd_op_reply(18 NAME [stat] v0'0 uv0 ondisk = -2 ((2) No such file or directory)) v8 -- ...
 *     client_reply(???:18 = -2 (2) No such file or directory) v1 -- ...
 */
bool op_parse_reply(struct span log_line, struct logged_reply *reply)
{
    struct span message;
    struct span result;
    struct span number;
    int64_t code = 0;

    if (!parse_outgoing(log_line, &reply->address, &message))
        return false;
    if (span_strip_prefix(&message, "client_reply("))
        span_next(&message, ':', &number);
    else if (!span_strip_prefix(&message, "osd_op_reply("))
        return false;
    if (!op_parse_cut_last(&message, " = ", &result) || !span_next_word(&message, &reply->tid) ||
        !span_next_word(&result, &number))
        return false;
    span_strip_suffix(&number, ")");
    if (!span_to_i64(number, &code) || code < -INT_MAX)
        return false;
    reply->error = code < 0 ? (int)-code : 0;
    return true;
}

/* "TIMESTAMP THREAD  1 -- OWN_ADDRESS <== client.4160 127.0.0.1:0/587750731 1 ==== MESSAGE" */
bool op_parse_sender(struct span log_line, struct span *name, struct span *address)
{
    struct span rest;

    if (!op_parse_cut(&log_line, " <== ", &rest) || span_contains(log_line, " --> ") ||
        !span_next_word(&rest, name) || !span_next_word(&rest, address))
        return false;
    *address = without_protocol(*address);
    return true;
}

/* An OSD writes "KIND(client.4300.0:18 ...", with an incarnation; an MDS "KIND(client.4300:18 ...".
 */
bool op_parse_request_id(struct span description, struct span *client, struct span *tid)
{
    struct span rest;
    struct span number;
    struct span incarnation;

    if (!op_parse_cut(&description, "(", &rest) || !span_next_word(&rest, client) ||
        !op_parse_cut(client, ":", tid))
        return false;
    struct span type = *client;
    if (op_parse_cut(&type, ".", &number) && op_parse_cut(&number, ".", &incarnation))
        *client = span_between(client->data, span_end(number));
    return true;
}

struct span op_parse_host(struct span address)
{
    struct span host = without_protocol(address);
    struct span port;

    op_parse_cut_last(&host, ":", &port);
    if (span_strip_prefix(&host, "["))
        span_strip_suffix(&host, "]");
    return host;
}
