/* The [ceph] section: where this node's Ceph daemons are, and what a probe may do to them. */
#pragma once

#include "config/shared_section.h"

struct ceph_settings {
    struct strlist sockets; /* shell patterns */
    char *conf;             /* for Ceph's own programs */
    char *user;             /* likewise; NULL for their default */
    bool tune_history;
};

/* Its values are a struct ceph_settings. */
extern const struct shared_section CEPH_SECTION;
