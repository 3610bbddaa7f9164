#include "collectors/linux/block/pcie_link.h"

/* Below a namespace's directory: its controller's PCI function, and the port above that. */
#define FUNCTION "device/device"
#define PORT FUNCTION "/.."

#define GIGATRANSFER 1e9

/* A device that has dropped off the bus reads as all ones, which gives a greater width. */
enum {
    MOST_LANES = 32
};

static const struct {
    const char *file;
    struct kernel_key total;
} ERROR_FILES[] = {
    {"aer_dev_correctable", {"TOTAL_ERR_COR"}},
    {"aer_dev_nonfatal", {"TOTAL_ERR_NONFATAL"}},
    {"aer_dev_fatal", {"TOTAL_ERR_FATAL"}},
};

/* The file holds "8.0 GT/s PCIe", "8 GT/s" or "Unknown". */
static double read_speed(struct kernel_reader *reader, const char *directory, const char *file)
{
    struct span text;
    double gigatransfers = NAN;

    kernel_read_text(reader, &text, "%s/%s", directory, file);
    kernel_parse_numbers(&text, &gigatransfers, 1);
    return span_contains(text, "GT/s") ? gigatransfers * GIGATRANSFER : NAN;
}

static double read_width(struct kernel_reader *reader, const char *directory, const char *file)
{
    const double lanes = kernel_read_number(reader, "%s/%s", directory, file);

    return lanes > 0 && lanes <= MOST_LANES ? lanes : NAN;
}

/* The files are there only if the kernel, and not the firmware, handles the errors. */
static void add_errors(struct pcie_link *link, struct kernel_reader *reader, const char *directory,
                       const char *end)
{
    for (size_t i = 0; i < COUNT_OF(ERROR_FILES); i++) {
        double count = NAN;
        if (!kernel_read_keys(reader, &ERROR_FILES[i].total, 1, &count, "%s/%s/%s", directory, end,
                              ERROR_FILES[i].file))
            return;
        if (!isnan(count))
            link->errors = fmax(link->errors, 0) + count;
    }
}

void pcie_link_add(struct pcie_link *link, struct kernel_reader *reader, const char *directory)
{
    add_errors(link, reader, directory, FUNCTION);
    add_errors(link, reader, directory, PORT);

    const double speed = read_speed(reader, directory, FUNCTION "/current_link_speed");
    if (isnan(speed))
        return;
    const double width = read_width(reader, directory, FUNCTION "/current_link_width");
    if (speed * width >= link->speed * link->width)
        return;
    link->speed = speed;
    link->width = width;
    link->max_speed = read_speed(reader, directory, FUNCTION "/max_link_speed");
    link->max_speed = fmin(link->max_speed, read_speed(reader, directory, PORT "/max_link_speed"));
    link->max_width = read_width(reader, directory, FUNCTION "/max_link_width");
    link->max_width = fmin(link->max_width, read_width(reader, directory, PORT "/max_link_width"));
}
