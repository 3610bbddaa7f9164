/*
 * The collector of NetApp ONTAP's performance counters. Its settings are a struct ontap_settings.
 */
#pragma once

#include "pipeline/collector.h"

extern const struct collector_type ONTAP;
