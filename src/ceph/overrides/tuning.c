#include "ceph/overrides/tuning.h"

#include <stdlib.h>
#include <string.h>

/*
 * A history loses nothing while its size is never reached and its duration exceeds the gap between
 * polls plus the slowest op. Every poll dumps all of it, so it should be no longer than that. An
 * MDS update counts as running until the journal commits, which takes up to five seconds.
 */
const struct tuning TUNINGS[TUNABLE_COUNT] = {
    [TUNE_OSD_DURATION] = {"osd_op_history_duration", "5"},
    [TUNE_OSD_SIZE] = {"osd_op_history_size", "100000", true},
    [TUNE_MDS_DURATION] = {"mds_op_history_duration", "12"},
    [TUNE_MDS_SIZE] = {"mds_op_history_size", "100000", true},
    [TUNE_MESSAGE_LOG] = {"debug_ms", "1/1", true},
};

bool tuning_is_satisfied(const struct tuning *tuning, const char *value)
{
    return strcmp(value, tuning->wanted) == 0 ||
           (tuning->at_least && strtod(value, NULL) >= strtod(tuning->wanted, NULL));
}
