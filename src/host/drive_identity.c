#include "host/drive_identity.h"

#include <limits.h>

#include "base/text.h"
#include "host/osd_drives.h"
#include "host/topology.h"

#define ENCLOSURE_LINK_PREFIX "enclosure_device:"

/* Offsets and sizes in SCSI's Vital Product Data pages. Page 0x89 holds ATA's IDENTIFY data. */
enum {
    VPD_LENGTH_OFFSET = 2,
    VPD_HEADER_SIZE = 4,
    ATA_IDENTIFY_OFFSET = 60,
    ATA_FIRMWARE_OFFSET = ATA_IDENTIFY_OFFSET + 46,
    ATA_FIRMWARE_SIZE = 8,
    ATA_MODEL_OFFSET = ATA_IDENTIFY_OFFSET + 54,
    ATA_MODEL_SIZE = 40,
};

const char *const DRIVE_TAG_KEYS[DRIVE_TAG_COUNT + 1] = {
    [DRIVE_MODEL] = "model",       [DRIVE_SERIAL] = "serial", [DRIVE_WWN] = "wwn",
    [DRIVE_FIRMWARE] = "firmware", [DRIVE_SLOT] = "slot",     [DRIVE_ENCLOSURE] = "enclosure",
    [DRIVE_OSD] = "osd",
};

/* Text files below a drive's directory. Each driver has its own; the first that exists counts. */
static const struct {
    enum drive_tag tag;
    const char *path;
} TEXT_FILES[] = {
    {DRIVE_MODEL, "device/model"},  {DRIVE_SERIAL, "device/serial"},
    {DRIVE_WWN, "device/wwid"},     {DRIVE_WWN, "wwid"},
    {DRIVE_FIRMWARE, "device/rev"}, {DRIVE_FIRMWARE, "device/firmware_rev"},
};

static void add_nvme_path(struct drive_index *index, const char *name)
{
    char *head = nvme_path_head(name);

    if (head == NULL)
        return;
    struct strlist *paths = map_get(&index->nvme_paths, span_of(head));
    if (paths == NULL) {
        paths = xcalloc(1, sizeof *paths);
        map_put(&index->nvme_paths, span_of(head), paths);
    }
    strlist_add(paths, name);
    free(head);
}

static void read_pci_slots(struct drive_index *index, struct kernel_reader *reader)
{
    struct strlist slots = {0};
    struct span address;

    kernel_list(reader, &slots, "sys/bus/pci/slots");
    for (size_t i = 0; i < slots.count; i++)
        if (kernel_read_text(reader, &address, "sys/bus/pci/slots/%s/address", slots.items[i]) &&
            map_get(&index->pci_slots, address) == NULL)
            map_put(&index->pci_slots, address, xstrdup(slots.items[i]));
    strlist_free(&slots);
}

void drive_index_refresh(struct drive_index *index, struct kernel_reader *reader)
{
    drive_index_free(index);
    block_list_devices(reader->root, &index->devices);
    for (size_t i = 0; i < index->devices.count; i++)
        add_nvme_path(index, index->devices.items[i]);
    read_pci_slots(index, reader);
    osd_drives_read(reader->root, &index->osds);
}

static void free_paths(void *paths)
{
    strlist_free(paths);
    free(paths);
}

void drive_index_free(struct drive_index *index)
{
    strlist_free(&index->devices);
    map_free(&index->nvme_paths, free_paths);
    map_free(&index->pci_slots, free);
    map_free(&index->osds, free);
}

const struct strlist *drive_index_paths(const struct drive_index *index, const char *name)
{
    return map_get(&index->nvme_paths, span_of(name));
}

