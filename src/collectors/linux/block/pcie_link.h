/* The PCI Express link of an NVMe drive, from sysfs. */
#pragma once

#include "host/kernel_reader.h"

/* An unknown value is NAN. Speeds are in bits per second, for each lane. */
struct pcie_link {
    double speed;
    double width;
    double max_speed; /* what both the drive and the port above it can do */
    double max_width;
    double errors; /* of all severities, as counted at both ends */
};

#define UNKNOWN_PCIE_LINK ((struct pcie_link){NAN, NAN, NAN, NAN, NAN})

/*
 * Adds the link of the namespace or path in `directory` to those of the same drive. Errors add up,
 * and of the rest, the slowest link's values are kept.
 */
void pcie_link_add(struct pcie_link *link, struct kernel_reader *reader, const char *directory);
