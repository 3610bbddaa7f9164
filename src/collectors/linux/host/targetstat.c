/* targetstat: commands and bytes for each backstore of LIO, the kernel's SCSI target. */
#include "collectors/linux/linux.h"
#include "host/counter.h"
#include "host/kernel_reader.h"
#include "pipeline/instance_table.h"
#include "pipeline/point.h"

/* clang-format off */
static const struct tag_info TAG_LIST[] = {
    {"backstore", "Its name"},
    {"plugin", "Its kind, such as iblock or fileio"},
    {0},
};

static const struct field_info FIELD_LIST[] = {
    {"commands", RATE(PER_SECOND), "SCSI commands"},
    {"read_bytes", RATE(BYTES_PER_SECOND), "Bytes read. The kernel counts whole MiB"},
    {"write_bytes", RATE(BYTES_PER_SECOND), "Bytes written. The kernel counts whole MiB"},
    {"resets", RUNNING_TOTAL(NONE), "LUN resets"},
    {0},
};

static const struct measurement MEASUREMENTS[] = {
    {"targetstat", "Each backstore of LIO, the kernel's SCSI target",
     TAG_LIST, FIELD_LIST},
    {0},
};
/* clang-format on */

/* It holds a directory for each virtual HBA, such as iblock_0, and those hold the backstores. */
#define HBAS "sys/kernel/config/target/core"
#define STATISTIC_PATH HBAS "/%s/statistics/scsi_lu/%s"

static const struct {
    const char *field;
    const char *file;
    double unit;
} COUNTERS[] = {
    {"commands", "num_cmds", 1},
    {"read_bytes", "read_mbytes", MIB},
    {"write_bytes", "write_mbytes", MIB},
};

struct backstore {
    struct instance_entry entry; /* named HBA/BACKSTORE */
    struct kernel_counter counters[COUNT_OF(COUNTERS)];
};

struct targetstat {
    struct kernel_reader reader;
    struct instance_table backstores;
};

/*
 * targetcli keeps names unique only among the backstores of one plugin, so that is a tag too. The
 * HBA's number is not, since it can change when the configuration is restored.
 */
static void set_series_key(struct collector *collector, struct backstore *backstore,
                           const char *hba, const char *name)
{
    const char *number = strrchr(hba, '_');
    char *plugin = xstrndup(hba, number != NULL ? (size_t)(number - hba) : strlen(hba));
    const struct tag tags[] = {{"backstore", name}, {"plugin", plugin}};

    point_key(collector, &backstore->entry.key, "targetstat", tags, COUNT_OF(tags));
    free(plugin);
}

static void report_backstore(struct collector *collector, const char *hba, const char *name)
{
    struct targetstat *state = collector->state;
    char *path = xformat("%s/%s", hba, name);
    struct backstore *backstore = instance_table_get(&state->backstores, span_of(path));

    if (backstore == NULL) {
        free(path);
        return;
    }
    if (!backstore->entry.known)
        set_series_key(collector, backstore, hba, name);
    point_begin(collector, &backstore->entry.key);
    for (size_t i = 0; i < COUNT_OF(COUNTERS); i++) {
        const double value =
            kernel_read_number(&state->reader, STATISTIC_PATH, path, COUNTERS[i].file);
        const double rate = counter_rate(&backstore->counters[i], value, collector->tick.mono);
        point_rounded(collector, COUNTERS[i].field, rate * COUNTERS[i].unit);
    }
    point_rounded(collector, "resets",
                  kernel_read_number(&state->reader, STATISTIC_PATH, path, "resets"));
    point_end(collector);
    free(path);
}

/* Entries that are not backstores have no statistics, and so give no point. */
static void report_hba(struct collector *collector, struct kernel_reader *reader, const char *hba)
{
    struct strlist names = {0};

    kernel_list(reader, &names, HBAS "/%s", hba);
    for (size_t i = 0; i < names.count; i++)
        if (collector_selects(collector, names.items[i]))
            report_backstore(collector, hba, names.items[i]);
    strlist_free(&names);
}

static enum sample_result sample_targetstat(struct collector *collector, struct error *error)
{
    struct targetstat *state = collector->state;
    struct strlist hbas = {0};

    (void)error;
    kernel_reader_begin(&state->reader, collector->root, collector->status);
    state->backstores.entry_size = sizeof(struct backstore);
    instance_table_begin(&state->backstores, collector->tick.mono);
    kernel_list(&state->reader, &hbas, HBAS);
    for (size_t i = 0; i < hbas.count; i++)
        report_hba(collector, &state->reader, hbas.items[i]);
    instance_table_end(&state->backstores);
    kernel_reader_end(&state->reader);
    strlist_free(&hbas);
    return SAMPLE_DONE;
}

static void close_targetstat(struct collector *collector)
{
    struct targetstat *state = collector->state;

    kernel_reader_free(&state->reader);
    instance_table_free(&state->backstores);
}

const struct collector_type TARGETSTAT = {
    .name = "targetstat",
    .measurements = MEASUREMENTS,
    .reads_root = true,
    .interval = "10s",
    .exclude = "",
    .state_size = sizeof(struct targetstat),
    .sample = sample_targetstat,
    .close = close_targetstat,
};
