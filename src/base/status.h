/*
 * A child's status record: its pulse, its counts and its current troubles. Records lie in memory
 * that the supervisor shares with every child, so that reading one never waits for its owner.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "base/clock.h"
#include "base/mem.h"

enum {
    RECORD_NAME_SIZE = 128,
    NOTE_TOPIC_SIZE = 64,
    NOTE_TEXT_SIZE = 768,
    RECORD_NOTES = 32, /* further troubles share the last note */
    BOARD_RECORDS = 512,
};

#define NOTE_REMINDER_INTERVAL HOUR

struct note {
    int64_t since;  /* wall time; 0 marks a free note */
    int64_t logged; /* monotonic time */
    bool trouble;   /* false: only information */
    char topic[NOTE_TOPIC_SIZE];
    char text[NOTE_TEXT_SIZE];
};

struct record {
    char name[RECORD_NAME_SIZE]; /* such as "collector cpustat"; empty marks a free record */
    _Atomic int64_t pulse;       /* monotonic time at which its loop last turned */
    _Atomic uint64_t restarts;
    _Atomic uint64_t points; /* made */
    _Atomic uint64_t late;   /* samples taken late or not at all */
    _Atomic uint64_t lost;   /* points that could not be spooled */
    _Atomic size_t note_count;
    struct note notes[RECORD_NOTES];
};

/* All records. Only the pages of those in use take memory. */
struct board {
    _Atomic size_t count; /* no record past this has been used */
    struct record records[BOARD_RECORDS];
};

/* Makes the board, which later children share. It lasts as long as the process. */
void board_create(void);

/* The board, or NULL outside a running agent. */
const struct board *board_get(void);

/* Takes a free record and names it. NULL if none is left. */
struct record *board_take(const char *name);

/* Gives a record back. */
void board_release(struct record *record);

/*
 * Notes a trouble with `topic`. The log gets one complaint, then rare reminders, however often this
 * is called; `status` shows the latest text.
 */
void record_trouble(struct record *record, const char *topic, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* Ends any trouble with `topic`, and logs the recovery. It is cheap when there is none. */
void record_fine(struct record *record, const char *topic);

/* Notes a fact for `status`, and logs it when it changes. */
void record_fact(struct record *record, const char *topic, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* Whether any trouble is noted. */
bool record_troubled(const struct record *record);

/* Copies a note that another process may be changing. False if it is free. */
bool record_read_note(const struct record *record, size_t index, struct note *note);
