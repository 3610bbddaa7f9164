#include "collectors/trace/process_tracer.h"

#include <bpf/bpf.h>

#include "collectors/trace/requirements.h"
#include "probe/source/block/bpf_support.h"
#include "src/collectors/trace/process.skel.h"

enum {
    ORIGIN_LIMIT = 8192, /* files with changed pages, and operations on their way down a stack */
};

struct process_tracer {
    struct process *program;

    /* Room for a copy of the table. Only the part in use takes memory. */
    struct process_key keys[PROCESS_ROW_LIMIT];
    struct process_counts counts[PROCESS_ROW_LIMIT];
};

static bool attach(struct process_tracer *tracer, const struct kernel_traits *traits,
                   struct error *error)
{
    struct process *program = tracer->program = process__open();

    if (program == NULL || bpf_map__set_max_entries(program->maps.origins, ORIGIN_LIMIT) != 0 ||
        (!traits->has_folios && bpf_program__set_attach_target(program->progs.sp_io_dirty, 0,
                                                               "writeback_dirty_page") != 0))
        return bpf_support_fail("open", error);
    program->rodata->bio_traced_bit = traits->bio_traced_bit;
    program->rodata->zone_append_op = traits->zone_append_op;
    program->rodata->wants_cgroup = true;
    if (process__load(program) != 0)
        return bpf_support_fail("load", error);
    return process__attach(program) == 0 || bpf_support_fail("attach", error);
}

struct process_tracer *process_tracer_attach(struct root *root, struct error *error)
{
    struct process_tracer *tracer = xcalloc(1, sizeof *tracer);
    struct kernel_traits traits = {0};

    if (requirements_check(root, &traits, error) && attach(tracer, &traits, error))
        return tracer;
    process_tracer_free(tracer);
    return NULL;
}

bool process_tracer_take(struct process_tracer *tracer, process_visitor *visit, void *owner,
                         struct error *error)
{
    __u32 count = PROCESS_ROW_LIMIT;
    __u64 position = 0;
    const int result =
        bpf_map_lookup_and_delete_batch(bpf_map__fd(tracer->program->maps.rows), NULL, &position,
                                        tracer->keys, tracer->counts, &count, NULL);

    if (result != 0 && result != -ENOENT)
        return fail_errno(error, "cannot read the counts from the kernel");
    for (size_t i = 0; i < count; i++)
        visit(&tracer->keys[i], &tracer->counts[i], owner);
    return true;
}

uint64_t process_tracer_overflows(const struct process_tracer *tracer)
{
    return __atomic_load_n(&tracer->program->bss->overflows, __ATOMIC_RELAXED);
}

void process_tracer_free(struct process_tracer *tracer)
{
    if (tracer == NULL)
        return;
    process__destroy(tracer->program);
    free(tracer);
}
