#include "config/sections.h"

#include <ctype.h>
#include <ini.h>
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
    struct span rest;
    struct origin origin;
    struct section *section; /* the current one */
    struct error *error;
    bool failed;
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

/* inih also splits at a colon, and would read "a:b = c" as the key "a". */
static bool has_colon_in_key(struct span line)
{
    struct span before;

    return span_contains(line, "=") && span_next(&line, '=', &before) &&
           !span_strip_prefix(&before, "#") && !span_strip_prefix(&before, ";") &&
           span_contains(before, ":") && !span_contains(before, ": ");
}

/*
 * Hands inih one line. Headers are parsed here, because inih cuts a section's name at 49 bytes and
 * never mentions a section that is empty, and no setting of its changes either.
 */
static char *next_line(char *out, int size, void *context)
{
    struct section_reader *reader = context;
    struct span line;

    if (reader->failed || !span_next(&reader->rest, '\n', &line))
        return NULL;
    reader->origin.line++;
    line = span_trim(line);
    if (line.length >= (size_t)size) {
        reader->failed = !fail(reader->error, "the line is longer than %d bytes", LINE_LIMIT);
    } else if (span_strip_prefix(&line, "[")) {
        reader->failed = !open_section(reader, line);
        line.length = 0;
    } else if (has_colon_in_key(line)) {
        reader->failed = !fail(reader->error, "expected KEY = VALUE, with no colon in the key");
    }
    if (reader->failed)
        return NULL;
    memcpy(out, line.data, line.length);
    out[line.length] = '\0';
    return out;
}

/* Text that is pasted from a web page has these, and they look like spaces. */
static bool has_no_break_edge(const char *text)
{
    struct span span = span_of(text);

    return span_strip_prefix(&span, NO_BREAK_SPACE) || span_strip_suffix(&span, NO_BREAK_SPACE);
}

static bool add_entry(struct section_reader *reader, const char *key, const char *value)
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
    section->entries[section->count++] =
        (struct entry){xstrdup(key), xstrdup(value), reader->origin};
    return true;
}

static int on_entry(void *context, const char *section, const char *key, const char *value)
{
    struct section_reader *reader = context;

    (void)section;
    reader->failed = !add_entry(reader, key, value);
    return !reader->failed;
}

/* inih's defaults would cut long lines, cut values at " ;", and join indented lines. */
static void configure_inih(void)
{
    ini_use_stack = false;
    ini_allow_realloc = false;
    ini_initial_alloc = LINE_LIMIT + 1;
    ini_max_line = LINE_LIMIT + 1;
    ini_allow_inline_comments = false;
    ini_allow_multiline = false;
    ini_allow_no_value = false;
    ini_stop_on_first_error = true;
}

/* Reads to the end of the text, or up to and including a bad line. */
static bool parse_lines(struct section_reader *reader)
{
    reader->failed = false;
    if (ini_parse_stream(next_line, reader, on_entry, reader) != 0 && !reader->failed)
        reader->failed =
            !fail(reader->error, "expected KEY = VALUE, a [section], or a comment after # or ;");
    return !reader->failed ||
           fail_within(reader->error, ORIGIN_FORMAT, ORIGIN_ARGS(reader->origin));
}

bool sections_parse(struct sections *sections, const char *path, struct span text,
                    struct error *error)
{
    strlist_add(&sections->files, path);
    struct section_reader reader = {
        .sections = sections,
        .rest = text,
        .origin = {sections->files.items[sections->files.count - 1], 0},
        .error = error,
    };

    configure_inih();
    while (!parse_lines(&reader))
        if (!tolerate(sections->tolerance, error))
            return false;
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
