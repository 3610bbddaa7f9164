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

/* Steps through the rows of all parts, from a zeroed slot. */
static bool next_slot(const struct settings *settings, struct bound_setting *slot)
{
    slot->row = slot->row != NULL ? slot->row + 1 : settings->parts[0].rows;
    while (slot->row == NULL || slot->row->key == NULL) {
        if (++slot->part == SETTINGS_PARTS)
            return false;
        slot->row = settings->parts[slot->part].rows;
    }
    slot->value = (char *)settings->parts[slot->part].values + slot->row->offset;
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

static bool find_slot(const struct settings *settings, const char *key, struct bound_setting *slot,
                      struct error *error)
{
    struct buf keys = {0};

    for (*slot = (struct bound_setting){0}; next_slot(settings, slot);)
        if (is_key_of(slot->row, key))
            return true;
    for (struct bound_setting other = {0}; next_slot(settings, &other);) {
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

    for (struct bound_setting slot = {0}; next_slot(settings, &slot);)
        if (slot.row->default_text != NULL &&
            !slot.row->type->parse(slot.row, slot.row->default_text, slot.value, &error))
            log_fatal("the default of %s: %s", slot.row->key, error.text);
}

static bool parse_from_file(const struct bound_setting *slot, const char *path, struct error *error)
{
    struct buf contents = {0};
    bool ok = file_read(AT_FDCWD, path, SECRET_FILE_LIMIT, &contents, error);
    struct span text = buf_span(&contents);

    span_strip_bom(&text);
    text = span_trim(text);
    char *value = xstrndup(text.data, text.length);
    if (ok && (text.length == 0 || strlen(value) < text.length || strpbrk(value, "\r\n") != NULL))
        ok = fail(error, "%s must hold one line of text", path);
    ok = ok && slot->row->type->parse(slot->row, value, slot->value, error);
    free(value);
    buf_free(&contents);
    return ok;
}

static bool set_slot(const struct bound_setting *slot, const char *key, const char *text,
                     struct error *error)
{
    if (is_twin(slot->row, key) && text[0] != '\0')
        return parse_from_file(slot, text, error) ||
               fail_within(error, "%s" TWIN_SUFFIX, slot->row->key);
    return slot->row->type->parse(slot->row, text, slot->value, error) ||
           fail_within(error, "%s", slot->row->key);
}

bool settings_set(const struct settings *settings, const char *key, const char *text,
                  struct error *error)
{
    struct bound_setting slot;

    return find_slot(settings, key, &slot, error) && set_slot(&slot, key, text, error);
}

/* A drop-in may override an earlier file, but one file that says two things is a mistake. */
static bool is_first_in_file(const struct section *section, const struct entry *entry,
                             const struct setting *row, struct error *error)
{
    for (const struct entry *earlier = section->entries; earlier < entry; earlier++)
        if (earlier->origin.file == entry->origin.file && is_key_of(row, earlier->key))
            return fail(error, "%s is repeated: line %d already sets it, and once is accepted",
                        row->key, earlier->origin.line);
    return true;
}

bool settings_apply(const struct settings *settings, const struct section *section,
                    struct error *error)
{
    for (size_t i = 0; section != NULL && i < section->count; i++) {
        const struct entry *entry = &section->entries[i];
        struct bound_setting slot;
        if (!find_slot(settings, entry->key, &slot, error) ||
            !is_first_in_file(section, entry, slot.row, error) ||
            !set_slot(&slot, entry->key, entry->value, error))
            return fail_within(error, ORIGIN_FORMAT, ORIGIN_ARGS(entry->origin));
    }
    return true;
}

void settings_print(const struct settings *settings, bool reveal, struct buf *out)
{
    struct buf text = {0};

    for (struct bound_setting slot = {0}; next_slot(settings, &slot);) {
        text.length = 0;
        if (slot.row->type->print(slot.row, slot.value, reveal, &text))
            buf_format(out, "%s =%s%s\n", slot.row->key, text.length > 0 ? " " : "",
                       buf_text(&text));
    }
    buf_free(&text);
}

void settings_free(const struct settings *settings)
{
    for (struct bound_setting slot = {0}; next_slot(settings, &slot);)
        if (slot.row->type->release != NULL)
            slot.row->type->release(slot.value);
}
