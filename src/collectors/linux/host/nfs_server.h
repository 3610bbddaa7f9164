/* The points of nfsstat for the kernel's NFS server, from /proc/net/rpc/nfsd. */
#pragma once

#include "host/kernel_reader.h"
#include "pipeline/collector.h"

struct nfs_server;

/* Both arguments must outlive it. */
struct nfs_server *nfs_server_new(struct collector *collector, struct kernel_reader *reader);

/* Writes the points of a sample, if the server's module is loaded. */
void nfs_server_report(struct nfs_server *server);

void nfs_server_free(struct nfs_server *server);
