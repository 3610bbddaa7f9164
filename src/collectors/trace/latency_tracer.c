#include "collectors/trace/latency_tracer.h"

#include <bpf/bpf.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "collectors/trace/requirements.h"
#include "probe/source/block/bpf_support.h"
#include "src/collectors/trace/latency.skel.h"

#define SET_COUNT ((size_t)1 << LATENCY_SET_BITS)
#define TABLE_SIZE (SET_COUNT * sizeof(struct timed_set))

/* An operation of a device that is not wanted is checked at this age, only to free its place. */
#define SUSPECT_AGE SECOND

struct latency_tracer {
    struct latency *program;
    struct timed_set *sets; /* the kernel's own table, which changes while it is read */
};

static bool attach(struct latency_tracer *tracer, const struct kernel_traits *traits,
                   struct error *error)
{
    struct latency *program = tracer->program = latency__open();

    if (program == NULL)
        return bpf_support_fail("open", error);
    program->rodata->bio_traced_bit = traits->bio_traced_bit;
    program->rodata->zone_append_op = traits->zone_append_op;
    if (latency__load(program) != 0)
        return bpf_support_fail("load", error);
    void *sets =
        mmap(NULL, TABLE_SIZE, PROT_READ, MAP_SHARED, bpf_map__fd(program->maps.in_flight), 0);
    if (sets == MAP_FAILED)
        return fail_errno(error, "cannot map the table of operations in flight");
    tracer->sets = sets;
    return latency__attach(program) == 0 || bpf_support_fail("attach", error);
}

struct latency_tracer *latency_tracer_attach(struct root *root, struct error *error)
{
    struct latency_tracer *tracer = xcalloc(1, sizeof *tracer);
    struct kernel_traits traits = {0};

    if (requirements_check(root, &traits, error) && attach(tracer, &traits, error))
        return tracer;
    latency_tracer_free(tracer);
    return NULL;
}

static int devices_of(const struct latency_tracer *tracer)
{
    return bpf_map__fd(tracer->program->maps.devices);
}

bool latency_tracer_watch(struct latency_tracer *tracer, uint32_t device, struct error *error)
{
    static const struct device_counts ZERO;

    if (bpf_map_update_elem(devices_of(tracer), &device, &ZERO, BPF_ANY) == 0)
        return true;
    if (errno == E2BIG)
        return fail(error, "there are more than %d devices; leave some out with exclude",
                    LATENCY_DEVICE_LIMIT);
    return fail_errno(error, "cannot make its counts in the kernel");
}

void latency_tracer_unwatch(struct latency_tracer *tracer, uint32_t device)
{
    bpf_map_delete_elem(devices_of(tracer), &device); /* it fails only if there are none */
}

bool latency_tracer_read(const struct latency_tracer *tracer, uint32_t device,
                         struct device_counts *counts, struct error *error)
{
    return bpf_map_lookup_elem(devices_of(tracer), &device, counts) == 0 ||
           fail_errno(error, "cannot read its counts from the kernel");
}

static bool confirm(const struct latency_tracer *tracer, __u64 key, int64_t started)
{
    const __u64 arguments[] = {key, (__u64)started};
    struct bpf_test_run_opts run = {
        .sz = sizeof run, .ctx_in = arguments, .ctx_size_in = sizeof arguments};

    return bpf_prog_test_run_opts(bpf_program__fd(tracer->program->progs.sp_lat_confirm), &run) ==
               0 &&
           run.retval != 0;
}

void latency_tracer_find_oldest(const struct latency_tracer *tracer,
                                int64_t *(*earliest_of)(uint32_t device, void *owner), void *owner)
{
    const int64_t suspect = clock_mono() - SUSPECT_AGE;

    for (const volatile struct timed_set *set = tracer->sets; set < tracer->sets + SET_COUNT;
         set++) {
        for (size_t place = 0; place < SET_SIZE; place++) {
            const __u64 key = set->keys[place];
            const int64_t started = key != 0 ? (int64_t)set->operations[place].started : 0;
            if (started == 0)
                continue;
            int64_t *earliest = earliest_of(set->operations[place].device, owner);
            if (started < (earliest != NULL ? *earliest : suspect) &&
                confirm(tracer, key, started) && earliest != NULL)
                *earliest = started;
        }
    }
}

uint64_t latency_tracer_overflows(const struct latency_tracer *tracer)
{
    return __atomic_load_n(&tracer->program->bss->overflows, __ATOMIC_RELAXED);
}

void latency_tracer_free(struct latency_tracer *tracer)
{
    if (tracer == NULL)
        return;
    if (tracer->sets != NULL)
        munmap(tracer->sets, TABLE_SIZE);
    latency__destroy(tracer->program);
    free(tracer);
}
