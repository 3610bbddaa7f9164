#include "agent/instance_lock.h"

#include "spool/disk.h"

static bool is_passing(const struct error *error)
{
    return error->code == ENOSPC || error->code == EDQUOT || error->code == EROFS ||
           error->code == EIO;
}

static bool holds_folder(const struct seat *seat)
{
    struct stat held;
    struct stat named;

    return seat->spool.dir >= 0 && fstat(seat->spool.dir, &held) == 0 &&
           stat(seat->spool_path, &named) == 0 && held.st_ino == named.st_ino &&
           held.st_dev == named.st_dev;
}

/* A folder that opens can be locked even if nothing can be written in it. */
static bool take_lock(struct seat *seat, struct error *error)
{
    seat_leave(seat);
    const bool usable = spool_open(&seat->spool, seat->spool_path, SPOOL_CREATE, error) ||
                        (seat->spool.dir >= 0 && is_passing(error));

    if (usable && spool_lock(&seat->spool, error))
        return true;
    spool_close(&seat->spool);
    return false;
}

static bool take_socket(struct seat *seat, struct error *error)
{
    admin_close(seat->admin);
    seat->admin = admin_listen(seat->socket_path, &seat->spool, seat->handler, seat->owner, error);
    return seat->admin != NULL;
}

bool seat_keep(struct seat *seat, struct error *error)
{
    if (seat->admin != NULL && admin_is_reachable(seat->admin) && holds_folder(seat))
        return true;
    if ((holds_folder(seat) || take_lock(seat, error)) && take_socket(seat, error)) {
        record_fine(seat->record, SEAT_TOPIC);
        return true;
    }
    if (is_passing(error))
        record_trouble(seat->record, SEAT_TOPIC, "%s", error->text);
    return is_passing(error);
}

void seat_leave(struct seat *seat)
{
    admin_close(seat->admin);
    seat->admin = NULL;
    spool_close(&seat->spool);
}
