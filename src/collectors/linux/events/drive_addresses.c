/*
 * A device's link in sysfs spells out the way to it:
 *
 *     ../../devices/pci0000:00/0000:00:1f.2/ata3/host2/target2:0:0/2:0:0:0/block/sdb
 *     ../../devices/pci0000:5d/0000:5d:00.0/0000:5e:00.0/nvme/nvme5/nvme2c5n1
 */
#include "collectors/linux/events/drive_addresses.h"

#include <inttypes.h>

#include "base/text.h"
#include "host/topology.h"

#define PCI_ADDRESS "*[0-9a-f]:[0-9a-f][0-9a-f]:[0-9a-f][0-9a-f].[0-7]"
#define SCSI_ADDRESS "[0-9]*:*:*:*"

/* An ATA device is numbered by its link behind a port multiplier, or else as master or slave. */
static void add_ata_device(const char *port, const char *scsi_address, struct strlist *addresses)
{
    enum {
        HOST,
        CHANNEL,
        TARGET,
        COUNT
    };
    uint64_t numbers[COUNT];
    struct span rest = span_of(scsi_address);
    struct span part;

    for (size_t i = 0; i < COUNT; i++)
        if (!span_next(&rest, ':', &part) || !span_to_u64(part, &numbers[i]))
            return;
    strlist_format(addresses, "%s.%02" PRIu64, port, numbers[CHANNEL] + numbers[TARGET]);
}

static void add_steps(const struct strlist *steps, struct strlist *addresses)
{
    const char *ata_port = NULL;
    const char *pci_port = NULL;
    const char *pci_device = NULL;
    bool is_scsi = false;

    /* The last step is the device itself. */
    for (size_t i = 0; i + 1 < steps->count; i++) {
        const char *step = steps->items[i];
        if (text_matches(PCI_ADDRESS, step)) {
            pci_port = pci_device;
            pci_device = step;
        } else if (text_matches("ata[0-9]*", step)) {
            ata_port = step;
            strlist_add(addresses, step);
        } else if (text_matches(SCSI_ADDRESS, step)) {
            is_scsi = true;
            strlist_add(addresses, step);
            if (ata_port != NULL)
                add_ata_device(ata_port, step, addresses);
        } else if (text_matches("session[0-9]*", step)) {
            strlist_add(addresses, step);
            strlist_format(addresses, "connection%s:0", step + strlen("session"));
        } else if (text_matches("nvme[0-9]*", step) || text_matches("target[0-9]*", step) ||
                   text_matches("rport-*", step)) {
            strlist_add(addresses, step);
        }
    }
    /* The PCI device above a SCSI drive is its adapter, whose faults are not the drive's. */
    if (!is_scsi && pci_device != NULL)
        strlist_add(addresses, pci_device);
    if (!is_scsi && pci_port != NULL)
        strlist_add(addresses, pci_port);
}

void drive_addresses_read(struct kernel_reader *reader, const char *name, struct strlist *addresses)
{
    char *directory = block_directory(name);
    /* The same link is in sys/block, but a snapshot has a directory in its place. */
    char *link = xformat("sys/class/block/%s", basename(directory));
    char *target = root_link(reader->root, link);
    struct strlist steps = {0};
    struct span number;

    if (kernel_read_text(reader, &number, "%s/dev", directory) && number.length > 0 &&
        strspn(number.data, "0123456789:") == number.length)
        strlist_add_span(addresses, number);
    for (struct span rest = span_of(target != NULL ? target : ""), step;
         span_next(&rest, '/', &step);)
        strlist_add_span(&steps, step);
    add_steps(&steps, addresses);
    strlist_free(&steps);
    free(target);
    free(link);
    free(directory);
}
