#include "collectors/ontap/definitions/field_quantity.h"

/* These names have one unit in all objects. A counter that has another is converted. */
/* clang-format off */
static const struct quantity_rule QUANTITIES[] = {
    {"*latency resource_latency_*", GAUGE(MICROSECONDS)},
    {"*_percent *busy *_util *_utilization *_align_histo cp_phase_times read_io_type "
     "sequential_reads sequential_writes usage", GAUGE(PERCENT)},
    {"*_data *throughput ?x_bytes bytes_read bytes_written", RATE(BYTES_PER_SECOND)},
    {"ops *_ops *_iops *_rate total_transfers user_reads user_writes user_*_blocks cp_reads "
     "queue_full sent_errors recv_errors *_packet *msg_total accesses *_replaced evicts inserts "
     "invalidates hit miss hit_* miss_*", RATE(PER_SECOND)},
    {"size size_* space_*", GAUGE(BYTES)},
    {"uptime", RUNNING_TOTAL(SECONDS)},
    {NULL, GAUGE(NONE)},
};
/* clang-format on */

struct quantity field_quantity(const struct ontap_object *object, const char *name)
{
    const struct name_rule *type = name_rules_match(&object->types, name);
    const struct name_rule *unit = name_rules_match(&object->units, name);
    struct quantity quantity = quantity_by_name(QUANTITIES, name);

    if (quantity.unit == UNIT_NONE && type != NULL && strcmp(type->words.items[0], "rate") == 0)
        quantity = (struct quantity)RATE(PER_SECOND);
    if (unit != NULL) {
        quantity.unit = unit_named(unit->words.items[0]);
        quantity.kind = strstr(unit->words.items[0], "/s") != NULL ? KIND_RATE : KIND_GAUGE;
    }
    /* A property of a listing may be any number. */
    if (object->inventory && quantity.unit == UNIT_NONE)
        quantity.min = -INFINITY;
    return quantity;
}
