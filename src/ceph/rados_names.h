/* The names of pools and RBD images, from the `ceph` and `rados` programs. See name_cache_get. */
#pragma once

#include "ceph/name_cache.h"
#include "ceph/settings.h"

struct names;

/* Nothing is run until a name is asked for. */
struct names *names_new(const struct ceph_settings *settings);

/* A pool's name, by its id. */
enum lookup names_pool(struct names *names, struct span pool, bool urgent, struct span *name);

/* Whether a pool holds the data of CephFS files. */
enum lookup names_pool_has_files(struct names *names, struct span pool, bool urgent, bool *has);

/* An image's name, by the id of its pool, its namespace and its id. */
enum lookup names_image(struct names *names, struct span pool, struct span namespace,
                        struct span image, bool urgent, struct span *name);

/* Appends a note if look-ups are failing. */
void names_report(struct names *names, struct strlist *notes);

/* Puts the images of `rados listomapvals rbd_directory` into a catalog. */
void names_read_directory(struct span listing, struct name_cache *cache);

/* NULL is allowed. */
void names_free(struct names *names);
