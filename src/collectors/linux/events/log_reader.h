/* Reads the kernel's log from /dev/kmsg, and counts the messages that match a pattern. */
#pragma once

#include "base/clock.h"
#include "base/containers/map.h"
#include "collectors/linux/events/patterns.h"
#include "host/root.h"

#define KMSG_PATH "dev/kmsg"

/* How far the log of one boot has been read. A zeroed one is its start. */
struct log_position {
    uint64_t next;   /* the sequence number of the first record that has not been read */
    int64_t read_at; /* a monotonic time at which there was no such record yet */
    int64_t offset;  /* the monotonic clock less the log's own, as far as that is known */
};

/* The messages of one second that match one pattern and name one thing. */
struct message_group {
    const struct message_pattern *pattern;
    int64_t second; /* the wall time at which it ends */
    char *block;    /* as in struct message_match */
    char *address;
    uint64_t count;
    char *first; /* the text of the first */
};

/* A zeroed one is closed, and at the start of a log. */
struct log_reader {
    struct log_position position;
    bool counts_gaps; /* records between `position` and the first that is found were lost */
    bool is_open;
    int fd;

    /* What has been read since log_reader_clear, in order. Lost records are an EVENT_OVERFLOW. */
    struct message_group **groups;
    size_t count;

    /* The rest is private to log_reader.c. */
    size_t capacity;
    struct map by_key;
    struct map attaching; /* by address: the SCSI disks that are being attached */
    struct buf key;
    struct buf input;
    struct buf copy; /* for a snapshot */
};

/* Opens the log, in place of any other. In a snapshot it is a file of the same records. */
bool log_reader_open(struct log_reader *reader, const struct root *root, struct error *error);

/*
 * Reads the records that have come. `now` is the time of a snapshot, or NULL for the real clocks.
 * A snapshot that is being taken gets the text of only those messages that match.
 */
bool log_reader_read(struct log_reader *reader, struct root *root, const struct instant *now,
                     struct error *error);

/* Forgets the groups. */
void log_reader_clear(struct log_reader *reader);

void log_reader_free(struct log_reader *reader);
