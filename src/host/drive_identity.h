/* Which physical drive a name such as sdc stands for, from files that any user may read. */
#pragma once

#include "base/containers/map.h"
#include "base/process/capability.h"
#include "host/device_attribute.h"
#include "host/kernel_reader.h"

/* The exception is the tag `osd`: only Ceph's own user may enter an OSD's directory. */
#define DRIVE_IDENTITY_CAPABILITIES (CAPABILITY(CAP_DAC_READ_SEARCH) | CAPABILITY(CAP_DAC_OVERRIDE))

enum drive_tag {
    DRIVE_MODEL,
    DRIVE_SERIAL,
    DRIVE_WWN,
    DRIVE_FIRMWARE,
    DRIVE_SLOT,
    DRIVE_ENCLOSURE,
    DRIVE_OSD,
    DRIVE_TAG_COUNT,
};

/* The tags' keys, in the same order. The list ends in NULL. */
extern const char *const DRIVE_TAG_KEYS[DRIVE_TAG_COUNT + 1];

/* The same, as rows for the catalogue. */
/* clang-format off */
#define DRIVE_TAG_ROWS                                                                \
    {"model", "As the drive reports it"},                                             \
    {"serial", "As the drive reports it"},                                            \
    {"firmware", "As the drive reports it"},                                          \
    {"wwn", "The kernel's wwid, such as naa.5000c500a1b2c3d4"},                       \
    {"slot", "Its slot in a SCSI enclosure, or the PCI slot of an NVMe drive"},       \
    {"enclosure", "The id of that SCSI enclosure"},                                   \
    {"osd", "The Ceph OSDs whose data, database or log is on the drive, joined by |"}
/* clang-format on */

/* What is looked up once for all drives. A zeroed one is empty. */
struct drive_index {
    struct strlist devices; /* all whole devices */
    struct map nvme_paths;  /* from a namespace's name to a strlist of its paths */
    struct map pci_slots;   /* from a PCI address such as 0000:5e:00 to its slot's name */
    struct map osds;        /* see host/osd_drives.h */
};

/* A zeroed one is unknown. */
struct drive_identity {
    char *tags[DRIVE_TAG_COUNT]; /* NULL where unknown */
    struct device_attribute virtio_serial;
};

void drive_index_refresh(struct drive_index *index, struct kernel_reader *reader);
void drive_index_free(struct drive_index *index);

/* The paths of an NVMe namespace under native multipath, or NULL. */
const struct strlist *drive_index_paths(const struct drive_index *index, const char *name);

/* Reads a whole drive's identity anew. Call drive_identity_wait before using it. */
void drive_identity_read(struct drive_identity *identity, struct kernel_reader *reader,
                         const struct drive_index *index, const char *name);

/*
 * A virtio disk is asked for its serial number at each read. This waits for the answer, at most
 * until monotonic time `deadline`. False if there is none; the last known number then stays.
 */
bool drive_identity_wait(struct drive_identity *identity, struct root *root, int64_t deadline);

/* Whether a serial number or WWN is NULL or only zeros, as on many drives of some cheap models. */
bool drive_serial_is_blank(const char *serial);
bool drive_wwn_is_blank(const char *wwn);

void drive_identity_free(struct drive_identity *identity);
