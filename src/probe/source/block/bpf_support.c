#include "probe/source/block/bpf_support.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/process/capability.h"
#include "base/text.h"

#define KERNEL_TYPES "/sys/kernel/btf/vmlinux"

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

bool bpf_support_begin(const char *requirement, struct error *error)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};

    first_warning[0] = '\0';
    libbpf_set_print(on_log);
    if (syscall(SYS_capget, &header, sets) != 0)
        return fail_errno(error, "cannot read this process's capabilities");
    const bool bpf = has_capability(sets, CAP_BPF);
    const bool perfmon = has_capability(sets, CAP_PERFMON);
    return (bpf && perfmon) || has_capability(sets, CAP_SYS_ADMIN) ||
           fail(error, "%s; this process lacks %s", requirement,
                bpf       ? "CAP_PERFMON"
                : perfmon ? "CAP_BPF"
                          : "both");
}

struct btf *bpf_support_kernel_types(struct error *error)
{
    struct btf *types = btf__load_vmlinux_btf();

    if (types == NULL)
        error_set(error, 0,
                  "this kernel does not describe its types in " KERNEL_TYPES
                  " (CONFIG_DEBUG_INFO_BTF), which tracing the block layer needs");
    return types;
}

bool bpf_support_leading_queue(const struct btf *types, const char *tracepoint, bool *leads,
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

bool bpf_support_constant(const struct btf *types, const char *name, __u32 *value,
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
    return fail(error, "this kernel does not define %s, which tracing the block layer needs", name);
}

bool bpf_support_fail(const char *step, struct error *error)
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