/* Drives pad their strings with spaces or NULs, and a WWN can hold several such strings. */
static void set_tag(struct drive_identity *identity, enum drive_tag tag, struct span text)
{
    struct buf unpadded = {0};
    struct buf printable = {0};

    for (size_t i = 0; i < text.length; i++) {
        const bool is_repeated_space = i > 0 && text.data[i] == ' ' && text.data[i - 1] == ' ';
        if (text.data[i] != '\0' && !(is_repeated_space && tag == DRIVE_WWN))
            buf_add_char(&unpadded, text.data[i]);
    }
    text_add_storable(&printable, span_trim(buf_span(&unpadded)));
    free(identity->tags[tag]);
    identity->tags[tag] = printable.length > 0 ? buf_release(&printable) : NULL;
    buf_free(&printable);
    buf_free(&unpadded);
}

/* The contents of a VPD page, with its header. The kernel keeps a copy, so no command is sent. */
static bool read_vpd_page(struct kernel_reader *reader, const char *directory, const char *file,
                          struct span *page)
{
    if (!kernel_read_text(reader, page, "%s/device/%s", directory, file))
        return false;
    *page = buf_span(&reader->text);
    const unsigned char *bytes = (const unsigned char *)page->data;
    size_t size = VPD_HEADER_SIZE;
    if (page->length >= VPD_HEADER_SIZE)
        size += (size_t)bytes[VPD_LENGTH_OFFSET] << CHAR_BIT | bytes[VPD_LENGTH_OFFSET + 1];
    if (page->length < size) {
        kernel_reject(reader, "is truncated");
        return false;
    }
    page->length = size;
    return true;
}

/* ATA stores its strings with each pair of bytes swapped. */
static void set_ata_tag(struct drive_identity *identity, enum drive_tag tag, const char *swapped,
                        size_t size)
{
    char text[ATA_MODEL_SIZE];

    for (size_t i = 0; i < size; i++)
        text[i] = swapped[i ^ 1];
    set_tag(identity, tag, (struct span){text, size});
}

/* SCSI's own files cut a SATA drive's model to 16 characters, and its firmware revision to 4. */
static void read_vpd_tags(struct drive_identity *identity, struct kernel_reader *reader,
                          const char *directory)
{
    struct span page;

    if (read_vpd_page(reader, directory, "vpd_pg80", &page))
        set_tag(identity, DRIVE_SERIAL, span_after(page, VPD_HEADER_SIZE));
    if (read_vpd_page(reader, directory, "vpd_pg89", &page) &&
        page.length >= ATA_MODEL_OFFSET + ATA_MODEL_SIZE) {
        set_ata_tag(identity, DRIVE_MODEL, page.data + ATA_MODEL_OFFSET, ATA_MODEL_SIZE);
        set_ata_tag(identity, DRIVE_FIRMWARE, page.data + ATA_FIRMWARE_OFFSET, ATA_FIRMWARE_SIZE);
    }
}

/* The link's target ends in "enclosure/ADDRESS/SLOT". */
static void read_enclosure_id(struct drive_identity *identity, struct kernel_reader *reader,
                              const char *directory, const char *link)
{
    char *path = xformat("%s/device/%s", directory, link);
    char *target = root_link(reader->root, path);
    char *slot = target != NULL ? strrchr(target, '/') : NULL;
    struct span id;

    if (slot != NULL) {
        *slot = '\0';
        if (kernel_read_text(reader, &id, "sys/class/enclosure/%s/id", basename(target)))
            set_tag(identity, DRIVE_ENCLOSURE, id);
    }
    free(target);
    free(path);
}

/* The ses module links a SCSI drive to the slot of its enclosure. */
static void read_enclosure_slot(struct drive_identity *identity, struct kernel_reader *reader,
                                const char *directory)
{
    struct strlist entries = {0};

    kernel_list(reader, &entries, "%s/device", directory);
    for (size_t i = 0; i < entries.count; i++) {
        struct span slot = span_of(entries.items[i]);
        if (!span_strip_prefix(&slot, ENCLOSURE_LINK_PREFIX))
            continue;
        set_tag(identity, DRIVE_SLOT, slot);
        read_enclosure_id(identity, reader, directory, entries.items[i]);
    }
    strlist_free(&entries);
}

