#include "line/labels.h"

#include <limits.h>

#include "base/text.h"
#include "line/encode.h"

/* `altered_keys` pairs a key with these marks, and with a hash of each series that was given it. */
enum {
    MARK_ALTERED,
    MARK_SHARED,
};

/* About 100,000 series, in 4 MiB. */
enum {
    ALTERED_KEYS_LIMIT = 200000
};

enum spelling {
    SPELLING_USUAL,
    SPELLING_EXPLICIT,
};

/* What a spelling made of a series or of a part of it, from best to worst. */
enum fidelity {
    FIDELITY_KEPT,
    FIDELITY_ALTERED,
    FIDELITY_UNUSABLE,
};

typedef void name_writer(struct buf *out, struct span name);

/* Order */

static int compare_names(struct span left, struct span right)
{
    const int order = memcmp(left.data, right.data, MIN(left.length, right.length));

    return order != 0 ? order : (left.length > right.length) - (left.length < right.length);
}

static int compare_labels(const void *left, const void *right)
{
    return compare_names(((const struct source_label *)left)->name,
                         ((const struct source_label *)right)->name);
}

static bool is_ascending(const struct labelled_series *series)
{
    for (size_t i = 1; i < series->count; i++)
        if (compare_labels(&series->labels[i - 1], &series->labels[i]) >= 0)
            return false;
    return true;
}

bool labels_sort(struct labelled_series *series)
{
    if (is_ascending(series))
        return true;
    qsort(series->labels, series->count, sizeof *series->labels, compare_labels);
    return is_ascending(series);
}

/* Names and values */

bool labels_is_reserved(struct span name)
{
    return span_is(name, LABELS_FIELD) || line_tag_key(name).length != name.length;
}

/* Whether it is ASCII that stands for itself anywhere in a key, as nearly all text is. */
static bool is_simple(struct span text)
{
    static const bool IS_SIMPLE[UCHAR_MAX + 1] = {
        ['!' ... '"'] = true, ['$' ... '+'] = true, ['-' ... '<'] = true,
        ['>' ... '['] = true, [']' ... '~'] = true,
    };
    size_t length = 0;

    while (length < text.length && IS_SIMPLE[(unsigned char)text.data[length]])
        length++;
    return length > 0 && length == text.length;
}

static bool is_simple_series(const struct labelled_series *series)
{
    for (size_t i = 0; i < series->count; i++) {
        const struct source_label *label = &series->labels[i];
        if (label->value.length > 0 &&
            (!is_simple(label->name) || labels_is_reserved(label->name) ||
             !is_simple(label->value)))
            return false;
    }
    return is_simple(series->name);
}

/* A "#" is spelled too, since it cannot start a measurement. */
static struct span spell_out(struct span text, struct buf *scratch)
{
    const char *start = text.data;

    scratch->length = 0;
    for (const char *at = start; at < span_end(text); at++) {
        if (*at != '\\' && (*at != '#' || at > text.data))
            continue;
        text_add_storable(scratch, span_between(start, at));
        buf_format(scratch, "\\x%02x", *at);
        start = at + 1;
    }
    text_add_storable(scratch, span_between(start, span_end(text)));
    return buf_span(scratch);
}

static enum fidelity add_text(struct label_encoder *encoder, struct span text,
                              enum spelling spelling, name_writer *write)
{
    write(&encoder->texts, spelling == SPELLING_USUAL ? text : spell_out(text, &encoder->scratch));
    if (spelling == SPELLING_USUAL && !text_is_utf8(text))
        return FIDELITY_UNUSABLE;
    return line_keeps_name(text) ? FIDELITY_KEPT : FIDELITY_ALTERED;
}

static enum fidelity add_label_name(struct label_encoder *encoder, struct span name,
                                    enum spelling spelling)
{
    if (!labels_is_reserved(name))
        return add_text(encoder, name, spelling, line_add_field_name);
    buf_add_span(&encoder->texts, name);
    buf_add_text(&encoder->texts, spelling == SPELLING_USUAL ? "_" : "__");
    return FIDELITY_ALTERED;
}

/* Keys */

static enum fidelity worse(enum fidelity one, enum fidelity other)
{
    return MAX(one, other);
}

