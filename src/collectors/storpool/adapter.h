/*
 * An adapter that keeps running. Each line that it prints is a JSON row or an array of rows, whose
 * points are written at once, with the time at which the line is read.
 */
#pragma once

#include "base/process/kept_program.h"
#include "collectors/json/mapper.h"

struct adapter {
    struct mapper mapper;
    struct kept_program program;
    char *topic; /* of the program's alert */
    char *errors_topic;
    char *lines_topic;

    size_t held;        /* bytes of an unfinished line */
    size_t line_number; /* within the current run */
    size_t bad_lines;   /* since their alert was raised */
    int64_t last_bad;   /* monotonic time, like the next two */
    int64_t last_good;  /* 0 before its first good line */

    /* What it has printed in the current second. */
    int64_t second_start;
    size_t second_rows;
    size_t second_bytes;
};

/* Starts a zeroed one. It is killed and started again if it prints no line for `idle_timeout`. */
void adapter_start(struct adapter *adapter, struct collector *collector,
                   const struct mapping *mapping, char *const *argv, int64_t idle_timeout);

/* Clears the alerts about faults that have stopped. */
void adapter_clear_old_alerts(struct adapter *adapter);

/* Whether any of its alerts is raised. */
bool adapter_has_failed(const struct adapter *adapter);

/* It need not have been started. */
void adapter_stop(struct adapter *adapter);
