/* What loading any of our BPF programs takes. It is built only with libbpf. */
#pragma once

#include <bpf/btf.h>

#include "base/error.h"

/*
 * Call it before libbpf. It fails if the process lacks the capabilities, with `requirement` and
 * then what is lacking.
 */
bool bpf_support_begin(const char *requirement, struct error *error);

/* The running kernel's types, for btf__free; or NULL. */
struct btf *bpf_support_kernel_types(struct error *error);

/*
 * Whether a tracepoint of one argument still has the request queue before it. That went in 5.11
 * and in some older stable kernels, so the version does not tell.
 */
bool bpf_support_leading_queue(const struct btf *types, const char *tracepoint, bool *leads,
                               struct error *error);

/* For constants that CO-RE cannot find, because their enum has no name or has been renamed. */
bool bpf_support_constant(const struct btf *types, const char *name, __u32 *value,
                          struct error *error);

/* Records why libbpf has just failed to `step` the program, such as "load". Always returns false.
 */
bool bpf_support_fail(const char *step, struct error *error);
