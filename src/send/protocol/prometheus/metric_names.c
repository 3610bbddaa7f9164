#include "send/protocol/prometheus/metric_names.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/text.h"
#include "line/labels.h"
#include "send/protocol/prometheus/write_request.h"

/* Prometheus keeps label names that start with "__" for itself, so such a tag gets this in front.
 */
#define RESERVED_PREFIX "tag"

/* By these, Cortex and Mimir keep one of the replicas that send the same series. */
#define REPLICA_LABEL "__replica__"
#define CLUSTER_LABEL "cluster"

struct label {
    struct span tag; /* as in the line */
    struct span value;
    char *name;
};

/*
 * Appends a name without its escapes, and with "_" for each byte that Prometheus does not allow.
 * Nothing would be left of a name in another script, so that gets a hash of its spelling too.
 */
static void add_legal_name(struct buf *out, struct span escaped, bool allows_colon)
{
    const size_t start = out->length;
    bool has_ascii_word = false;
    bool has_other_script = false;

    if (start == 0 && escaped.length > 0 && isdigit((unsigned char)escaped.data[0]))
        buf_add_char(out, '_');
    line_add_unescaped(out, escaped);
    for (size_t i = start; i < out->length; i++) {
        const unsigned char byte = (unsigned char)out->data[i];
        has_other_script = has_other_script || !isascii(byte);
        if (isascii(byte) && isalnum(byte))
            has_ascii_word = has_ascii_word || isalpha(byte);
        else if (!allows_colon || byte != ':')
            out->data[i] = '_';
    }
    if (has_other_script && !has_ascii_word)
        buf_format(out, "%08" PRIx32, (uint32_t)span_hash(escaped));
}

/* Metrics */

static bool is_legal(struct span field)
{
    for (size_t i = 0; i < field.length; i++) {
        const unsigned char byte = (unsigned char)field.data[i];
        if (!(isascii(byte) && isalnum(byte)) && byte != '_' && byte != ':')
            return false;
    }
    return true;
}

/* "a b_c" and "a_b c" are one metric, as they are for VictoriaMetrics, so they are one owner. */
static uint64_t hash_spelling(struct span measurement, struct span field)
{
    struct buf spelling = {0};

    buf_add_span(&spelling, measurement);
    if (!span_is(field, LABELS_FIELD)) {
        buf_add_char(&spelling, '_');
        buf_add_span(&spelling, field);
    }
    const uint64_t hash = span_hash(buf_span(&spelling));
    buf_free(&spelling);
    return hash;
}

static struct metric_name *make_name(struct metric_names *names, struct span measurement,
                                     struct span field)
{
    const uint64_t owner = hash_spelling(measurement, field);
    struct buf text = {0};
    struct buf label = {0};

    add_legal_name(&text, measurement, true);
    if (!span_is(field, LABELS_FIELD)) {
        buf_add_char(&text, '_');
        add_legal_name(&text, field, true);
    }
    if (!metric_log_claim(names->log, span_hash(buf_span(&text)), owner, names->now)) {
        buf_add_char(&text, '_');
        if (!metric_log_claim(names->log, span_hash(buf_span(&text)), owner, names->now))
            buf_format(&text, "%016" PRIx64, owner);
    }
    write_request_add_label(&label, span_of(NAME_LABEL), buf_span(&text));

    struct metric_name *name = xcalloc(1, sizeof *name + label.length);
    name->hash = span_hash(buf_span(&text));
    name->length = label.length;
    memcpy(name->label, label.data, label.length);
    buf_free(&label);
    buf_free(&text);
    return name;
}

static const struct metric_name *find_name(struct metric_names *names, struct span measurement,
                                           struct span field)
{
    names->key.length = 0;
    buf_add_span(&names->key, measurement);
    buf_add_char(&names->key, ' ');
    buf_add_span(&names->key, field);

    struct metric_name *name = map_get(&names->known, buf_span(&names->key));
    if (name == NULL) {
        name = make_name(names, measurement, field);
        map_put(&names->known, buf_span(&names->key), name);
    }
    return name;
}

const struct metric_name *metric_names_get(struct metric_names *names, const struct line *line,
                                           struct span field)
{
    /* Of two new fields in one line, the name goes to the one that is spelled so. */
    if (names->claimed_line != line->text.data && !is_legal(field)) {
        struct span rest = line->fields;
        for (struct field other; line_next_field(&rest, &other);)
            if (other.type != FIELD_STRING && is_legal(other.name))
                find_name(names, line->measurement, other.name);
        names->claimed_line = line->text.data;
    }
    return find_name(names, line->measurement, field);
}

