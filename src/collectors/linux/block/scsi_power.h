/*
 * Asks a SCSI drive whether it is spun down, with REQUEST SENSE, which leaves it so. smartctl's
 * "-n standby" does this only from version 7.2, and overlooks a drive that has been stopped.
 */
#pragma once

#include "base/io/blocking_call.h"
#include "base/span.h"

/* Starts the request for the device at `path` on an idle `call`. False if there is no thread. */
bool scsi_power_start(struct blocking_call *call, const char *path);

/* Frees that call's finished job. False too if the drive could not be asked. */
bool scsi_power_take_is_asleep(void *job);

/* What sense data says, in the fixed or the descriptor format. */
bool scsi_sense_means_asleep(struct span sense);