/* An NVMe controller's address is that of its PCI slot, a dot, and a function number. */
static void read_pci_slot(struct drive_identity *identity, struct kernel_reader *reader,
                          const struct drive_index *index, const char *name)
{
    const struct strlist *paths = drive_index_paths(index, name);
    char *directory = block_directory(paths != NULL ? paths->items[0] : name);
    struct span address;
    struct span slot_address;

    if (kernel_read_text(reader, &address, "%s/device/address", directory) &&
        span_next(&address, '.', &slot_address)) {
        const char *slot = map_get(&index->pci_slots, slot_address);
        if (slot != NULL)
            set_tag(identity, DRIVE_SLOT, span_of(slot));
    }
    free(directory);
}

/* Returns whether the drive has such a file. */
static bool start_virtio_serial(struct drive_identity *identity, struct root *root,
                                const char *directory)
{
    char *path = xformat("%s/serial", directory);
    struct stat status;
    const bool found = root_stat(root, path, &status);

    if (found)
        device_attribute_start(&identity->virtio_serial, root, path);
    free(path);
    return found;
}

void drive_identity_read(struct drive_identity *identity, struct kernel_reader *reader,
                         const struct drive_index *index, const char *name)
{
    char *directory = block_directory(name);
    const bool keeps_serial = start_virtio_serial(identity, reader->root, directory);
    const char *osds = map_get(&index->osds, span_of(name));
    struct span text;

    for (enum drive_tag tag = 0; tag < DRIVE_TAG_COUNT; tag++)
        if (identity->tags[tag] != NULL && (tag != DRIVE_SERIAL || !keeps_serial))
            set_tag(identity, tag, span_of(""));
    /* A device with no hardware behind it, such as a loop device, has nothing more to read. */
    char *device = xformat("%s/device", directory);
    if (root_has_directory(reader->root, device)) {
        read_vpd_tags(identity, reader, directory);
        for (size_t i = 0; i < COUNT_OF(TEXT_FILES); i++)
            if (identity->tags[TEXT_FILES[i].tag] == NULL &&
                kernel_read_text(reader, &text, "%s/%s", directory, TEXT_FILES[i].path))
                set_tag(identity, TEXT_FILES[i].tag, text);
        read_enclosure_slot(identity, reader, directory);
        read_pci_slot(identity, reader, index, name);
    }
    if (osds != NULL)
        set_tag(identity, DRIVE_OSD, span_of(osds));
    free(device);
    free(directory);
}

bool drive_identity_wait(struct drive_identity *identity, struct root *root, int64_t deadline)
{
    struct buf serial = {0};
    const enum lookup result =
        device_attribute_wait(&identity->virtio_serial, root, deadline, &serial);

    if (result == LOOKUP_FOUND)
        set_tag(identity, DRIVE_SERIAL, buf_span(&serial));
    buf_free(&serial);
    return result != LOOKUP_PENDING;
}

bool drive_serial_is_blank(const char *serial)
{
    return serial == NULL || serial[strspn(serial, "0 -")] == '\0';
}

/* One is "naa.5000000000000000", whose first digit is its format, or "t10.ATA MODEL SERIAL". */
bool drive_wwn_is_blank(const char *wwn)
{
    if (wwn == NULL)
        return true;
    const char *last_word = strrchr(wwn, ' ');
    const char *dot = strchr(wwn, '.');
    if (last_word != NULL)
        return drive_serial_is_blank(last_word);
    return drive_serial_is_blank(dot != NULL && dot[1] != '\0' ? dot + 2 : wwn);
}

void drive_identity_free(struct drive_identity *identity)
{
    for (enum drive_tag tag = 0; tag < DRIVE_TAG_COUNT; tag++)
        free(identity->tags[tag]);
    device_attribute_free(&identity->virtio_serial);
    *identity = (struct drive_identity){0};
}
