/* The settings of an [ontap NAME] section. */
#pragma once

#include "collectors/ontap/definitions/catalog.h"
#include "config/http_settings.h"

/* The object files that a user has added, and the catalog that they make. */
struct ontap_definitions {
    char *path; /* NULL for the default */
    struct ontap_catalog catalog;
};

/* Past these, `ontap report` has a finding. */
struct ontap_limits {
    double disk_iops;
    int64_t disk_throughput; /* bytes a second */
    int64_t latency;
    double queue_full; /* a second */
    double busy;       /* percent */
    double full;       /* percent */
    struct strlist parallel_domains;
};

struct ontap_settings {
    struct http_target target; /* first, for HTTP_SETTING_ROWS */
    enum ontap_api api;
    struct strlist objects; /* empty for those that their files enable */
    double latency_io_reqd;
    int64_t batch_size;
    int64_t schema_interval;
    int64_t listing_interval;
    struct ontap_definitions definitions;
    struct ontap_limits limits;
};

extern const struct setting ONTAP_SETTINGS[];

/* Checks the settings together, and reads the catalog. */
bool ontap_settings_check(struct ontap_settings *settings, struct error *error);
