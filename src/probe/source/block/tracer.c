#include "probe/source/block/tracer.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>

#include "probe/source/block/bpf_support.h"
#include "src/probe/source/block/trace.skel.h"

/* What the ring's callback returns to end a reading early. */
#define STOP_READING (-ECANCELED)

struct tracer {
    struct tracer_options options;
    struct trace *program;
    struct ring_buffer *ring;

    /* Room for a copy of the table of operations in flight. Only the part in use takes memory. */
    __u64 *keys;
    struct block_record *records;
};

static bool adapt_to_kernel(struct trace *program, const struct btf *types, struct error *error)
{
    if (btf__find_by_name_kind(types, "bpf_ringbuf", BTF_KIND_STRUCT) < 0)
        return fail(error, "this kernel lacks BPF ring buffers, which came with Linux 5.8");
    return bpf_support_leading_queue(types, "block_rq_issue",
                                     &program->rodata->queue_before_request, error) &&
           bpf_support_leading_queue(types, "block_bio_queue", &program->rodata->queue_before_bio,
                                     error) &&
           bpf_support_constant(types, "BIO_TRACE_COMPLETION", &program->rodata->bio_traced_bit,
                                error) &&
           bpf_support_constant(types, "REQ_OP_ZONE_APPEND", &program->rodata->zone_append_op,
                                error);
}

static int on_sample(void *context, void *record, size_t size)
{
    const struct tracer_options *options = context;

    (void)size;
    return options->on_record(record, options->owner) ? 0 : STOP_READING;
}

static bool attach(struct tracer *tracer, struct error *error)
{
    struct trace *program = tracer->program = trace__open();

    if (program == NULL)
        return bpf_support_fail("open", error);
    program->rodata->sample = tracer->options.sample;
    program->rodata->wants_cgroup = tracer->options.wants_cgroup;
    program->rodata->wants_every_layer = tracer->options.wants_every_layer;
    const size_t limit = bpf_map__max_entries(program->maps.in_flight);
    tracer->keys = xcalloc(limit, sizeof *tracer->keys);
    tracer->records = xcalloc(limit, sizeof *tracer->records);

    struct btf *types = bpf_support_kernel_types(error);
    const bool adapted = types != NULL && adapt_to_kernel(program, types, error);
    btf__free(types);
    if (!adapted)
        return false;
    if (trace__load(program) != 0)
        return bpf_support_fail("load", error);
    tracer->ring =
        ring_buffer__new(bpf_map__fd(program->maps.ring), on_sample, &tracer->options, NULL);
    if (tracer->ring == NULL)
        return bpf_support_fail("read from", error);
    return trace__attach(program) == 0 || bpf_support_fail("attach", error);
}

struct tracer *tracer_attach(const struct tracer_options *options, struct error *error)
{
    struct tracer *tracer = xcalloc(1, sizeof *tracer);

    tracer->options = *options;
    if (bpf_support_begin("probes of the block layer need root, or CAP_BPF and CAP_PERFMON",
                          error) &&
        attach(tracer, error))
        return tracer;
    tracer_free(tracer);
    return NULL;
}

bool tracer_read(struct tracer *tracer, struct error *error)
{
    const int result = ring_buffer__consume(tracer->ring);

    return result >= 0 || result == STOP_READING ||
           fail_errno(error, "cannot read the kernel's records");
}

uint64_t tracer_losses(const struct tracer *tracer)
{
    return __atomic_load_n(&tracer->program->bss->losses, __ATOMIC_RELAXED);
}

/* Linux 5.8 and 5.9 cannot run a program on request, so there the table is not checked. */
static bool confirm(const struct tracer *tracer, __u64 key, const struct block_record *record)
{
    const __u64 arguments[] = {key, record->started, record->flags};
    struct bpf_test_run_opts run = {
        .sz = sizeof run, .ctx_in = arguments, .ctx_size_in = sizeof arguments};

    return bpf_prog_test_run_opts(bpf_program__fd(tracer->program->progs.sp_confirm), &run) != 0 ||
           run.retval != 0;
}

bool tracer_list_in_flight(const struct tracer *tracer, int64_t confirm_before,
                           tracer_visitor *visit, void *owner, struct error *error)
{
    const struct bpf_map *table = tracer->program->maps.in_flight;
    __u32 count = bpf_map__max_entries(table);
    __u64 position = 0;
    /* In one batch: a walk from key to key starts over whenever its key has just been deleted. */
    const int result = bpf_map_lookup_batch(bpf_map__fd(table), NULL, &position, tracer->keys,
                                            tracer->records, &count, NULL);

    if (result != 0 && result != -ENOENT)
        return fail_errno(error, "cannot list the operations in flight");
    for (size_t i = 0; i < count; i++) {
        const struct block_record *record = &tracer->records[i];
        const bool in_flight =
            (int64_t)record->started >= confirm_before || confirm(tracer, tracer->keys[i], record);
        if (in_flight && visit != NULL)
            visit(record, owner);
    }
    return true;
}

void tracer_free(struct tracer *tracer)
{
    if (tracer == NULL)
        return;
    ring_buffer__free(tracer->ring);
    trace__destroy(tracer->program);
    free(tracer->records);
    free(tracer->keys);
    free(tracer);
}
