#include "catalogue/quantity.h"

#include <stdio.h>

const char *const KIND_NAMES[KIND_LIMIT + 1] = {"gauge", "rate", "count", "state", "text"};

const char *const UNIT_NAMES[UNIT_LIMIT + 1] = {
    "", "/s", "B", "B/s", "KB/s", "bit/s", "%", "us", "ms", "s", "h", "C",
};

enum unit unit_named(const char *name)
{
    enum unit unit = UNIT_NONE;

    while (unit < UNIT_LIMIT && strcmp(UNIT_NAMES[unit], name) != 0)
        unit++;
    return unit;
}

struct quantity quantity_by_name(const struct quantity_rule *rules, const char *name)
{
    for (; rules->patterns != NULL; rules++) {
        bool found = false;
        for (struct span rest = span_of(rules->patterns), word;
             !found && span_next_word(&rest, &word);) {
            char *pattern = xstrndup(word.data, word.length);
            found = text_matches(pattern, name);
            free(pattern);
        }
        if (found)
            break;
    }
    return rules->quantity;
}

struct short_text unit_format(enum unit unit, double value)
{
    static const char *const PREFIXES[] = {"", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"};
    const bool is_bytes = unit == UNIT_BYTES || unit == UNIT_BYTES_PER_SECOND;
    struct short_text out;
    size_t prefix = 0;

    for (; is_bytes && fabs(value) >= KIB && prefix + 1 < COUNT_OF(PREFIXES); prefix++)
        value /= KIB;
    if (fabs(value) >= 1e15 || (value != 0 && fabs(value) < 0.001))
        snprintf(out.text, sizeof out.text, "%.3g%s", value, PREFIXES[prefix]);
    else if (fabs(value) >= 1000)
        snprintf(out.text, sizeof out.text, "%.0f%s", value, PREFIXES[prefix]);
    else
        snprintf(out.text, sizeof out.text, "%.4g%s", value, PREFIXES[prefix]);
    return out;
}
