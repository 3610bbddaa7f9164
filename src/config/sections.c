/*
 * The syntax of statspool.conf. No INI library fits it: upstream's inih cuts lines at 200 bytes and
 * a section's name at 49, and never reports a section that is empty.
 */
#include "config/sections.h"

#include <ctype.h>
#include <libgen.h>

#include "config/dropin.h"

#define NO_BREAK_SPACE "\xC2\xA0"

enum {
    LINE_LIMIT = 65536,
    SECTION_LIMIT = 1000,
    ENTRY_LIMIT = 1000
};

struct section_reader {
    struct sections *sections;
    struct origin origin;
    struct section *section; /* the current one */
    struct error *error;
};

static struct section *find(const struct sections *sections, struct span kind, struct span name)
{
    for (size_t i = 0; i < sections->count; i++)
        if (span_is_nocase(kind, sections->items[i].kind) &&
            span_is_nocase(name, sections->items[i].name))
            return &sections->items[i];
    return NULL;
}

const struct section *sections_find(const struct sections *sections, const char *kind,
                                    const char *name)
{
    return find(sections, span_of(kind), span_of(name));
}

static bool open_section(struct section_reader *reader, struct span header)
{
    struct sections *sections = reader->sections;
    struct span kind;

    reader->section = NULL;
    if (!span_strip_suffix(&header, "]") || !span_next_word(&header, &kind))
        return fail(reader->error, "a section starts with [KIND] or [KIND NAME] alone on a line");
    const struct span name = span_trim(header);
    reader->section = find(sections, kind, name);
    if (reader->section != NULL)
        return true;
    if (sections->count == SECTION_LIMIT)
        return fail(reader->error, "more than %d sections", SECTION_LIMIT);

    sections->items =
        xgrow(sections->items, sections->count, &sections->capacity, sizeof *sections->items);
    reader->section = &sections->items[sections->count++];
    *reader->section = (struct section){
        .kind = xstrndup(kind.data, kind.length),
        .name = xstrndup(name.data, name.length),
        .origin = reader->origin,
    };
    for (char *letter = reader->section->kind; *letter != '\0'; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    return true;
}

/* Text that is pasted from a web page has these, and they look like spaces. */
static bool has_no_break_edge(struct span text)
{
    return span_strip_prefix(&text, NO_BREAK_SPACE) || span_strip_suffix(&text, NO_BREAK_SPACE);
}

static bool add_entry(struct section_reader *reader, struct span key, struct span value)
{
    struct section *section = reader->section;

    if (section == NULL)
        return fail(reader->error, "a setting must follow a section's header, such as [agent]");
    if (has_no_break_edge(key) || has_no_break_edge(value))
        return fail(reader->error,
                    "there is a no-break space (U+00A0); replace it with a plain space");
    if (section->count == ENTRY_LIMIT)
        return fail(reader->error, "more than %d settings in one section", ENTRY_LIMIT);
    section->entries =
        xgrow(section->entries, section->count, &section->capacity, sizeof *section->entries);
    section->entries[section->count++] = (struct entry){
        xstrndup(key.data, key.length), xstrndup(value.data, value.length), reader->origin};
    return true;
}

/* "KEY: VALUE" is accepted too. But "a:b = c" could mean either, and is refused. */
static bool parse_entry(struct section_reader *reader, struct span line)
{
    struct span value = line;
    struct span key;

    span_next(&value, '=', &key);
    if (span_contains(key, ":")) {
        if (key.length < line.length && !span_contains(key, ": "))
            return fail(reader->error, "expected KEY = VALUE, with no colon in the key");
        value = line;
        span_next(&value, ':', &key);
    }
    if (key.length == line.length)
        return fail(reader->error, "expected KEY = VALUE, a [section], or a comment after # or ;");
    return add_entry(reader, span_trim(key), span_trim(value));
}

/* A comment is a whole line, so that a value may hold any character. */
static bool parse_line(struct section_reader *reader, struct span line)
{
    if (line.length > LINE_LIMIT)
        return fail(reader->error, "the line is longer than %d bytes", LINE_LIMIT);
    if (line.length == 0 || line.data[0] == '#' || line.data[0] == ';')
        return true;
    return span_strip_prefix(&line, "[") ? open_section(reader, line) : parse_entry(reader, line);
}

bool sections_parse(struct sections *sections, const char *path, struct span text,
                    struct error *error)
{
    strlist_add(&sections->files, path);
    struct section_reader reader = {
        .sections = sections,
        .origin = {sections->files.items[sections->files.count - 1], 0},
        .error = error,
    };

    for (struct span line; span_next(&text, '\n', &line);) {
        reader.origin.line++;
        if (parse_line(&reader, span_trim(line)))
            continue;
        fail_within(error, ORIGIN_FORMAT, ORIGIN_ARGS(reader.origin));
        if (!tolerate(sections->tolerance, error))
            return false;
    }
    return true;
}

static bool parse_file(const char *path, struct span text, void *sections, struct error *error)
{
    return sections_parse(sections, path, text, error);
}

bool sections_read(struct sections *sections, const char *path, bool required, struct error *error)
{
    char *copy = xstrdup(path);
    char *directory = xformat("%s/statspool.conf.d", dirname(copy));
    const bool ok = dropin_read_tolerantly(path, directory, required, parse_file, sections,
                                           sections->tolerance, error);

    free(directory);
    free(copy);
    return ok;
}

bool fail_in_section(const struct section *section, struct error *error)
{
    return fail_within(error, ORIGIN_FORMAT ": [%s%s%s]", ORIGIN_ARGS(section->origin),
                       section->kind, section->name[0] != '\0' ? " " : "", section->name);
}

void sections_free(struct sections *sections)
{
    for (size_t i = 0; i < sections->count; i++) {
        struct section *section = &sections->items[i];
        for (size_t j = 0; j < section->count; j++) {
            free(section->entries[j].key);
            free(section->entries[j].value);
        }
        free(section->entries);
        free(section->kind);
        free(section->name);
    }
    free(sections->items);
    strlist_free(&sections->files);
    *sections = (struct sections){0};
}
