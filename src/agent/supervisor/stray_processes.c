#include "agent/supervisor/stray_processes.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/disk_job.h"
#include "base/io/file.h"
#include "base/log.h"

#define LIST_LIMIT (16 * MIB)

static bool adopting;

void stray_processes_adopt(void)
{
    siginfo_t info;
    const bool has_children = waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0;

    if (getpid() == 1 || has_children)
        return;
    adopting = prctl(PR_SET_CHILD_SUBREAPER, 1) == 0;
    if (!adopting)
        log_warning("cannot adopt orphaned programs: %s", strerror(errno));
}

static bool is_listed(const struct child *child, pid_t pid)
{
    while (child != NULL && child->pid != pid)
        child = child->next;
    return child != NULL;
}

/* A child's pid cannot be reused before it is reaped, so no other process can be hit. */
bool stray_processes_kill(const struct child *children)
{
    struct buf list = {0};
    struct error error;
    bool found = false;

    if (!adopting)
        return false;
    if (!file_read(AT_FDCWD, "/proc/thread-self/children", LIST_LIMIT, &list, &error)) {
        log_warning("orphaned programs are left running: %s", error.text);
        adopting = false;
    }
    struct span rest = buf_span(&list);
    for (uint64_t pid = 0; span_next_numbers(&rest, &pid, 1) == 1;) {
        if (is_listed(children, (pid_t)pid) || disk_job_exists((pid_t)pid))
            continue;
        if (kill((pid_t)pid, SIGKILL) == 0)
            found = true;
        else
            log_debug("cannot kill the orphaned process %d: %s", (int)pid, strerror(errno));
    }
    buf_free(&list);
    return found;
}
