/*
 * For LD_PRELOAD: a resolver that knows the name "database.test" as loopback, and does not answer
 * for it while the file named by $RESOLVER_HANGS exists.
 */
#include <dlfcn.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define POLL_MICROSECONDS 20000

typedef int resolver(const char *, const char *, const struct addrinfo *, struct addrinfo **);

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int getaddrinfo(const char *name, const char *service, const struct addrinfo *hints,
                struct addrinfo **result)
{
    resolver *real = (resolver *)dlsym(RTLD_NEXT, "getaddrinfo");
    const char *marker = getenv("RESOLVER_HANGS");

    if (name == NULL || marker == NULL || strcmp(name, "database.test") != 0)
        return EAI_NONAME;
    while (access(marker, F_OK) == 0)
        usleep(POLL_MICROSECONDS);
    return real("127.0.0.1", service, hints, result);
}
