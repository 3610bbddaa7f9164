/* The names of pools and RBD images, from the `ceph` and `rados` programs. See name_cache_get. */
#pragma once

#include "ceph/names/name_cache.h"
#include "ceph/settings.h"

struct rados_names;

/* Nothing is run until a name is asked for. */
struct rados_names *rados_names_new(const struct ceph_settings *settings);

/* A pool's name, by its id. */
enum lookup rados_names_pool(struct rados_names *names, struct span pool, bool urgent,
                             struct span *name);

/* Whether a pool holds the data of CephFS files. */
enum lookup rados_names_pool_has_files(struct rados_names *names, struct span pool, bool urgent,
                                       bool *has);

/* An image's name, by the id of its pool, its namespace and its id. */
enum lookup rados_names_image(struct rados_names *names, struct span pool, struct span namespace,
                              struct span image, bool urgent, struct span *name);

/* Appends a note if lookups are failing. */
void rados_names_report(struct rados_names *names, struct strlist *notes);

/* Puts the images of `rados listomapvals rbd_directory` into a cache. */
void rados_names_parse_directory(struct span listing, struct name_cache *cache);

/* NULL is allowed. */
void rados_names_free(struct rados_names *names);
