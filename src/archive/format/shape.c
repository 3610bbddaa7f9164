#include "archive/format/shape.h"

static const char TYPE_LETTERS[] = {[FIELD_FLOAT] = 'f',
                                    [FIELD_INTEGER] = 'i',
                                    [FIELD_UNSIGNED] = 'u',
                                    [FIELD_BOOLEAN] = 'b',
                                    [FIELD_STRING] = 's'};

void shape_text_add(struct buf *text, const struct field *field)
{
    buf_add_char(text, TYPE_LETTERS[field->type]);
    buf_add_span(text, field->name);
    buf_add_char(text, '\n');
}

/* 0 if the text is not a shape. */
static size_t count_fields(struct span text)
{
    size_t count = 0;

    if (text.length > LINE_LENGTH_LIMIT)
        return 0;
    for (struct span line; span_next(&text, '\n', &line); count++)
        if (line.length < 2 || memchr(TYPE_LETTERS, line.data[0], sizeof TYPE_LETTERS) == NULL)
            return 0;
    return count;
}

static struct shape *new_shape(struct span text, size_t count)
{
    struct shape *shape = xcalloc(1, sizeof *shape + count * sizeof *shape->fields);

    shape->text = memcpy(xcalloc(text.length, 1), text.data, text.length);
    shape->length = text.length;
    for (struct span rest = {shape->text, text.length}, line; span_next(&rest, '\n', &line);) {
        struct shape_field *field = &shape->fields[shape->count++];
        const char *letter = memchr(TYPE_LETTERS, line.data[0], sizeof TYPE_LETTERS);
        field->name = span_after(line, 1);
        field->type = (enum field_type)(letter - TYPE_LETTERS);
        if (field->type == FIELD_INTEGER || field->type == FIELD_UNSIGNED)
            field->suffix = *letter;
    }
    return shape;
}

const struct shape *shape_table_get(struct shape_table *table, struct span text)
{
    struct shape *shape = map_get(&table->by_text, text);
    const size_t count = shape == NULL ? count_fields(text) : 0;

    if (count == 0)
        return shape;
    shape = new_shape(text, count);
    shape->index = table->count;
    table->items = xgrow(table->items, table->count, &table->capacity, sizeof(struct shape *));
    table->items[table->count++] = shape;
    table->size += text.length;
    map_put(&table->by_text, text, shape);
    return shape;
}

void shape_table_free(struct shape_table *table)
{
    for (size_t i = 0; i < table->count; i++) {
        free(table->items[i]->text);
        free(table->items[i]);
    }
    free(table->items);
    map_free(&table->by_text, NULL);
    *table = (struct shape_table){0};
}
