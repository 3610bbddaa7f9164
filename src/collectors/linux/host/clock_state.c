#include "collectors/linux/host/clock_state.h"

#include <linux/magic.h>
#include <sys/timex.h>
#include <sys/vfs.h>

#include "base/clock.h"

#define STATE_IN_SNAPSHOT "adjtimex"

/*
 * The kernel lets its estimate of the error grow to this unless a time service renews it. The flag
 * STA_UNSYNC would not do: chrony leaves it set unless the kernel is to write to the hardware
 * clock.
 */
#define UNSYNCHRONIZED_ERROR (16.0 * SECOND)

/* In nanoseconds. */
enum {
    OFFSET,
    MAX_ERROR,
    VALUE_COUNT
};

static const struct kernel_key KEYS[VALUE_COUNT] = {{"offset_ns"}, {"max_error_ns"}};

/* A container shares the clock of its host, but a copy of some kernel's files does not. */
static bool is_running_kernel(const struct root *root)
{
    char *path = root_path(root, "proc");
    struct statfs system;
    const bool is_live = statfs(path, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;

    free(path);
    return is_live;
}

static void ask_kernel(struct root *root, double values[VALUE_COUNT])
{
    struct timex state = {0};

    /* A sandbox may forbid the call, although this form of it only reads. */
    if (adjtimex(&state) < 0)
        return;
    const int64_t offset_unit = (state.status & STA_NANO) != 0 ? 1 : MICROSECOND;
    values[OFFSET] = (double)(state.offset * offset_unit);
    values[MAX_ERROR] = (double)state.maxerror * MICROSECOND;
    if (root->copy_to == NULL)
        return;
    char *text = xformat("%s %.0f\n%s %.0f\n", KEYS[OFFSET].name, values[OFFSET],
                         KEYS[MAX_ERROR].name, values[MAX_ERROR]);
    root_copy(root, STATE_IN_SNAPSHOT, span_of(text));
    free(text);
}

struct clock_state clock_state_read(struct kernel_reader *reader)
{
    double values[VALUE_COUNT] = {NAN, NAN};

    if (is_running_kernel(reader->root))
        ask_kernel(reader->root, values);
    else
        kernel_read_keys(reader, KEYS, VALUE_COUNT, values, STATE_IN_SNAPSHOT);
    return (struct clock_state){
        values[OFFSET] / MILLISECOND,
        isnan(values[MAX_ERROR]) ? NAN : (double)(values[MAX_ERROR] < UNSYNCHRONIZED_ERROR),
    };
}
