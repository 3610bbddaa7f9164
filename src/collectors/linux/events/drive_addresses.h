/* The other names by which the kernel's messages call a drive. */
#pragma once

#include "host/kernel_reader.h"

/*
 * Appends a whole device's number, such as 8:32, and the addresses on the way to it, such as ata3,
 * ata3.00, 2:0:1:0, nvme5 or 0000:5e:00.0. Several drives may lie behind one address.
 */
void drive_addresses_read(struct kernel_reader *reader, const char *name,
                          struct strlist *addresses);
