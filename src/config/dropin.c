#include "config/dropin.h"

#include <dirent.h>

static bool read_one(const char *path, bool required, dropin_reader *read, void *context,
                     struct error *error)
{
    struct buf contents = {0};
    bool ok = file_read(AT_FDCWD, path, SETTINGS_FILE_LIMIT, &contents, error);
    struct span text = buf_span(&contents);

    span_strip_bom(&text);
    if (!ok)
        ok = !required && error->code == ENOENT;
    else if (memchr(text.data, '\0', text.length) != NULL)
        ok = fail(error, "%s: the file contains NUL bytes, as UTF-16 does; save it as UTF-8", path);
    else if (memchr(text.data, '\n', text.length) == NULL && span_contains(span_trim(text), "\r"))
        ok = fail(error, "%s: its lines end in a bare CR; save it with LF or CRLF", path);
    else
        ok = read(path, text, context, error);
    buf_free(&contents);
    return ok;
}

bool dropin_read_all(const char *path, const char *directory, bool required, dropin_reader *read,
                     void *context, struct error *error)
{
    return dropin_read_tolerantly(path, directory, required, read, context, NULL, error);
}

bool dropin_read_tolerantly(const char *path, const char *directory, bool required,
                            dropin_reader *read, void *context, struct tolerance *tolerance,
                            struct error *error)
{
    struct strlist names = {0};
    bool ok = read_one(path, required, read, context, error);

    if (ok && !file_list(AT_FDCWD, directory, DT_UNKNOWN, &names, error))
        ok = error->code == ENOENT || error->code == ENOTDIR || tolerate(tolerance, error);

    for (size_t i = 0; ok && i < names.count; i++) {
        struct span name = span_of(names.items[i]);
        if (name.data[0] == '.' || !span_strip_suffix(&name, ".conf"))
            continue;
        char *dropin = xformat("%s/%s", directory, names.items[i]);
        ok = read_one(dropin, true, read, context, error) || tolerate(tolerance, error);
        free(dropin);
    }
    strlist_free(&names);
    return ok;
}
