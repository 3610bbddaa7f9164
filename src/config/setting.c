#include "config/setting.h"

#include <ctype.h>
#include <strings.h>

#include "base/io/file.h"
#include "base/log.h"
#include "base/suggest.h"

#define SECRET_FILE_LIMIT (64 * KIB)
#define VARIABLE_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

/* An unknown key longer than this may be a secret that slipped onto a line of its own. */
enum {
    MAX_QUOTED_KEY = 32
};

/* Where the text of a value comes from. Only a secret has the last two. */
enum value_source {
    SOURCE_INLINE,
    SOURCE_FILE,
    SOURCE_VARIABLE,
    SOURCE_COUNT,
};

static const char *const SUFFIXES[SOURCE_COUNT] = {"", "_file", SETTING_VARIABLE_SUFFIX};

bool settings_next(const struct settings *settings, struct bound_setting *bound)
{
    bound->row = bound->row != NULL ? bound->row + 1 : settings->parts[0].rows;
    while (bound->row == NULL || bound->row->key == NULL) {
        if (++bound->part == SETTINGS_PARTS)
            return false;
        bound->row = settings->parts[bound->part].rows;
    }
    bound->value = (char *)settings->parts[bound->part].values + bound->row->offset;
    return true;
}

static enum value_source count_sources(const struct setting *row)
{
    return row->type->is_secret ? SOURCE_COUNT : SOURCE_FILE;
}

static bool is_key_for(const struct setting *row, const char *key, enum value_source source)
{
    const size_t length = strlen(row->key);

    return source < count_sources(row) && strncasecmp(key, row->key, length) == 0 &&
           strcasecmp(key + length, SUFFIXES[source]) == 0;
}

/* What the suffix of `key` says. Any other key counts as inline. */
static enum value_source source_of(const struct setting *row, const char *key)
{
    if (is_key_for(row, key, SOURCE_FILE))
        return SOURCE_FILE;
    return is_key_for(row, key, SOURCE_VARIABLE) ? SOURCE_VARIABLE : SOURCE_INLINE;
}

static bool is_key_of(const struct setting *row, const char *key)
{
    return is_key_for(row, key, source_of(row, key));
}

bool settings_find(const struct settings *settings, const char *key, struct bound_setting *bound)
{
    for (*bound = (struct bound_setting){0}; settings_next(settings, bound);)
        if (is_key_of(bound->row, key))
            return true;
    return false;
}

static bool fail_unknown_key(const struct settings *settings, const char *key, struct error *error)
{
    struct strlist keys = {0};
    struct buf text = {0};

    for (struct bound_setting bound = {0}; settings_next(settings, &bound);) {
        for (enum value_source source = 0; source < count_sources(bound.row); source++) {
            char *name = xformat("%s%s", bound.row->key, SUFFIXES[source]);
            strlist_add(&keys, name);
            free(name);
        }
    }
    buf_format(&text, "unknown key \"%s\"", strlen(key) <= MAX_QUOTED_KEY ? key : "...");
    suggest_add_hint(&text, key, &keys);
    buf_add_text(&text, "; accepted here: ");
    strlist_join(&keys, ", ", &text);
    error_set(error, 0, "%s", buf_text(&text));
    buf_free(&text);
    strlist_free(&keys);
    return false;
}

void settings_init(const struct settings *settings)
{
    struct error error;

    for (struct bound_setting bound = {0}; settings_next(settings, &bound);)
        if (bound.row->default_text != NULL &&
            !bound.row->type->parse(bound.row, bound.row->default_text, bound.value, &error))
            log_fatal("the default of %s: %s", bound.row->key, error.text);
}

bool setting_is_variable_name(const char *text)
{
    return text[0] != '\0' && !isdigit((unsigned char)text[0]) &&
           text[strspn(text, VARIABLE_CHARACTERS)] == '\0';
}

/* Reads a file's or a variable's text. The error has a code if it cannot be had by this process. */
static bool read_secret(enum value_source source, const char *name, struct buf *contents,
                        struct error *error)
{
    if (source == SOURCE_FILE)
        return file_read(AT_FDCWD, name, SECRET_FILE_LIMIT, contents, error);
    /* The text is not quoted, since it may be the secret itself. */
    if (!setting_is_variable_name(name))
        return fail(error, "give the name of an environment variable, with no \"$\"");
    const char *value = getenv(name);
    if (value == NULL) {
        error_set(error, 0, "the variable %s is not set", name);
        error->code = ENOENT;
        return false;
    }
    buf_add_text(contents, value);
    return true;
}

