/* The settings of a Ceph daemon that a probe may change while it runs. */
#pragma once

#include <stdbool.h>

/*
 * They are changed in this order and restored in reverse, and neither continues past a failure. A
 * history that is both large and kept for the usual ten minutes would fill the daemon's memory.
 */
enum tunable {
    TUNE_OSD_DURATION,
    TUNE_OSD_SIZE,
    TUNE_MDS_DURATION,
    TUNE_MDS_SIZE,
    TUNE_MESSAGE_LOG,
    TUNABLE_COUNT,
};

#define TUNABLE_BIT(tunable) (1U << (tunable))

struct tuning {
    const char *setting;
    const char *wanted;
    bool at_least; /* a larger value is left as it is */
};

extern const struct tuning TUNINGS[TUNABLE_COUNT];

/* Whether a setting that has this value needs no change. */
bool tuning_is_satisfied(const struct tuning *tuning, const char *value);
