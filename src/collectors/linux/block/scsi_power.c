#include "collectors/linux/block/scsi_power.h"

#include <limits.h>
#include <scsi/sg.h>
#include <sys/ioctl.h>

#include "base/io/file.h"

/* As long as smartctl allows, since the kernel resets a drive whose command times out. */
#define COMMAND_TIMEOUT MINUTE

enum {
    REQUEST_SENSE = 0x03,
    SENSE_SIZE = 18,
    FORMAT_MASK = 0x7e,
    FIXED_FORMAT = 0x70,
    FIXED_CODE_OFFSET = 12,
    DESCRIPTOR_FORMAT = 0x72,
    DESCRIPTOR_CODE_OFFSET = 2,
};

/* Additional sense codes with their qualifiers. The idle states, whose disks turn, are not here. */
static const unsigned ASLEEP_CODES[] = {
    0x5e00,         /* low power condition on */
    0x5e02, 0x5e04, /* standby, by timer or by command */
    0x5e09, 0x5e0a, /* standby_y, likewise */
    0x0402, 0x0411, /* stopped, or waiting for leave to spin up */
};

struct power_request {
    bool is_asleep;
    char path[];
};

bool scsi_sense_means_asleep(struct span sense)
{
    const unsigned char *bytes = (const unsigned char *)sense.data;
    const unsigned format = sense.length > 0 ? bytes[0] & FORMAT_MASK : 0;
    const size_t offset = format == FIXED_FORMAT ? FIXED_CODE_OFFSET : DESCRIPTOR_CODE_OFFSET;

    if ((format != FIXED_FORMAT && format != DESCRIPTOR_FORMAT) || sense.length < offset + 2)
        return false;
    for (size_t i = 0; i < COUNT_OF(ASLEEP_CODES); i++)
        if (((unsigned)bytes[offset] << CHAR_BIT | bytes[offset + 1]) == ASLEEP_CODES[i])
            return true;
    return false;
}

static void request_sense(void *job)
{
    struct power_request *request = job;
    unsigned char command[] = {REQUEST_SENSE, 0, 0, 0, SENSE_SIZE, 0};
    char sense[SENSE_SIZE] = {0};
    struct sg_io_hdr header = {
        .interface_id = 'S',
        .dxfer_direction = SG_DXFER_FROM_DEV,
        .cmd_len = sizeof command,
        .dxfer_len = sizeof sense,
        .dxferp = sense,
        .cmdp = command,
        .timeout = COMMAND_TIMEOUT / MILLISECOND,
    };
    int fd = open(request->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

    request->is_asleep = fd >= 0 && ioctl(fd, SG_IO, &header) == 0 &&
                         (header.info & SG_INFO_OK_MASK) == SG_INFO_OK &&
                         scsi_sense_means_asleep((struct span){sense, sizeof sense});
    file_close(&fd);
}

bool scsi_power_start(struct blocking_call *call, const char *path)
{
    const size_t size = strlen(path) + 1;
    struct power_request *request = xcalloc(1, sizeof *request + size);

    memcpy(request->path, path, size);
    return blocking_call_start(call, request, request_sense, free);
}

bool scsi_power_take_is_asleep(void *job)
{
    const bool is_asleep = ((const struct power_request *)job)->is_asleep;

    free(job);
    return is_asleep;
}
