#include "agent/disk_job.h"

#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "spool/fs_ops.h"

#define READ_SIZE (16 * KIB)

enum {
    POLL_MILLISECONDS = 100
};

static LIST_HEAD(, disk_job) jobs;

/* A job that is left behind must not keep the caller's pipes open, or the spool locked. */
static _Noreturn void run_job(const struct disk_job *job, int output,
                              void (*work)(const void *context), const void *context)
{
    if (dup2(output, STDIN_FILENO) < 0 || dup2(output, STDOUT_FILENO) < 0)
        _exit(EXIT_FAILURE);
    const int null = open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (null < 0 || dup2(null, STDERR_FILENO) < 0)
        _exit(EXIT_FAILURE);
    file_close_inherited();
    fs_track_calls(job->call_since);
    work(context);
    _exit(EXIT_SUCCESS);
}

bool disk_job_start(struct disk_job *job, void (*work)(const void *context), const void *context,
                    struct error *error)
{
    int ends[2] = {-1, -1};
    void *shared = mem_map_shared(sizeof *job->call_since);

    if (shared == NULL)
        return fail_errno(error, "cannot map shared memory");
    *job = (struct disk_job){.call_since = shared};
    LIST_INSERT_HEAD(&jobs, job, link);
    job->pid = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (job->pid == 0)
        run_job(job, ends[1], work, context);
    job->fd = ends[0];
    file_close(&ends[1]);
    if (job->pid > 0)
        return true;
    error_set(error, errno, "cannot start a process");
    disk_job_end(job);
    return false;
}

/* Returns whether there may be more to read at once. */
static bool read_output(struct disk_job *job, int milliseconds)
{
    struct pollfd readable = {.fd = job->fd, .events = POLLIN};

    if (job->fd < 0 || poll(&readable, 1, milliseconds) <= 0)
        return false;
    const ssize_t count =
        TEMP_FAILURE_RETRY(read(job->fd, buf_room(&job->output, READ_SIZE), READ_SIZE));
    if (count > 0) {
        job->output.length += (size_t)count;
        return true;
    }
    /* The pipe closes as the job exits. The supervisor may have reaped it already. */
    file_close(&job->fd);
    TEMP_FAILURE_RETRY(waitpid(job->pid, NULL, 0));
    return false;
}

bool disk_job_poll(struct disk_job *job)
{
    while (read_output(job, 0))
        continue;
    return job->fd < 0;
}

bool disk_job_wait(struct disk_job *job, int64_t call_limit)
{
    while (job->fd >= 0) {
        const int64_t since = *job->call_since;
        if (since != 0 && clock_mono() - since >= call_limit)
            return disk_job_poll(job);
        read_output(job, POLL_MILLISECONDS);
    }
    return true;
}

bool disk_job_exists(pid_t pid)
{
    const struct disk_job *job = LIST_FIRST(&jobs);

    while (job != NULL && job->pid != pid)
        job = LIST_NEXT(job, link);
    return job != NULL;
}

void disk_job_end(struct disk_job *job)
{
    if (job->call_since == NULL)
        return;
    if (job->pid > 0 && !disk_job_poll(job))
        kill(job->pid, SIGKILL);
    file_close(&job->fd);
    LIST_REMOVE(job, link);
    munmap((void *)job->call_since, sizeof *job->call_since);
    buf_free(&job->output);
    *job = (struct disk_job){0};
}
