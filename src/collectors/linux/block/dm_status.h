/* Parses the status text of a device-mapper target, as `dmsetup status` prints it. */
#pragma once

#include "base/span.h"

/* A value that the target does not have is NAN. */
struct dm_health {
    double data_percent; /* thin-pool */
    double metadata_percent;
    double failed;
    double paths; /* multipath */
    double paths_up;
    double disks; /* raid and mirror */
    double degraded;
    double sync_percent;
    double mismatches;
};

/* Whether targets of this type, such as "thin-pool", have a state to report. */
bool dm_status_is_reported(struct span target);

/* False if the text is not in the form that the target prints. */
bool dm_status_parse(struct span target, struct span text, struct dm_health *health);
