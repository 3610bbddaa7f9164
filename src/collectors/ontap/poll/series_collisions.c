/*
 * A series is known by a 64-bit hash. Two series that only share their hash would get a tag that
 * they do not need, and lose nothing.
 */
#include "collectors/ontap/poll/series_collisions.h"

#include "base/text.h"

enum {
    HASH_SHIFT = 32 /* the upper half of a product is the better mixed */
};

/* Line protocol has no form for these characters, and writes "_" in their place. */
static void add_as_stored(struct buf *out, const char *text)
{
    const size_t start = out->length;

    label_set_add(out, span_of(text));
    for (char *at = out->data + start; *at != '\0'; at++)
        if ((unsigned char)*at < ' ' || *at == '\x7f' || *at == '\\')
            *at = '_';
}

/* A sum, so that the order of the tags does not matter. `tags` and `scratch` are work space. */
static uint64_t hash_series(const struct value_table *table, const struct table_row *row,
                            struct tag *tags, struct buf *scratch)
{
    const size_t count = table_tags(table, row, tags);
    uint64_t hash = span_hash(span_of(table->measurement));

    for (size_t i = 0; i < count; i++) {
        scratch->length = 0;
        add_as_stored(scratch, tags[i].value);
        buf_add_text(scratch, tags[i].key);
        const uint64_t part = span_hash(buf_span(scratch));
        hash += part * (part | 1);
    }
    return hash;
}

static struct span key_of(const uint64_t *hash)
{
    return (struct span){(const char *)hash, sizeof *hash};
}

/*
 * The slot for the row at `index` in an open-addressed set of rows, which holds each one's index
 * plus 1. It is empty unless an earlier row has the same hash. A struct map would allocate for each
 * row at each poll.
 */
static size_t *find_slot(size_t *slots, size_t slot_count, const uint64_t *hashes, size_t index)
{
    size_t at = (size_t)(hashes[index] >> HASH_SHIFT) % slot_count;

    while (slots[at] != 0 && hashes[slots[at] - 1] != hashes[index])
        at = (at + 1) % slot_count;
    return &slots[at];
}

/*
 * Fills `hashes`, and raises to `level` each row whose series is not its own alone. Returns how
 * many rows that were.
 */
static size_t raise_repeated(struct value_table *table, const struct map *taken, uint64_t *hashes,
                             enum tag_level level)
{
    struct tag *tags = xcalloc(table->labels->count + 1, sizeof *tags);
    struct buf scratch = {0};
    const size_t slot_count = 2 * table->count + 1;
    size_t *slots = xcalloc(slot_count, sizeof *slots);
    size_t raised = 0;

    for (size_t i = 0; i < table->count; i++) {
        struct table_row *row = &table->rows[i];
        if (row->is_joined)
            continue;
        hashes[i] = hash_series(table, row, tags, &scratch);
        size_t *slot = find_slot(slots, slot_count, hashes, i);
        struct table_row *first = *slot != 0 ? &table->rows[*slot - 1] : NULL;
        if (first == NULL)
            *slot = i + 1;
        if (first != NULL && first->tag_level != level) {
            first->tag_level = level;
            raised++;
        }
        if (first != NULL || (taken != NULL && map_get(taken, key_of(&hashes[i])) != NULL)) {
            row->tag_level = level;
            raised++;
        }
    }
    free(slots);
    buf_free(&scratch);
    free(tags);
    return raised;
}

static void describe_collisions(const struct value_table *table, size_t count, struct buf *note)
{
    struct tag *tags = xcalloc(table->labels->count + 1, sizeof *tags);
    const struct table_row *example = table->rows;
    struct buf series = {0};

    while (example->tag_level != TAGS_WITH_ID)
        example++;
    const size_t tag_count = table_tags(table, example, tags) - 1;
    buf_add_text(&series, table->measurement);
    for (size_t i = 0; i < tag_count; i++)
        buf_format(&series, ",%s=%s", tags[i].key, tags[i].value);
    char *printable = text_printable(buf_text(&series));
    buf_format(note,
               "%zu of its instances have the same tags as another, so the tag " INSTANCE_ID_TAG
               " is added to tell them apart; one is %s",
               count, printable);
    free(printable);
    buf_free(&series);
    free(tags);
}

void series_collisions_separate(struct value_table *table, struct map *taken, struct buf *note)
{
    uint64_t *hashes = xcalloc(table->count + 1, sizeof *hashes);
    size_t repeated = raise_repeated(table, taken, hashes, TAGS_WITH_TIEBREAKS);

    if (repeated > 0)
        repeated = raise_repeated(table, taken, hashes, TAGS_WITH_ID);
    if (repeated > 0)
        describe_collisions(table, repeated, note);
    for (size_t i = 0; taken != NULL && i < table->count; i++)
        if (!table->rows[i].is_joined && map_get(taken, key_of(&hashes[i])) == NULL)
            map_put(taken, key_of(&hashes[i]), taken);
    free(hashes);
}