/* Sets the key from a series whose texts are escaped. A label with no value does not exist. */
static void join_key(struct label_encoder *encoder, const struct labelled_series *series)
{
    const struct default_tag *defaults = encoder->defaults;
    struct buf *key = &encoder->key;
    size_t next = 0;

    key->length = 0;
    buf_add_span(key, encoder->prefix);
    buf_add_span(key, series->name);
    for (size_t i = 0; i < series->count; i++) {
        const struct source_label *label = &series->labels[i];
        if (label->value.length == 0)
            continue;
        for (; next < encoder->default_count; next++) {
            const int order = compare_names(defaults[next].name, label->name);
            if (order > 0)
                break;
            if (order < 0)
                buf_add_span(key, defaults[next].encoded);
        }
        buf_add_char(key, ',');
        buf_add_span(key, label->name);
        buf_add_char(key, '=');
        buf_add_span(key, label->value);
    }
    for (; next < encoder->default_count; next++)
        buf_add_span(key, defaults[next].encoded);
}

/* The texts are escaped into `texts`, each ended by a line end, which none of them can contain. */
static enum fidelity escape_key(struct label_encoder *encoder, const struct labelled_series *series,
                                enum spelling spelling)
{
    struct labelled_series escaped;

    encoder->texts.length = 0;
    enum fidelity fidelity = add_text(encoder, series->name, spelling, line_add_measurement);
    if (series->name.length > 0 && series->name.data[0] == '#')
        fidelity = worse(fidelity, FIDELITY_ALTERED);
    for (size_t i = 0; i < series->count; i++) {
        const struct source_label *label = &series->labels[i];
        if (label->value.length == 0)
            continue;
        buf_add_char(&encoder->texts, '\n');
        fidelity = worse(fidelity, add_label_name(encoder, label->name, spelling));
        buf_add_char(&encoder->texts, '\n');
        fidelity = worse(fidelity, add_text(encoder, label->value, spelling, line_add_tag_value));
    }

    struct span rest = buf_span(&encoder->texts);
    span_next(&rest, '\n', &escaped.name);
    for (escaped.count = 0; rest.length > 0; escaped.count++) {
        span_next(&rest, '\n', &escaped.labels[escaped.count].name);
        span_next(&rest, '\n', &escaped.labels[escaped.count].value);
    }
    if (!labels_sort(&escaped))
        return FIDELITY_UNUSABLE;
    join_key(encoder, &escaped);
    return fidelity;
}

/* Series with one key */

static uint64_t hash_series(const struct labelled_series *series)
{
    uint64_t hash = span_hash_quickly(series->name, 0);

    for (size_t i = 0; i < series->count; i++)
        if (series->labels[i].value.length > 0)
            hash = span_hash_quickly(series->labels[i].value,
                                     span_hash_quickly(series->labels[i].name, hash));
    return hash;
}

/* Pairs the current key with `number`. Returns whether that is new. */
static bool learn(struct label_encoder *encoder, uint64_t number)
{
    const bool is_new = hash_set_add(&encoder->altered_keys, buf_span(&encoder->key), number);

    encoder->has_learned = encoder->has_learned || is_new;
    return is_new;
}

/* Claims the current key for an altered series. False if another series has it too. */
static bool claim_key(struct label_encoder *encoder, const struct labelled_series *series)
{
    if (learn(encoder, hash_series(series)) && !learn(encoder, MARK_ALTERED))
        learn(encoder, MARK_SHARED);
    return !hash_set_has(&encoder->altered_keys, buf_span(&encoder->key), MARK_SHARED);
}

const char *labels_encode(struct label_encoder *encoder, const struct labelled_series *series)
{
    enum fidelity fidelity = FIDELITY_KEPT;

    if (is_simple_series(series))
        join_key(encoder, series);
    else
        fidelity = escape_key(encoder, series, SPELLING_USUAL);
    encoder->is_altered = fidelity != FIDELITY_KEPT;
    if (!encoder->is_altered) {
        if (hash_set_has(&encoder->altered_keys, buf_span(&encoder->key), MARK_ALTERED))
            learn(encoder, MARK_SHARED);
        return NULL;
    }
    if (fidelity == FIDELITY_ALTERED && claim_key(encoder, series))
        return NULL;
    if (escape_key(encoder, series, SPELLING_EXPLICIT) == FIDELITY_UNUSABLE)
        return "line protocol cannot tell two of its labels' names apart";
    return claim_key(encoder, series) ? NULL : "line protocol cannot tell it from another series";
}

void labels_trim(struct label_encoder *encoder)
{
    if (encoder->altered_keys.count > ALTERED_KEYS_LIMIT)
        hash_set_free(&encoder->altered_keys);
}

void labels_free(struct label_encoder *encoder)
{
    hash_set_free(&encoder->altered_keys);
    buf_free(&encoder->key);
    buf_free(&encoder->texts);
    buf_free(&encoder->scratch);
}
