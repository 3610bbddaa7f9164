/* The command lines of Ceph's own programs, `ceph` and `rados`. */
#pragma once

#include "ceph/settings.h"

/* Fills an empty `argv` with the program, and the options for `conf` and `user` in [ceph]. */
void ceph_command_begin(struct strlist *argv, const char *program,
                        const struct ceph_settings *settings);

/* Appends "--OPTION=VALUE" as one word, so that a value that starts with a dash is no option. */
void ceph_command_add_option(struct strlist *argv, const char *option, struct span value);

/* Appends each of the space-separated `words`. */
void ceph_command_add_words(struct strlist *argv, const char *words);
