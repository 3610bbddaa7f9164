#include "base/process/status_slot.h"

#include "base/log.h"
#include "base/text.h"

static struct status_table *shared_table;

/* The supervisor's private record. */
static bool slot_is_used[STATUS_SLOT_LIMIT];
static size_t slots_ever_used;

void status_table_create(void)
{
    shared_table = check_alloc(mem_map_shared(sizeof *shared_table));
}

const struct status_table *status_table_get(void)
{
    return shared_table;
}

struct status_slot *status_slot_acquire(const char *name)
{
    size_t index = 0;

    while (index < STATUS_SLOT_LIMIT && slot_is_used[index])
        index++;
    if (index == STATUS_SLOT_LIMIT)
        return NULL;
    struct status_slot *status = &shared_table->slots[index];
    text_copy_truncated(status->name, sizeof status->name, span_of(name));
    slot_is_used[index] = true;
    slots_ever_used = MAX(slots_ever_used, index + 1);
    shared_table->count = slots_ever_used;
    return status;
}

void status_slot_release(struct status_slot *status)
{
    memset(status, 0, offsetof(struct status_slot, notes));
    slot_is_used[status - shared_table->slots] = false;
}

static size_t count_notes(const struct status_slot *status)
{
    const size_t count = status->note_count;

    return MIN(count, STATUS_NOTE_LIMIT);
}

/* Wraps around for an absurd `then`, where a signed difference would be undefined. */
static int64_t elapsed(int64_t now, int64_t then)
{
    return (int64_t)((uint64_t)now - (uint64_t)then);
}

static struct status_note *find_note(struct status_slot *status, const char *topic)
{
    char key[NOTE_TOPIC_SIZE];

    text_copy_truncated(key, sizeof key, span_of(topic));
    for (size_t i = 0; i < count_notes(status); i++)
        if (status->notes[i].since != 0 && strncmp(status->notes[i].topic, key, sizeof key) == 0)
            return &status->notes[i];
    return NULL;
}

/* The note for `topic`, or a free one that is given that topic. */
static struct status_note *find_or_add_note(struct status_slot *status, const char *topic)
{
    struct status_note *note = find_note(status, topic);
    const size_t count = count_notes(status);
    size_t index = 0;

    if (note != NULL)
        return note;
    while (index < MIN(count, STATUS_NOTE_LIMIT - 1) && status->notes[index].since != 0)
        index++;
    note = &status->notes[index];
    if (index == count) {
        note->since = 0;
        status->note_count = count + 1;
    }
    text_copy_truncated(note->topic, sizeof note->topic, span_of(topic));
    return note;
}

/* Sets a note's text to `message`, which it frees. Returns whether that changed it. */
static bool write_note(struct status_note *note, char *message)
{
    char text[NOTE_TEXT_SIZE];

    text_copy_truncated(text, sizeof text, span_of(message));
    free(message);
    const bool changed = note->since == 0 || strncmp(note->text, text, sizeof text) != 0;
    memcpy(note->text, text, strlen(text) + 1);
    return changed;
}

void status_alert(struct status_slot *status, const char *topic, const char *format, ...)
{
    struct status_note *note = find_or_add_note(status, topic);
    const struct instant now = clock_now();
    va_list arguments;

    va_start(arguments, format);
    write_note(note, xvformat(format, arguments));
    va_end(arguments);
    if (note->since == 0 || !note->is_alert) {
        note->is_alert = true;
        note->since = now.wall;
        note->logged = now.mono;
        log_warning("%s: %.*s", topic, NOTE_TEXT_SIZE, note->text);
    } else if (elapsed(now.mono, note->logged) >= NOTE_REMINDER_INTERVAL) {
        note->logged = now.mono;
        log_warning("%s: still, after %s: %.*s", topic,
                    text_approx_duration(elapsed(now.wall, note->since)).text, NOTE_TEXT_SIZE,
                    note->text);
    }
}

void status_backdate(struct status_slot *status, const char *topic, int64_t age)
{
    struct status_note *note = find_note(status, topic);

    if (note != NULL)
        note->since = clock_wall() - age;
}

void status_clear(struct status_slot *status, const char *topic)
{
    struct status_note *note = status->note_count > 0 ? find_note(status, topic) : NULL;

    if (note == NULL || !note->is_alert)
        return;
    log_info("%s: recovered after %s", topic,
             text_approx_duration(elapsed(clock_wall(), note->since)).text);
    note->since = 0;
}

void status_remove(struct status_slot *status, const char *topic)
{
    struct status_note *note = find_note(status, topic);

    if (note != NULL)
        note->since = 0;
}

void status_info(struct status_slot *status, const char *topic, const char *format, ...)
{
    struct status_note *note = find_or_add_note(status, topic);
    va_list arguments;

    va_start(arguments, format);
    const bool changed = write_note(note, xvformat(format, arguments));
    va_end(arguments);
    note->is_alert = false;
    if (changed) {
        note->since = clock_wall();
        log_info("%s: %.*s", topic, NOTE_TEXT_SIZE, note->text);
    }
}

void status_quiet_info(struct status_slot *status, const char *topic, const char *text)
{
    struct status_note *note = find_or_add_note(status, topic);

    if (note->since != 0 && strncmp(note->text, text, sizeof note->text) == 0)
        return;
    text_copy_truncated(note->text, sizeof note->text, span_of(text));
    note->is_alert = false;
    note->since = clock_wall();
}

bool status_has_alert(const struct status_slot *status)
{
    for (size_t i = 0; i < count_notes(status); i++)
        if (status->notes[i].since != 0 && status->notes[i].is_alert)
            return true;
    return false;
}

bool status_read_note(const struct status_slot *status, size_t index, struct status_note *note)
{
    *note = status->notes[index];
    note->topic[sizeof note->topic - 1] = '\0';
    note->text[sizeof note->text - 1] = '\0';
    return note->since != 0;
}
