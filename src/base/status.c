#include "base/status.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/log.h"
#include "base/text.h"

static struct board *the_board;

void board_create(void)
{
    void *memory = mmap(NULL, sizeof *the_board, PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    if (memory == MAP_FAILED)
        log_fatal("cannot map the status records: %s", strerror(errno));
    the_board = memory;
}

const struct board *board_get(void)
{
    return the_board;
}

struct record *board_take(const char *name)
{
    size_t index = 0;

    while (index < the_board->count && the_board->records[index].name[0] != '\0')
        index++;
    if (index == BOARD_RECORDS)
        return NULL;
    struct record *record = &the_board->records[index];
    text_abridge(record->name, sizeof record->name, span_of(name));
    the_board->count = MAX(the_board->count, index + 1);
    return record;
}

void board_release(struct record *record)
{
    memset(record, 0, offsetof(struct record, notes));
}

static struct note *find_note(struct record *record, const char *topic)
{
    char key[NOTE_TOPIC_SIZE];

    text_abridge(key, sizeof key, span_of(topic));
    for (size_t i = 0; i < record->note_count; i++)
        if (record->notes[i].since != 0 && strcmp(record->notes[i].topic, key) == 0)
            return &record->notes[i];
    return NULL;
}

/* The note for `topic`, or a free one that is given that topic. */
static struct note *note_for(struct record *record, const char *topic)
{
    struct note *note = find_note(record, topic);
    size_t index = 0;

    if (note != NULL)
        return note;
    while (index < MIN(record->note_count, RECORD_NOTES - 1) && record->notes[index].since != 0)
        index++;
    note = &record->notes[index];
    if (index == record->note_count) {
        note->since = 0;
        record->note_count++;
    }
    text_abridge(note->topic, sizeof note->topic, span_of(topic));
    return note;
}

/* Sets a note's text. Returns whether that changed it. */
static bool write_note(struct note *note, const char *format, va_list arguments) PRINTF_LIKE(2, 0);

static bool write_note(struct note *note, const char *format, va_list arguments)
{
    char *whole = NULL;
    char text[NOTE_TEXT_SIZE];

    const int length = vasprintf(&whole, format, arguments);
    text_abridge(text, sizeof text, span_of(must_have(length < 0 ? NULL : whole)));
    free(whole);
    const bool changed = note->since == 0 || strcmp(note->text, text) != 0;
    memcpy(note->text, text, strlen(text) + 1);
    return changed;
}

void record_trouble(struct record *record, const char *topic, const char *format, ...)
{
    struct note *note = note_for(record, topic);
    const struct instant now = clock_now();
    va_list arguments;

    va_start(arguments, format);
    write_note(note, format, arguments);
    va_end(arguments);
    if (note->since == 0 || !note->trouble) {
        note->trouble = true;
        note->since = now.wall;
        note->logged = now.mono;
        log_warning("%s: %s", topic, note->text);
    } else if (now.mono - note->logged >= NOTE_REMINDER_INTERVAL) {
        note->logged = now.mono;
        log_warning("%s: still, after %s: %s", topic,
                    text_rough_duration(now.wall - note->since).text, note->text);
    }
}

void record_fine(struct record *record, const char *topic)
{
    struct note *note = record->note_count > 0 ? find_note(record, topic) : NULL;

    if (note == NULL || !note->trouble)
        return;
    log_info("%s: recovered after %s", topic, text_rough_duration(clock_wall() - note->since).text);
    note->since = 0;
}

void record_fact(struct record *record, const char *topic, const char *format, ...)
{
    struct note *note = note_for(record, topic);
    va_list arguments;

    va_start(arguments, format);
    const bool changed = write_note(note, format, arguments);
    va_end(arguments);
    note->trouble = false;
    if (changed) {
        note->since = clock_wall();
        log_info("%s: %s", topic, note->text);
    }
}

bool record_troubled(const struct record *record)
{
    for (size_t i = 0; i < record->note_count; i++)
        if (record->notes[i].since != 0 && record->notes[i].trouble)
            return true;
    return false;
}

bool record_read_note(const struct record *record, size_t index, struct note *note)
{
    *note = record->notes[index];
    note->topic[sizeof note->topic - 1] = '\0';
    note->text[sizeof note->text - 1] = '\0';
    return note->since != 0;
}