static bool parse_secret(const struct bound_setting *bound, enum value_source source,
                         const char *name, struct error *error)
{
    struct buf contents = {0};
    bool ok = read_secret(source, name, &contents, error);
    struct span text = buf_span(&contents);

    span_strip_bom(&text);
    text = span_trim(text);
    char *value = xstrndup(text.data, text.length);
    if (ok && (text.length == 0 || strlen(value) < text.length || strpbrk(value, "\r\n") != NULL))
        ok = fail(error, "%s must hold one line of text", name);
    ok = ok && bound->row->type->parse(bound->row, value, bound->value, error);
    free(value);
    buf_free(&contents);
    return ok;
}

/* An empty KEY_file or KEY_env unsets the value, as an empty KEY does. */
static bool set_value(const struct bound_setting *bound, const char *key, const char *text,
                      struct error *error)
{
    const struct setting *row = bound->row;
    const enum value_source source = text[0] != '\0' ? source_of(row, key) : SOURCE_INLINE;
    const bool ok = source == SOURCE_INLINE ? row->type->parse(row, text, bound->value, error)
                                            : parse_secret(bound, source, text, error);

    return ok || fail_within(error, "%s%s", row->key, SUFFIXES[source]);
}

bool settings_set(const struct settings *settings, const char *key, const char *text,
                  struct error *error)
{
    struct bound_setting bound;

    if (!settings_find(settings, key, &bound))
        return fail_unknown_key(settings, key, error);
    return set_value(&bound, key, text, error);
}

/* A drop-in may override an earlier file, but one file that says two things is a mistake. */
static bool is_first_in_file(const struct section *section, const struct entry *entry,
                             const struct setting *row, struct error *error)
{
    for (const struct entry *earlier = section->entries; earlier < entry; earlier++)
        if (earlier->origin.file == entry->origin.file && is_key_of(row, earlier->key))
            return fail(error, "%s is repeated: line %d already sets it; remove one of them",
                        row->key, earlier->origin.line);
    return true;
}

/* Whether `error` is about a secret that the command can do without. It gets a placeholder. */
static bool substitute_secret(const struct bound_setting *bound, const struct entry *entry,
                              struct tolerance *tolerance, const struct error *error)
{
    const struct setting *row = bound->row;
    struct error ignored;

    if (tolerance == NULL || !tolerance->unreadable_secrets || error->code == 0 ||
        row->type->placeholder == NULL)
        return false;
    /* It is normal for a variable to be set for the agent alone. */
    if (tolerance->problem.text[0] == '\0' && source_of(row, entry->key) != SOURCE_VARIABLE)
        tolerance->problem = *error;
    return row->type->parse(row, row->type->placeholder, bound->value, &ignored);
}

static bool apply_entry(const struct settings *settings, const struct section *section,
                        const struct entry *entry, struct error *error)
{
    struct bound_setting bound;
    const bool known = settings_find(settings, entry->key, &bound);

    if (!known)
        fail_unknown_key(settings, entry->key, error);
    else if (is_first_in_file(section, entry, bound.row, error) &&
             set_value(&bound, entry->key, entry->value, error))
        return true;
    error_add_context(error, ORIGIN_FORMAT, ORIGIN_ARGS(entry->origin));
    if (known && substitute_secret(&bound, entry, settings->tolerance, error))
        return true;
    return tolerate(settings->tolerance, error);
}

bool settings_apply(const struct settings *settings, const struct section *section,
                    struct error *error)
{
    for (size_t i = 0; section != NULL && i < section->count; i++)
        if (!apply_entry(settings, section, &section->entries[i], error))
            return false;
    return true;
}

bool entry_is_overridden(const struct section *section, const struct entry *entry)
{
    for (const struct entry *later = entry + 1; later < section->entries + section->count; later++)
        if (strcasecmp(later->key, entry->key) == 0)
            return true;
    return false;
}

void settings_print(const struct settings *settings, bool reveal, struct buf *out)
{
    struct buf text = {0};

    for (struct bound_setting bound = {0}; settings_next(settings, &bound);) {
        text.length = 0;
        if (bound.row->type->print(bound.row, bound.value, reveal, &text))
            buf_format(out, "%s =%s%s\n", bound.row->key, text.length > 0 ? " " : "",
                       buf_text(&text));
    }
    buf_free(&text);
}

void settings_free(const struct settings *settings)
{
    for (struct bound_setting bound = {0}; settings_next(settings, &bound);)
        if (bound.row->type->release != NULL)
            bound.row->type->release(bound.value);
}
