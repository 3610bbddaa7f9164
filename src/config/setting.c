#include "config/setting.h"

#include <strings.h>

#include "base/file.h"
#include "base/log.h"

#define TWIN_SUFFIX "_file"
#define SECRET_FILE_LIMIT (64 * KIB)

/* An unknown key longer than this may be a secret that slipped onto a line of its own. */
enum {
    MAX_QUOTED_KEY = 32
};

/* A row, with where its value is. */
struct bound_setting {
    const struct setting *row;
    void *value;
    size_t part;
};

/* Steps through the rows of all parts, starting from a zeroed `bound`. */
static bool next_setting(const struct settings *settings, struct bound_setting *bound)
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

static bool is_twin(const struct setting *row, const char *key)
{
    const size_t length = strlen(row->key);

    return row->type->has_file_twin && strncasecmp(key, row->key, length) == 0 &&
           strcasecmp(key + length, TWIN_SUFFIX) == 0;
}

static bool is_key_of(const struct setting *row, const char *key)
{
    return strcasecmp(key, row->key) == 0 || is_twin(row, key);
}

static bool find_setting(const struct settings *settings, const char *key,
                         struct bound_setting *bound, struct error *error)
{
    struct buf keys = {0};

    for (*bound = (struct bound_setting){0}; next_setting(settings, bound);)
        if (is_key_of(bound->row, key))
            return true;
    for (struct bound_setting other = {0}; next_setting(settings, &other);) {
        buf_format(&keys, "%s%s", keys.length > 0 ? ", " : "", other.row->key);
        if (other.row->type->has_file_twin)
            buf_format(&keys, ", %s" TWIN_SUFFIX, other.row->key);
    }
    error_set(error, 0, "unknown key \"%s\"; accepted here: %s",
              strlen(key) <= MAX_QUOTED_KEY ? key : "...", buf_text(&keys));
    buf_free(&keys);
    return false;
}

void settings_init(const struct settings *settings)
{
    struct error error;

    for (struct bound_setting bound = {0}; next_setting(settings, &bound);)
        if (bound.row->default_text != NULL &&
            !bound.row->type->parse(bound.row, bound.row->default_text, bound.value, &error))
            log_fatal("the default of %s: %s", bound.row->key, error.text);
}

static bool parse_from_file(const struct bound_setting *bound, const char *path,
                            struct error *error)
{
    struct buf contents = {0};
    bool ok = file_read(AT_FDCWD, path, SECRET_FILE_LIMIT, &contents, error);
    struct span text = buf_span(&contents);

    span_strip_bom(&text);
    text = span_trim(text);
    char *value = xstrndup(text.data, text.length);
    if (ok && (text.length == 0 || strlen(value) < text.length || strpbrk(value, "\r\n") != NULL))
        ok = fail(error, "%s must hold one line of text", path);
    ok = ok && bound->row->type->parse(bound->row, value, bound->value, error);
    free(value);
    buf_free(&contents);
    return ok;
}

static bool set_value(const struct bound_setting *bound, const char *key, const char *text,
                      struct error *error)
{
    if (is_twin(bound->row, key) && text[0] != '\0')
        return parse_from_file(bound, text, error) ||
               fail_within(error, "%s" TWIN_SUFFIX, bound->row->key);
    return bound->row->type->parse(bound->row, text, bound->value, error) ||
           fail_within(error, "%s", bound->row->key);
}

bool settings_set(const struct settings *settings, const char *key, const char *text,
                  struct error *error)
{
    struct bound_setting bound;

    return find_setting(settings, key, &bound, error) && set_value(&bound, key, text, error);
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

bool settings_apply(const struct settings *settings, const struct section *section,
                    struct error *error)
{
    for (size_t i = 0; section != NULL && i < section->count; i++) {
        const struct entry *entry = &section->entries[i];
        struct bound_setting bound;
        if (!find_setting(settings, entry->key, &bound, error) ||
            !is_first_in_file(section, entry, bound.row, error) ||
            !set_value(&bound, entry->key, entry->value, error))
            return fail_within(error, ORIGIN_FORMAT, ORIGIN_ARGS(entry->origin));
    }
    return true;
}

void settings_print(const struct settings *settings, bool reveal, struct buf *out)
{
    struct buf text = {0};

    for (struct bound_setting bound = {0}; next_setting(settings, &bound);) {
        text.length = 0;
        if (bound.row->type->print(bound.row, bound.value, reveal, &text))
            buf_format(out, "%s =%s%s\n", bound.row->key, text.length > 0 ? " " : "",
                       buf_text(&text));
    }
    buf_free(&text);
}

void settings_free(const struct settings *settings)
{
    for (struct bound_setting bound = {0}; next_setting(settings, &bound);)
        if (bound.row->type->release != NULL)
            bound.row->type->release(bound.value);
}
