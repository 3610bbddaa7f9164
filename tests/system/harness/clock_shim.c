/* Preloaded, it moves the wall clock by the mtime of the file $CLOCK_STEP_FILE, less its atime. */
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved */
int clock_gettime(clockid_t clock, struct timespec *now)
{
    const int result = (int)syscall(SYS_clock_gettime, clock, now);
    const char *path = getenv("CLOCK_STEP_FILE");
    struct stat status;

    if (result == 0 && clock == CLOCK_REALTIME && path != NULL && stat(path, &status) == 0)
        now->tv_sec += status.st_mtim.tv_sec - status.st_atim.tv_sec;
    return result;
}
