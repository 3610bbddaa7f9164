#include "agent/supervisor/privileges.h"

#include <unistd.h>

#include "base/io/file.h"
#include "base/log.h"

#define TOPIC "privileges"
#define CAPSET_ADVICE "; under systemd, the unit needs SystemCallFilter=capset"

/* The drop-in diagnosis.conf sets it, since what that grants is meant for the agent alone. */
#define CONFINE_VARIABLE "STATSPOOL_CONFINE_PROGRAMS"

#define READ_ANY_FILE (CAPABILITY(CAP_DAC_READ_SEARCH) | CAPABILITY(CAP_DAC_OVERRIDE))

/* Root opens a spool that another user owns, and then acts there as that user. */
#define ACT_AS_SPOOL_OWNER \
    (CAPABILITY(CAP_DAC_READ_SEARCH) | CAPABILITY(CAP_SETUID) | CAPABILITY(CAP_SETGID))

static bool is_denied(const char *path)
{
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    const bool denied = fd < 0 && errno == EACCES;

    file_close(&fd);
    return denied;
}

/* A key or certificate is read when it is used, and may belong to another user. */
static uint64_t needed_for_files(const struct child_spec *spec, struct status_slot *status)
{
    for (struct bound_setting bound = {0}; settings_next(&spec->settings, &bound);) {
        const char *path = bound.row->type == &FILE_TYPE ? *(const char **)bound.value : NULL;
        if (path != NULL && is_denied(path)) {
            status_info(status, TOPIC,
                        "the right to read any file is kept, because %s cannot be read without it",
                        path);
            return READ_ANY_FILE;
        }
    }
    return 0;
}

static uint64_t needed_for_spool(const char *path)
{
    struct stat status;

    if (geteuid() != 0)
        return 0;
    if (stat(path, &status) != 0)
        return errno == EACCES ? ACT_AS_SPOOL_OWNER : 0;
    return status.st_uid != 0 ? ACT_AS_SPOOL_OWNER : 0;
}

/* The others are suspended first, to see which files are out of reach without them. */
static bool drop_capabilities(const struct child_spec *spec, struct status_slot *status,
                              struct error *error)
{
    if (!capabilities_suspend(spec->capabilities, error))
        return false;
    const uint64_t for_files = needed_for_files(spec, status);
    const uint64_t for_spool = needed_for_spool(spec->config->spool_dir);
    return capabilities_drop(spec->capabilities | for_files | for_spool, error);
}

/* Nothing is kept for a key or a certificate here, since a program would inherit that too. */
static void confine_programs(const struct child_spec *spec)
{
    const char *value = getenv(CONFINE_VARIABLE);
    struct error error;

    if (value != NULL && strcmp(value, "no") != 0 &&
        !capabilities_drop(needed_for_spool(spec->config->spool_dir), &error))
        log_fatal("%s" CAPSET_ADVICE, error.text);
}

void privileges_drop(const struct child_spec *spec, struct status_slot *status)
{
    struct error error;

    file_close_inherited(); /* the spool's lock must end with the supervisor */
    if (spec->capabilities == CAPABILITIES_GRANTED)
        confine_programs(spec);
    else if (!drop_capabilities(spec, status, &error))
        status_alert(status, TOPIC, "%s" CAPSET_ADVICE, error.text);
}
