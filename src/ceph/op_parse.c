#include "ceph/op_parse.h"

#include <ctype.h>

#define INODE_MARK " #0x"

enum {
    HEX_DIGITS_LIMIT = 16,
    HEX_DIGIT_BITS = 4,
    OBJECT_FIELDS = 5, /* pool:hash:namespace:locator:name: */
};

/* How much an op says about a request. The first of those that say the most is its main op. */
enum child_spec {
    ROLE_NONE,
    ROLE_HINT,
    ROLE_GUARD,
    ROLE_OTHER,
    ROLE_READ,
    ROLE_WRITE,
};

static const struct {
    const char *type;
    enum child_spec role;
} ROLES[] = {
    {"read", ROLE_READ},           {"sparse-read", ROLE_READ},     {"sync_read", ROLE_READ},
    {"write", ROLE_WRITE},         {"writefull", ROLE_WRITE},      {"append", ROLE_WRITE},
    {"set-alloc-hint", ROLE_HINT}, {"stat", ROLE_GUARD},           {"create", ROLE_GUARD},
    {"cmpxattr", ROLE_GUARD},      {"assert-version", ROLE_GUARD},
};

bool op_parse_hex(struct span digits, uint64_t *number)
{
    *number = 0;
    for (size_t i = 0; i < digits.length; i++) {
        const int digit = tolower((unsigned char)digits.data[i]);
        if (!isxdigit(digit))
            return false;
        *number =
            *number << HEX_DIGIT_BITS | (uint64_t)(isdigit(digit) ? digit - '0' : digit - 'a' + 10);
    }
    return digits.length > 0 && digits.length <= HEX_DIGITS_LIMIT;
}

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
            op_parse_hex((struct span){escaped.data + i + 1, 2}, &byte) && byte != 0) {
            buf_add_char(out, (char)byte);
            i += 2;
        } else {
            buf_add_char(out, escaped.data[i]);
        }
    }
    return buf_span(out);
}

static enum child_spec role_of(struct span type)
{
    for (size_t i = 0; i < COUNT_OF(ROLES); i++)
        if (span_is(type, ROLES[i].type))
            return ROLES[i].role;
    return ROLE_OTHER;
}

/* "write 1187840~4096 [fadvise_random] in=4096b" */
static void add_step(struct span step, struct osd_op *op, enum child_spec *main_role)
{
    struct span type;
    struct span extent;
    struct span length;
    uint64_t bytes = 0;

    if (!span_next_word(&step, &type))
        return;
    const enum child_spec role = role_of(type);
    if (role > *main_role) {
        *main_role = role;
        op->type = type;
    }
    if (role >= ROLE_READ && span_next_word(&step, &extent) &&
        op_parse_cut(&extent, "~", &length) && span_to_u64(length, &bytes))
        *(role == ROLE_READ ? &op->read_bytes : &op->write_bytes) += bytes;
}

static void read_steps(struct span list, struct osd_op *op)
{
    enum child_spec main_role = ROLE_NONE;
    const char *start = list.data;
    size_t depth = 0;

    for (const char *at = start; at < span_end(list); at++) {
        if (*at == '[') {
            depth++;
        } else if (*at == ']' && depth > 0) {
            depth--;
        } else if (*at == ',' && depth == 0) {
            add_step(span_between(start, at), op, &main_role);
            start = at + 1;
        }
    }
    add_step(span_between(start, span_end(list)), op, &main_role);
}

/* "2:a8f257d3:ns::a b [x],y:head [read 0~3] snapc ...": of all these, a name escapes only ":". */
static void read_object(struct span rest, struct osd_op *op)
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
        read_steps(list, op);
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
        read_object(line, op);
    op_parse_cut_last(&op->client, ".", &unused);
    op_parse_cut(&op->pool, ".", &unused);
    return true;
}

/* Takes off " STAMP [RETRY=1] [ASYNC] caller_uid=0, caller_gid=0{})". Names are not escaped. */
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

/* Takes off a second argument. That of a symlink is any text, so there the first blank decides. */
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

/* "client_request(client.4168:2 mkdir #0x1/proj STAMP caller_uid=0, caller_gid=0{})" */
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
    if (!op_parse_hex(digits, &op->base))
        op->base = 0;
    while (span_strip_prefix(&target, "/"))
        op->path = target;
    strip_second_path(op->type, &op->path);
    return true;
}

/* "STAMP THREAD  1 -- OWN --> 127.0.0.1:0/3919226959 -- client_caps(grant ino 0x10000000003 ..." */
bool op_parse_grant(struct span log_line, struct mds_op *op)
{
    const struct span empty = span_of("");
    struct span rest;
    struct span digits;

    *op = (struct mds_op){empty, empty, empty, 0, empty};
    /* A line that comes in can quote anything, in a file's name. */
    if (!op_parse_cut(&log_line, " --> ", &rest) || span_contains(log_line, " <== ") ||
        !span_next(&rest, ' ', &op->address) ||
        !span_strip_prefix(&rest, "-- client_caps(grant ino 0x"))
        return false;
    if (!span_strip_prefix(&op->address, "v1:"))
        span_strip_prefix(&op->address, "v2:");
    return span_next_word(&rest, &digits) && op_parse_hex(digits, &op->base);
}