void metric_names_free(struct metric_names *names)
{
    map_free(&names->known, free);
    buf_free(&names->key);
}

/* Labels */

/*
 * A scraped label whose name InfluxDB 2 or 3 reserves has got a "_" after it, which is not needed
 * here. "time_" stays, since released versions have stored series under that name.
 */
static char *make_label_name(struct span tag)
{
    struct span scraped = tag;
    struct buf name = {0};

    if (span_is(tag, REPLICA_LABEL))
        return xstrdup(REPLICA_LABEL);
    if (span_strip_suffix(&scraped, "_") && scraped.length > 0 && labels_is_reserved(scraped) &&
        !span_is(scraped, "time"))
        tag = scraped;
    add_legal_name(&name, tag, false);
    if (strncmp(buf_text(&name), "__", 2) != 0)
        return buf_release(&name);

    char *prefixed = xformat(RESERVED_PREFIX "%s", buf_text(&name));
    buf_free(&name);
    return prefixed;
}

static int compare_labels(const void *left, const void *right)
{
    const struct label *one = left;
    const struct label *other = right;
    const int by_name = strcmp(one->name, other->name);
    const int by_tag =
        memcmp(one->tag.data, other->tag.data, MIN(one->tag.length, other->tag.length));

    if (by_name != 0 || by_tag != 0)
        return by_name != 0 ? by_name : by_tag;
    return (one->tag.length > other->tag.length) - (one->tag.length < other->tag.length);
}

static bool has_repeated_name(const struct label *labels, size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (strcmp(labels[i - 1].name, labels[i].name) == 0)
            return true;
    return false;
}

/* Tags such as "a-b" and "a_b" have the same legal name. The one that sorts later gets a "_" more.
 */
static void tell_apart(struct label *labels, size_t count)
{
    struct map taken = {0};
    struct buf name = {0};

    for (struct label *label = labels; label < labels + count; label++) {
        buf_add_text(&name, label->name);
        if (map_get(&taken, buf_span(&name)) != NULL)
            buf_add_char(&name, '_');
        while (map_get(&taken, buf_span(&name)) != NULL)
            buf_format(&name, "%08" PRIx32, (uint32_t)span_hash(label->tag));
        map_put(&taken, buf_span(&name), label);
        free(label->name);
        label->name = buf_release(&name);
    }
    map_free(&taken, NULL);
}

/* Returns how many there are. The caller frees them and their names. */
static size_t make_sorted_labels(const struct line *line, struct label **labels)
{
    struct span tags = span_after(line->key, line->measurement.length);
    size_t count = 0;
    size_t capacity = 0;

    for (struct span tag, value; line_next_tag(&tags, &tag, &value); count++) {
        *labels = xgrow(*labels, count, &capacity, sizeof **labels);
        (*labels)[count] = (struct label){tag, value, make_label_name(tag)};
    }
    if (count > 1)
        qsort(*labels, count, sizeof **labels, compare_labels);
    if (has_repeated_name(*labels, count)) {
        tell_apart(*labels, count);
        qsort(*labels, count, sizeof **labels, compare_labels);
    }
    return count;
}

struct encoded_labels metric_labels_encode(const struct line *line, struct buf *out)
{
    struct encoded_labels encoded = {out->length, out->length};
    struct label *labels = NULL;
    const size_t count = make_sorted_labels(line, &labels);
    struct buf plain = {0};
    struct buf value = {0};

    for (size_t i = 0; i < count; i++) {
        const char *name = labels[i].name;
        plain.length = 0;
        value.length = 0;
        line_add_unescaped(&plain, labels[i].value);
        text_add_storable(&value, buf_span(&plain)); /* a label's value must be UTF-8 */
        write_request_add_label(out, span_of(name), buf_span(&value));
        if (strcmp(name, NAME_LABEL) < 0)
            encoded.name_at = out->length;
        if (strcmp(name, REPLICA_LABEL) == 0 ||
            (encoded.replica != 0 && strcmp(name, CLUSTER_LABEL) == 0))
            encoded.replica = span_hash_quickly(buf_span(&value), encoded.replica) | 1;
        free(labels[i].name);
    }
    encoded.end = out->length;
    encoded.hash = span_hash(span_after(buf_span(out), encoded.start));
    buf_free(&value);
    buf_free(&plain);
    free(labels);
    return encoded;
}
