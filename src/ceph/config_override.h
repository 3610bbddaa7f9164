/*
 * Changing a daemon's setting for as long as any probe needs it.
 *
 * The old value lies in a file beside the daemon's socket, which every holder keeps locked. So
 * probes of any process and any configuration find each other, the last to leave puts the value
 * back, and an unlocked file is the mark of a crash. Like the change, the file goes at a reboot.
 */
#pragma once

#include "base/error.h"
#include "ceph/settings.h"

/*
 * They are put back from last to first, and not past a failure: a history that is still large must
 * not last for its usual ten minutes again.
 */
enum tunable {
    TUNE_OSD_DURATION,
    TUNE_OSD_SIZE,
    TUNE_MDS_DURATION,
    TUNE_MDS_SIZE,
    TUNE_MDS_LOG,
    TUNABLE_COUNT,
};

struct tuning {
    const char *setting;
    const char *wanted;
    bool at_least; /* a larger value serves too */
};

extern const struct tuning TUNINGS[TUNABLE_COUNT];

/* A zeroed one is not held. */
struct config_override {
    const char *socket; /* borrowed */
    enum tunable tunable;
    char *path;
    int fd;
};

/* These block until the daemon has answered. */

/* A setting's value, which the caller frees, or NULL. */
char *config_override_read_setting(const char *socket, const char *setting, struct error *error);

/* Gives the setting its wanted value. Repeat it if the daemon restarts; release it in any case. */
bool config_override_apply(struct config_override *override, const char *socket,
                           enum tunable tunable, struct error *error);

/* Lets go of a daemon's leases. What cannot be put back is logged, and left to
 * config_override_recover. */
void config_override_release(struct config_override overrides[TUNABLE_COUNT]);

/* Puts back what crashed probes left changed. With none, it talks to no daemon. */
void config_override_recover(const struct ceph_settings *settings);
