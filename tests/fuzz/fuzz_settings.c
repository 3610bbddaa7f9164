/* statspool.conf: every type of value is read, and what is printed reads back as the same. */
#include "fuzz.h"

#include "config/setting_types.h"
#include "spool/sweep/sweep.h"

struct example {
    char *text;
    char *url;
    bool on;
    int64_t number;
    int64_t wait;
    int64_t size;
    double real;
    struct disk_share share;
    struct strlist list;
    struct strlist command;
};

static const struct setting SETTINGS[] = {
    {SETTING(example, text, TEXT_TYPE)},
    {SETTING(example, url, URL_TYPE)},
    {SETTING(example, on, SWITCH_TYPE)},
    {SETTING(example, number, NUMBER_TYPE)},
    {SETTING(example, wait, DURATION_TYPE)},
    {SETTING(example, size, SIZE_TYPE)},
    {SETTING(example, real, REAL_TYPE), .max = 1000},
    {SETTING(example, share, SHARE_TYPE)},
    {SETTING(example, list, LIST_TYPE)},
    {SETTING(example, command, COMMAND_TYPE)},
    {0},
};

static bool reprint(struct span text, struct buf *out)
{
    struct example example = {0};
    const struct settings settings = {{{SETTINGS, &example}}};
    struct sections sections = {0};
    struct error error;
    const bool ok = sections_parse(&sections, "fuzz", text, &error) &&
                    settings_apply(&settings, sections_find(&sections, "s", ""), &error);

    settings_print(&settings, false, out);
    out->length = 0;
    buf_add_text(out, "[s]\n");
    settings_print(&settings, true, out);
    settings_free(&settings);
    sections_free(&sections);
    return ok;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct span input = {(const char *)data, size};
    struct buf first = {0};
    struct buf second = {0};

    /* The file reader refuses NULs, and a _file twin would have the fuzzer open files. */
    if (memchr(data, '\0', size) != NULL || memchr(data, '_', size) != NULL)
        return 0;
    if (reprint(input, &first))
        require(reprint(buf_span(&first), &second) &&
                span_equal(buf_span(&first), buf_span(&second)));
    buf_free(&first);
    buf_free(&second);
    return 0;
}
