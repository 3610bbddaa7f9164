#include "ceph/command.h"

void ceph_command_begin(struct strlist *argv, const char *program,
                        const struct ceph_settings *settings)
{
    strlist_add(argv, program);
    ceph_command_add_option(argv, "conf", span_of(settings->conf));
    if (settings->user != NULL)
        ceph_command_add_option(argv, "id", span_of(settings->user));
}

void ceph_command_add_option(struct strlist *argv, const char *option, struct span value)
{
    strlist_format(argv, "--%s=%.*s", option, SPAN_ARGS(value));
}

void ceph_command_add_words(struct strlist *argv, const char *words)
{
    struct span word;

    for (struct span rest = span_of(words); span_next_word(&rest, &word);)
        strlist_add_span(argv, word);
}
