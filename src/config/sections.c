/*
 * The syntax of statspool.conf. inih reads each line, and this file makes up for what its upstream
 * build cannot do. That has room for 200 bytes, ends a value at " ;", cuts a section's name at 49
 * bytes, never reports an empty section, and names only the first bad line.
 */
#include "config/sections.h"

#include <ctype.h>
#include <ini.h>
#include <libgen.h>

#include "config/dropin.h"

#define NO_BREAK_SPACE "\xC2\xA0"

enum {
    LINE_LIMIT = 65536,
    INIH_LINE_LIMIT = 197, /* its buffer also has to hold CR, LF and NUL */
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

/* inih calls this for a setting, and not for a comment or an empty line. */
static int on_key(void *key_length, const char *section, const char *key, const char *value)
{
    (void)section;
    (void)value;
    *(size_t *)key_length = strlen(key);
    return true;
}

/*
 * inih gets a copy that it cannot misread, and the key and value are taken from the original. The
 * copy stops where a value would begin, since that may be long or secret, and loses what follows
 * its first byte if it is still too long. "_" masks what inih would take for a comment or a BOM.
 */
static bool parse_entry(struct section_reader *reader, struct span line)
{
    char copy[INIH_LINE_LIMIT + 1] = "";
    size_t end = 0;
    size_t key_length = SIZE_MAX;

    while (end < line.length && strchr("=:", line.data[end++]) == NULL)
        ;
    const size_t left_out = end - MIN(end, INIH_LINE_LIMIT);
    for (size_t i = 0; i < end - left_out; i++) {
        const char byte = line.data[i > 0 ? left_out + i : 0];
        copy[i] = isascii(byte) && (byte != ';' || i == 0) ? byte : '_';
    }
    if (ini_parse_string(copy, on_key, &key_length) != 0)
        return fail(reader->error, "expected KEY = VALUE, a [section], or a comment after # or ;");
    if (key_length == SIZE_MAX)
        return true;

    /* "KEY: VALUE" is accepted too. But "a:b = c" could mean either, and is refused. */
    const char *sign = memchr(line.data, '=', line.length);
    const struct span before_sign = span_between(line.data, sign != NULL ? sign : line.data);
    if (span_contains(before_sign, ":") && !span_contains(before_sign, ": "))
        return fail(reader->error, "expected KEY = VALUE, with no colon in the key");
    return add_entry(reader, span_trim((struct span){line.data, left_out + key_length}),
                     span_trim(span_after(line, end)));
}

/* A comment is a whole line, so that a value may hold any character. */
static bool parse_line(struct section_reader *reader, struct span line)
{
    if (line.length > LINE_LIMIT)
        return fail(reader->error, "the line is longer than %d bytes", LINE_LIMIT);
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

bool section_has_key(const struct section *section, const char *key)
{
    for (size_t i = 0; i < section->count; i++)
        if (strcasecmp(section->entries[i].key, key) == 0)
            return true;
    return false;
}
