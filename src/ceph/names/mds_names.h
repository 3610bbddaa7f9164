/* Lookups of an MDS's inodes and clients. See name_cache_get. */
#pragma once

#include "ceph/admin_socket.h"
#include "ceph/names/name_cache.h"

struct mds_names {
    const char *socket; /* borrowed */
    struct name_cache top_dirs;
    struct asok_call *inode_call;
    size_t next_inode; /* an index into the keys being fetched */
    struct name_cache clients;
    struct asok_call *session_call;
};

void mds_names_init(struct mds_names *names, const char *socket);

/* The entry of the file system's root that an inode is, or lies under. */
enum lookup mds_names_top_dir(struct mds_names *names, uint64_t inode, bool urgent,
                              struct span *name);

/* "client.4168" for a client's address, such as "10.0.0.7:0/3919226959", or the reverse. */
enum lookup mds_names_session(struct mds_names *names, struct span key, bool urgent,
                              struct span *value);

void mds_names_free(struct mds_names *names);
