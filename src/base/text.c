#include "base/text.h"

#include <ctype.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <time.h>
#include <wchar.h>
#include <wctype.h>

#include "base/clock.h"

#define ELLIPSIS "..."
#define LAST_CODE_POINT 0x10FFFF

struct unit {
    const char *name;
    int64_t scale;
};

/* Largest first. Each table ends with the unit of scale 1. */
static const struct unit TIME_UNITS[] = {
    {"d", DAY},          {"h", HOUR},         {"m", MINUTE}, {"s", SECOND},
    {"ms", MILLISECOND}, {"us", MICROSECOND}, {"ns", 1},     {0},
};
static const struct unit SIZE_UNITS[] = {
    {"TiB", INT64_C(1) << 40}, {"GiB", GIB}, {"MiB", MIB}, {"KiB", KIB}, {"B", 1}, {0},
};

/* Spellings that are read but never written. */
static const struct unit OTHER_TIME_UNITS[] = {
    {"w", 7 * DAY},
    {"min", MINUTE},
    {"sec", SECOND},
    {0},
};
static const struct unit OTHER_SIZE_UNITS[] = {
    {"T", INT64_C(1) << 40}, {"G", GIB},         {"M", MIB},      {"K", KIB},   {"", 1},
    {"TB", 1000000000000},   {"GB", 1000000000}, {"MB", 1000000}, {"kB", 1000}, {0},
};

/* Characters that reorder the text around them, or that take no room and so hide a difference. */
static const struct {
    wchar_t first;
    wchar_t last;
} DECEPTIVE[] = {
    {0x061C, 0x061C},   /* the Arabic letter mark */
    {0x200B, 0x200B},   /* the zero-width space; the joiners after it are part of some scripts */
    {0x200E, 0x200F},   /* direction marks */
    {0x202A, 0x202E},   /* embeddings and overrides of the direction */
    {0x2060, 0x206F},   /* invisible operators, and isolates of the direction */
    {0xFEFF, 0xFEFF},   /* the byte order mark */
    {0xFFF9, 0xFFFB},   /* annotations */
    {0xE0000, 0xE007F}, /* tags, an invisible copy of ASCII */
};

static bool is_control(wchar_t character)
{
    return iswcntrl((wint_t)character) != 0;
}

static bool is_unprintable(wchar_t character)
{
    for (size_t i = 0; i < COUNT_OF(DECEPTIVE); i++)
        if (character >= DECEPTIVE[i].first && character <= DECEPTIVE[i].last)
            return true;
    return is_control(character);
}

/* How many bytes the first character of `text` has, or 0 if it is not UTF-8. */
static size_t read_character(struct span text, wchar_t *character)
{
    const size_t length = mbrtowc(character, text.data, text.length, &(mbstate_t){0});

    return length > text.length || *character > LAST_CODE_POINT ? 0 : MAX(length, 1);
}

bool text_is_utf8(struct span text)
{
    for (size_t length = 0; text.length > 0; text = span_after(text, length)) {
        length = isascii(text.data[0]) ? 1 : read_character(text, &(wchar_t){0});
        if (length == 0)
            return false;
    }
    return true;
}

struct span text_whole_characters(struct span text)
{
    const size_t incomplete = (size_t)-2;

    for (size_t length = 0; length < text.length; length++)
        if (mbrtowc(NULL, text.data + length, text.length - length, &(mbstate_t){0}) == incomplete)
            return (struct span){text.data, length};
    return text;
}

static void add_escaped(struct buf *out, struct span text, bool (*needs_escape)(wchar_t))
{
    for (size_t length = 0; text.length > 0; text = span_after(text, MAX(length, 1))) {
        const bool is_plain = text.data[0] >= ' ' && text.data[0] <= '~';
        wchar_t character = 0;
        length = is_plain ? 1 : read_character(text, &character);
        if (!is_plain && needs_escape(character))
            length = 0;
        if (length > 0)
            buf_add(out, text.data, length);
        else
            buf_format(out, "\\x%02x", (unsigned char)text.data[0]);
    }
}

void text_add_storable(struct buf *out, struct span text)
{
    add_escaped(out, text, is_control);
}

void text_add_printable(struct buf *out, struct span text)
{
    add_escaped(out, text, is_unprintable);
}

char *text_printable(const char *text)
{
    struct buf out = {0};

    text_add_printable(&out, span_of(text));
    return buf_release(&out);
}

struct span text_head(struct span text, size_t max, size_t *width)
{
    struct span rest = text;

    *width = 0;
    while (rest.length > 0) {
        wchar_t character = 0;
        const size_t size = mbrtowc(&character, rest.data, rest.length, &(mbstate_t){0});
        const bool valid = size > 0 && size <= rest.length;
        const size_t columns = valid ? (size_t)abs(wcwidth(character)) : 1;
        if (*width + columns > max)
            break;
        *width += columns;
        rest = span_after(rest, valid ? size : 1);
    }
    return span_between(text.data, rest.data);
}

