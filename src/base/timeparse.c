#include "base/timeparse.h"

#include <ctype.h>
#include <time.h>

#include "base/clock.h"

static const char *read_date(const char *text, struct tm *parts)
{
    struct tm read = *parts;
    const char *rest = strptime(text, "%Y-%m-%d", &read);

    if (rest == NULL)
        return NULL;
    /* strptime takes the 30th of February, which timegm then turns into a day of March. */
    struct tm day = {.tm_year = read.tm_year, .tm_mon = read.tm_mon, .tm_mday = read.tm_mday};
    if (timegm(&day) < 0 || day.tm_mday != read.tm_mday)
        return NULL;
    *parts = read;
    return rest;
}

/* What follows the separator of a date and a time, or NULL if `rest` starts with none. */
static const char *after_separator(const char *rest)
{
    return rest != NULL && *rest != '\0' && strchr("Tt ", *rest) != NULL ? rest + 1 : NULL;
}

static const char *read_time(const char *text, struct tm *parts, int64_t *fraction)
{
    const char *rest = strptime(text, "%H:%M", parts);

    if (rest != NULL && *rest == ':')
        rest = strptime(rest, ":%S", parts);
    if (rest == NULL || *rest != '.')
        return rest;
    rest++;
    for (int64_t unit = SECOND / 10; isdigit((unsigned char)*rest); unit /= 10)
        *fraction += unit * (*rest++ - '0');
    return rest;
}

/* A local time in the zone of this name, such as CEST. -1 if the clock never showed that. */
static time_t named_local_time(const struct tm *parts, const char *name)
{
    for (int is_summer = 0; is_summer <= 1; is_summer++) {
        struct tm found = *parts;
        found.tm_isdst = is_summer;
        const time_t seconds = mktime(&found);
        if (seconds >= 0 && found.tm_hour == parts->tm_hour && found.tm_min == parts->tm_min &&
            strcasecmp(found.tm_zone, name) == 0)
            return seconds;
    }
    return -1;
}

static bool to_wall(struct tm parts, const char *zone, int64_t *wall)
{
    struct tm offset = {0};
    const char *name = zone + strspn(zone, " ");
    time_t seconds = 0;

    if (*zone == '\0') {
        parts.tm_isdst = -1;
        seconds = mktime(&parts);
    } else if (strcasecmp(name, "UTC") == 0 || strcasecmp(name, "GMT") == 0) {
        seconds = timegm(&parts);
    } else if (isalpha((unsigned char)name[0]) && name[1] != '\0') {
        seconds = named_local_time(&parts, name);
    } else {
        const char *rest = strptime(zone, "%z", &offset);
        if (rest == NULL || *rest != '\0')
            return false;
        seconds = timegm(&parts) - offset.tm_gmtoff;
    }
    if (seconds < 0 || seconds >= INT64_MAX / SECOND)
        return false;
    *wall = seconds * SECOND;
    return true;
}

bool timeparse_time(const char *text, int64_t now, int64_t *wall)
{
    const time_t yesterday = (time_t)((now - DAY) / SECOND);
    struct tm parts = {0};
    int64_t fraction = 0;
    const char *after_date = after_separator(read_date(text, &parts));

    /* In another zone the next such time may fall on the day that is yesterday here. */
    if (after_date == NULL && localtime_r(&yesterday, &parts) == NULL)
        return false;
    parts.tm_sec = 0;
    const char *zone = read_time(after_date != NULL ? after_date : text, &parts, &fraction);
    do {
        if (zone == NULL || !to_wall(parts, zone, wall) || *wall == 0)
            return false;
        parts.tm_mday++;
    } while (after_date == NULL && *wall <= now);
    *wall += fraction;
    return true;
}

bool timeparse_date(const char *text, const char *default_zone, int64_t *wall)
{
    struct tm parts = {0};
    int64_t fraction = 0;
    const char *zone = read_date(text, &parts);
    const char *time = after_separator(zone);

    if (time != NULL && isdigit((unsigned char)*time))
        zone = read_time(time, &parts, &fraction);
    if (zone != NULL && *zone == '\0')
        zone = default_zone;
    if (zone == NULL || !to_wall(parts, zone, wall))
        return false;
    *wall += fraction;
    return true;
}
