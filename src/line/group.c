#include "line/group.h"

#include "base/containers/map.h"
#include "line/parse.h"

/* Lines are linked by their indexes. The first line follows no other, so 0 ends a list. */
struct linked_line {
    struct span text;
    size_t next; /* of the same series */
    bool starts_series;
};

uint64_t line_series_hash(struct span line)
{
    struct span key = line_series_key(line);
    uint64_t sum = 0;

    for (struct span part; span_next(&key, ',', &part);)
        sum += span_hash_quickly(part, 0);
    return sum;
}

uint64_t line_point_hash(struct span line)
{
    const char *space = memrchr(line.data, ' ', line.length);

    return span_hash_quickly(span_between(space != NULL ? space : line.data, span_end(line)),
                             line_series_hash(line));
}

/* `last_lines` has the index of each series' latest line. */
static void link_line(struct linked_line *lines, size_t index, struct map *last_lines)
{
    const uint64_t hash = line_series_hash(lines[index].text);
    const struct span key = {(const char *)&hash, sizeof hash};
    size_t *last = map_get(last_lines, key);

    if (last == NULL) {
        last = xcalloc(1, sizeof *last);
        map_put(last_lines, key, last);
        lines[index].starts_series = true;
    } else {
        lines[*last].next = index;
    }
    *last = index;
}

static void add_series(struct buf *out, const struct linked_line *lines, size_t index)
{
    do {
        buf_add_span(out, lines[index].text);
        index = lines[index].next;
    } while (index != 0);
}

void line_group_by_series(struct span text, struct buf *out)
{
    struct linked_line *lines = NULL;
    struct map last_lines = {0};
    size_t count = 0;
    size_t capacity = 0;

    buf_room(out, text.length);
    for (struct span line; line_next(&text, &line); count++) {
        lines = xgrow(lines, count, &capacity, sizeof *lines);
        /* A last line with no line end has to stay last. */
        lines[count] = (struct linked_line){line, .starts_series = span_end(line)[-1] != '\n'};
        if (!lines[count].starts_series)
            link_line(lines, count, &last_lines);
    }
    for (size_t i = 0; i < count; i++)
        if (lines[i].starts_series)
            add_series(out, lines, i);
    map_free(&last_lines, free);
    free(lines);
}
