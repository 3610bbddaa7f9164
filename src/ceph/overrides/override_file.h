/*
 * The file that records a changed setting: SOCKET.SETTING.statspool, beside the daemon's socket.
 * It has two lines: the previous value, and the value that was set.
 *
 * Two of its bytes are locked. Every probe that needs the change holds a shared lock on one, so
 * probes of any process and any configuration find each other, and a file without such a lock is
 * due to be restored. Whoever reads or changes the setting holds an exclusive lock on the other.
 */
#pragma once

#include "base/error.h"
#include "ceph/overrides/tuning.h"

/* A zeroed one is closed. */
struct override_file {
    char *path;
    int fd;
};

enum override_lock {
    OVERRIDE_LOCKED,
    OVERRIDE_BUSY,   /* someone else is reading or changing the setting: try again shortly */
    OVERRIDE_FAILED, /* the error's code is ENOENT if there is no file */
};

/* What is known of a file without locking it. */
struct override_state {
    bool exists;  /* and this process may open it */
    bool changed; /* it records a change; otherwise the setting was sufficient already */
    bool held;    /* a probe needs the change */
    bool locked;  /* someone is reading or changing the setting */
};

/* Opens the file, with the exclusive lock. Unless that succeeds, `file` stays closed. */
enum override_lock override_file_lock(struct override_file *file, const char *socket,
                                      enum tunable tunable, bool create, struct error *error);

/* Takes the shared lock, which lasts until the file is closed. */
bool override_file_hold(const struct override_file *file, struct error *error);

/* Releases the exclusive lock. */
bool override_file_unlock(const struct override_file *file, struct error *error);

/* Whether a probe holds the file through another descriptor. */
bool override_file_is_held(const struct override_file *file);

bool override_file_write(const struct override_file *file, const char *previous, const char *set,
                         struct error *error);

/* Gives the two values, which the caller frees. Both are NULL if no change is recorded. */
bool override_file_read(const struct override_file *file, char **previous, char **set,
                        struct error *error);

bool override_file_remove(const struct override_file *file, struct error *error);

/* Releases both locks. It does nothing to a closed file. */
void override_file_close(struct override_file *file);

struct override_state override_file_state(const char *socket, enum tunable tunable);
