/* Finding the admin sockets of this node's Ceph daemons. */
#pragma once

#include "base/containers/strlist.h"

#define CEPH_SOCKETS_DENIED "cannot look for admin sockets, which only root and Ceph's user may do"

/* Appends the sockets that match shell `patterns`, each once however many paths lead to it. */
void ceph_sockets_find(const struct strlist *patterns, struct strlist *paths);

/* Whether this process lacks permission for a directory that `patterns` lead into. */
bool ceph_sockets_are_denied(const struct strlist *patterns);

/* "osd.3" for "/run/ceph/ceph-osd.3.asok". The caller frees it. */
char *ceph_socket_daemon_name(const char *path);
