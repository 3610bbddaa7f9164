#include "report/store.h"

#include <unistd.h>

#include "base/codec/json_build.h"
#include "base/codec/json_read.h"
#include "spool/filelock.h"
#include "spool/fs_ops.h"

#define DIRECTORY "diagnosis"
#define MUTES "mutes"

/* The state of 100,000 devices is smaller. */
#define FILE_LIMIT (256 * MIB)

/* For the lock that another `mute` holds while it writes. */
#define LOCK_PATIENCE (10 * SECOND)
#define LOCK_RETRY_MICROSECONDS 10000

static struct spool_path path_of(const char *name)
{
    return fs_path(DIRECTORY "/%s.json", name);
}

json_t *store_read(const char *spool_dir, const char *name, struct error *error)
{
    struct spool spool;
    struct buf text = {0};
    json_error_t problem;
    json_t *value = NULL;

    if (spool_open(&spool, spool_dir, SPOOL_EXISTING, error) &&
        fs_read(&spool, path_of(name).text, FILE_LIMIT, &text, error)) {
        value = json_parse_span(buf_span(&text), 0, &problem);
        if (value == NULL)
            error_set(error, EINVAL, "%s/%s is damaged: %s", spool_dir, path_of(name).text,
                      problem.text);
    }
    spool_close(&spool);
    buf_free(&text);
    return value;
}

bool store_write(const char *spool_dir, const char *name, json_t *value, struct error *error)
{
    const struct spool_path draft = fs_path(DIRECTORY "/%s.new", name);
    struct spool spool;
    struct buf text = {0};

    json_add_encoded(&text, value, JSON_COMPACT | JSON_REAL_PRECISION(7));
    const bool ok = spool_open(&spool, spool_dir, SPOOL_CREATE, error) &&
                    fs_make_directory(&spool, DIRECTORY, error) &&
                    fs_write(&spool, draft.text, buf_span(&text), error) &&
                    fs_rename(&spool, draft.text, path_of(name).text, error);
    spool_close(&spool);
    buf_free(&text);
    return ok;
}

json_t *mutes_read(const char *spool_dir, struct error *error)
{
    json_t *mutes = store_read(spool_dir, MUTES, error);

    if (mutes == NULL)
        return error->code == ENOENT ? check_alloc(json_array()) : NULL;
    if (!json_is_array(mutes)) {
        json_decref(mutes);
        error_set(error, EINVAL, "%s/%s is not a list", spool_dir, path_of(MUTES).text);
        return NULL;
    }
    for (size_t i = json_array_size(mutes); i-- > 0;)
        if (json_get_number(json_array_get(mutes, i), "until") * SECOND <= (double)clock_wall())
            json_array_remove(mutes, i);
    return mutes;
}

bool mutes_cover(const json_t *mutes, const struct node_finding *finding)
{
    const char *check = NODE_CHECKS[finding->check].name;

    for (size_t i = 0; i < json_array_size(mutes); i++) {
        const json_t *mute = json_array_get(mutes, i);
        if (strcmp(json_get_text_or(mute, "check", check), check) == 0 &&
            node_finding_matches(finding, json_get_text(mute, "subject")))
            return true;
    }
    return false;
}

void mutes_apply(const json_t *mutes, struct node_findings *findings)
{
    for (size_t i = 0; i < findings->count; i++)
        if (findings->items[i].ended == 0)
            findings->items[i].is_muted = mutes_cover(mutes, &findings->items[i]);
}

static bool lock(const struct filelocks *locks, struct error *error)
{
    const int64_t deadline = clock_mono() + LOCK_PATIENCE;

    while (!filelocks_try(locks, DIRECTORY, 0)) {
        if (clock_mono() > deadline)
            return fail(error, "another command is changing the mutes, and has not finished");
        (void)usleep(LOCK_RETRY_MICROSECONDS);
    }
    return true;
}

static bool rewrite(const char *spool_dir, const struct mute *mute, bool adds, struct error *error)
{
    json_t *mutes = mutes_read(spool_dir, error);
    const size_t before = json_array_size(mutes);

    if (mutes == NULL)
        return false;
    for (size_t i = before; i-- > 0;) {
        const json_t *known = json_array_get(mutes, i);
        if (strcmp(json_get_text(known, "subject"), mute->subject) == 0 &&
            (mute->check != NULL ? strcmp(json_get_text(known, "check"), mute->check) == 0
                                 : !adds || json_get_string(known, "check") == NULL))
            json_array_remove(mutes, i);
    }
    if (adds) {
        json_append_new(mutes,
                        json_pack("{s:o, s:s?, s:o}", "subject", json_text(span_of(mute->subject)),
                                  "check", mute->check, "until",
                                  mute->until > 0 ? json_integer((mute->until - 1) / SECOND + 1)
                                                  : json_null()));
    } else if (json_array_size(mutes) == before) {
        json_decref(mutes);
        return fail(error, "there is no such mute of \"%s\"; \"statspool mute\" lists them",
                    mute->subject);
    }
    return store_write(spool_dir, MUTES, mutes, error);
}

static bool change(const char *spool_dir, const struct mute *mute, bool adds, struct error *error)
{
    struct spool spool;
    struct filelocks locks = {-1};
    const bool ok = spool_open(&spool, spool_dir, SPOOL_CREATE, error) &&
                    filelocks_open(&locks, &spool, error) && lock(&locks, error) &&
                    rewrite(spool_dir, mute, adds, error);

    filelocks_close(&locks);
    spool_close(&spool);
    return ok;
}

bool mutes_add(const char *spool_dir, const struct mute *mute, struct error *error)
{
    return change(spool_dir, mute, true, error);
}

bool mutes_remove(const char *spool_dir, const struct mute *mute, struct error *error)
{
    return change(spool_dir, mute, false, error);
}