size_t text_width(struct span text)
{
    size_t width = 0;

    text_head(text, SIZE_MAX, &width);
    return width;
}

void text_copy_truncated(char *out, size_t size, struct span text)
{
    const size_t length = MIN(text.length, size - 1);

    memcpy(out, text.data, length);
    out[length] = '\0';
    if (length < text.length)
        memcpy(out + size - sizeof ELLIPSIS, ELLIPSIS, sizeof ELLIPSIS);
}

static struct span consume_while(struct span *rest, int (*belongs)(int))
{
    struct span taken = {rest->data, 0};

    while (taken.length < rest->length && belongs((unsigned char)rest->data[taken.length]))
        taken.length++;
    *rest = span_after(*rest, taken.length);
    return taken;
}

static int64_t scale_of(struct span name, const struct unit *units)
{
    while (units->name != NULL && !span_is_nocase(name, units->name))
        units++;
    return units->scale;
}

/* Takes one number and its unit from `rest`. */
static bool parse_quantity(struct span *rest, const struct unit *units, const struct unit *others,
                           int64_t *quantity)
{
    uint64_t integer = 0;
    uint64_t fraction = 0;
    struct span decimals = {0};

    if (!span_to_u64(consume_while(rest, isdigit), &integer))
        return false;
    if (span_strip_prefix(rest, ".")) {
        decimals = consume_while(rest, isdigit);
        if (!span_to_u64(decimals, &fraction))
            return false;
    }
    consume_while(rest, isblank);
    const struct span name = consume_while(rest, isalpha);
    consume_while(rest, isblank);

    const int64_t scale = MAX(scale_of(name, units), scale_of(name, others));
    const double part = (double)fraction / pow(10, (double)decimals.length) * (double)scale;
    return scale != 0 && !__builtin_mul_overflow(integer, scale, quantity) &&
           !__builtin_add_overflow(*quantity, llround(part), quantity);
}

bool text_to_duration(struct span text, int64_t *duration)
{
    *duration = 0;
    if (span_is(text, "0"))
        return true;
    do {
        int64_t part = 0;
        if (!parse_quantity(&text, TIME_UNITS, OTHER_TIME_UNITS, &part) ||
            __builtin_add_overflow(*duration, part, duration))
            return false;
    } while (text.length > 0);
    return true;
}

bool text_to_size(struct span text, int64_t *size)
{
    return parse_quantity(&text, SIZE_UNITS, OTHER_SIZE_UNITS, size) && text.length == 0;
}

static struct short_text format_exact(int64_t quantity, const struct unit *unit)
{
    struct short_text result;

    while (quantity % unit->scale != 0)
        unit++;
    snprintf(result.text, sizeof result.text, "%" PRId64 "%s", quantity / unit->scale,
             quantity != 0 ? unit->name : "");
    return result;
}

struct short_text text_duration(int64_t duration)
{
    return format_exact(duration, TIME_UNITS);
}

struct short_text text_size(int64_t size)
{
    return format_exact(size, SIZE_UNITS);
}

struct short_text text_approx_duration(int64_t duration)
{
    const struct unit *unit = TIME_UNITS;
    struct short_text result;

    while (unit->scale > SECOND && duration < unit->scale)
        unit++;
    if (unit->scale == SECOND)
        snprintf(result.text, sizeof result.text, "%" PRId64 "s", MAX(duration, 0) / SECOND);
    else
        snprintf(result.text, sizeof result.text, "%" PRId64 "%s %" PRId64 "%s",
                 duration / unit[0].scale, unit[0].name, duration % unit[0].scale / unit[1].scale,
                 unit[1].name);
    return result;
}

struct short_text text_approx_size(uint64_t size)
{
    const struct unit *unit = SIZE_UNITS;
    struct short_text result;

    while (unit->scale > 1 && size < (uint64_t)unit->scale)
        unit++;
    snprintf(result.text, sizeof result.text, "%.*f %s", unit->scale > 1 ? 1 : 0,
             (double)size / (double)unit->scale, unit->name);
    return result;
}

struct short_text text_time(int64_t wall)
{
    const time_t seconds = (time_t)(wall / SECOND);
    struct short_text result = {""};
    struct tm parts;

    if (gmtime_r(&seconds, &parts) != NULL)
        strftime(result.text, sizeof result.text, "%Y-%m-%dT%H:%M:%SZ", &parts);
    return result;
}

bool text_matches(const char *pattern, const char *text)
{
    return fnmatch(pattern, text, FNM_NOESCAPE) == 0;
}
