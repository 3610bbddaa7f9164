#include "probe/source/block/tracer.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <linux/capability.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/text.h"
#include "src/probe/source/block/trace.skel.h"

#define KERNEL_TYPES "/sys/kernel/btf/vmlinux"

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

/* libbpf's log has no owner argument. Its first warning has the cause; the rest follow from it. */
static char first_warning[ERROR_TEXT_SIZE / 2];

PRINTF_LIKE(2, 0)
static int on_log(enum libbpf_print_level level, const char *format, va_list arguments)
{
    char *text = NULL;

    if (level != LIBBPF_WARN || first_warning[0] != '\0' || vasprintf(&text, format, arguments) < 0)
        return 0;
    text_copy_truncated(first_warning, sizeof first_warning, span_trim(span_of(text)));
    free(text);
    return 0;
}

static bool has_capability(const struct __user_cap_data_struct *sets, unsigned capability)
{
    return (sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability)) != 0;
}

static bool check_privilege(struct error *error)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};

    if (syscall(SYS_capget, &header, sets) != 0)
        return fail_errno(error, "cannot read this process's capabilities");
    const bool bpf = has_capability(sets, CAP_BPF);
    const bool perfmon = has_capability(sets, CAP_PERFMON);
    return (bpf && perfmon) || has_capability(sets, CAP_SYS_ADMIN) ||
           fail(error,
                "probes of the block layer need root, or CAP_BPF and CAP_PERFMON; "
                "this process lacks %s",
                bpf       ? "CAP_PERFMON"
                : perfmon ? "CAP_BPF"
                          : "both");
}

/*
 * Whether a tracepoint of one argument still has the request queue before it. That went in 5.11
 * and in some older stable kernels, so the version does not tell.
 */
static bool find_leading_queue(const struct btf *types, const char *tracepoint, bool *leads,
                               struct error *error)
{
    enum {
        WITH_QUEUE = 3, /* the first parameter is the tracepoint's own */
    };
    char *name = xformat("btf_trace_%s", tracepoint);
    const int id = btf__find_by_name_kind(types, name, BTF_KIND_TYPEDEF);

    free(name);
    if (id < 0)
        return fail(error, "this kernel lacks the tracepoint %s (CONFIG_BPF_EVENTS)", tracepoint);
    const struct btf_type *pointer =
        btf__type_by_id(types, btf__type_by_id(types, (__u32)id)->type);
    *leads = btf_vlen(btf__type_by_id(types, pointer->type)) == WITH_QUEUE;
    return true;
}

/* For constants that CO-RE cannot find, because their enum has no name or has been renamed. */
static bool find_constant(const struct btf *types, const char *name, __u32 *value,
                          struct error *error)
{
    const struct btf_type *type = NULL;

    for (__u32 id = 1; (type = btf__type_by_id(types, id)) != NULL; id++) {
        for (__u16 i = 0; btf_is_enum(type) && i < btf_vlen(type); i++) {
            const struct btf_enum *member = &btf_enum(type)[i];
            if (strcmp(btf__name_by_offset(types, member->name_off), name) == 0) {
                *value = (__u32)member->val;
                return true;
            }
        }
    }
    return fail(error, "this kernel does not define %s, which probes of the block layer need",
                name);
}

static bool adapt_to_kernel(struct trace *program, const struct btf *types, struct error *error)
{
    if (types == NULL)
        return fail(error, "this kernel does not describe its types in " KERNEL_TYPES
                           " (CONFIG_DEBUG_INFO_BTF), which probes of the block layer need");
    if (btf__find_by_name_kind(types, "bpf_ringbuf", BTF_KIND_STRUCT) < 0)
        return fail(error, "this kernel lacks BPF ring buffers, which came with Linux 5.8");
    return find_leading_queue(types, "block_rq_issue", &program->rodata->queue_before_request,
                              error) &&
           find_leading_queue(types, "block_bio_queue", &program->rodata->queue_before_bio,
                              error) &&
           find_constant(types, "BIO_TRACE_COMPLETION", &program->rodata->bio_traced_bit, error) &&
           find_constant(types, "REQ_OP_ZONE_APPEND", &program->rodata->zone_append_op, error);
}

/* For a call of libbpf that has just failed. */
static bool fail_libbpf(const char *step, struct error *error)
{
    if (errno == EPERM)
        return fail(error,
                    "the kernel does not permit this process to %s the BPF program: look for "
                    "lockdown, a seccomp filter, a user namespace or, before Linux 5.11, a low "
                    "RLIMIT_MEMLOCK",
                    step);
    return fail(error, "cannot %s the BPF program: %s", step,
                first_warning[0] != '\0' ? first_warning : strerror(errno));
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
        return fail_libbpf("open", error);
    program->rodata->sample = tracer->options.sample;
    program->rodata->wants_cgroup = tracer->options.wants_cgroup;
    program->rodata->wants_every_layer = tracer->options.wants_every_layer;
    const size_t limit = bpf_map__max_entries(program->maps.in_flight);
    tracer->keys = xcalloc(limit, sizeof *tracer->keys);
    tracer->records = xcalloc(limit, sizeof *tracer->records);

    struct btf *types = btf__load_vmlinux_btf();
    const bool adapted = adapt_to_kernel(program, types, error);
    btf__free(types);
    if (!adapted)
        return false;
    if (trace__load(program) != 0)
        return fail_libbpf("load", error);
    tracer->ring =
        ring_buffer__new(bpf_map__fd(program->maps.ring), on_sample, &tracer->options, NULL);
    if (tracer->ring == NULL)
        return fail_libbpf("read from", error);
    return trace__attach(program) == 0 || fail_libbpf("attach", error);
}

struct tracer *tracer_attach(const struct tracer_options *options, struct error *error)
{
    struct tracer *tracer = xcalloc(1, sizeof *tracer);

    tracer->options = *options;
    first_warning[0] = '\0';
    libbpf_set_print(on_log);
    if (check_privilege(error) && attach(tracer, error))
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
