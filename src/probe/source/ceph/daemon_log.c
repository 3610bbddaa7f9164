#include "probe/source/ceph/daemon_log.h"

#include <unistd.h>

#include "ceph/ops/op_parse.h"
#include "probe/source/ceph/daemon_set.h"

static void set_error(struct daemon_log *log, const char *cause)
{
    log_tail_close(&log->tail);
    free(log->error);
    log->error = xformat("errors and single cap issues come from its log_file, which needs "
                         "log_to_file = true: %s",
                         cause);
}

/*
 * In a cephadm container, /var/log/ceph and /var/run/ceph are the host's /var/log/ceph/FSID and
 * /var/run/ceph/FSID. So the name of the socket's directory leads to the log on the host.
 */
static char *path_on_host(const char *log_file, const char *socket)
{
    struct span log_directory = span_of(log_file);
    struct span socket_directory = span_of(socket);
    struct span log_name;
    struct span fsid;

    if (op_parse_cut_last(&log_directory, "/", &log_name) &&
        op_parse_cut_last(&socket_directory, "/", &fsid) &&
        op_parse_cut_last(&socket_directory, "/", &fsid)) {
        char *path = xformat("%.*s/%.*s/%.*s", SPAN_ARGS(log_directory), SPAN_ARGS(fsid),
                             SPAN_ARGS(log_name));
        if (access(path, F_OK) == 0)
            return path;
        free(path);
    }
    return xstrdup(log_file);
}

void daemon_log_open(struct daemon *daemon, const char *log_file)
{
    struct daemon_log *log = &daemon->log;
    char *path = path_on_host(log_file, daemon->socket);
    struct error error;

    daemon_log_read(daemon);
    log_tail_close(&log->tail);
    free(log->error);
    log->error = NULL;
    if (log_file[0] == '\0')
        set_error(log, "it has none");
    else if (!log_tail_open(&log->tail, path, &error))
        set_error(log, error.text);
    free(path);
}

static void on_line(struct span line, void *owner)
{
    struct daemon *daemon = owner;

    if (daemon->set->wants_results)
        op_results_add_line(&daemon->log.results, line);
    if (daemon->set->wants_log_lines)
        daemon->set->kind->on_log_line(daemon, line);
}

void daemon_log_read(struct daemon *daemon)
{
    struct error error;

    if (daemon_log_is_open(&daemon->log) &&
        !log_tail_read(&daemon->log.tail, on_line, daemon, &error))
        set_error(&daemon->log, error.text);
}

void daemon_log_free(struct daemon_log *log)
{
    log_tail_close(&log->tail);
    op_results_free(&log->results);
    free(log->error);
}
