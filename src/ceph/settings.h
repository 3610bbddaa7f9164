/* The [ceph] section: where this node's Ceph daemons are, and what a probe may do to them. */
#pragma once

#include "config/setting.h"

struct ceph_settings {
    struct strlist sockets; /* shell patterns */
    char *conf;             /* for Ceph's own programs */
    char *user;             /* likewise; NULL for their default */
    bool tune_history;
};

extern const struct setting CEPH_SETTINGS[];
