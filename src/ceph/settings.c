#include "ceph/settings.h"

#include "ceph/overrides/restorer.h"
#include "config/setting_types.h"

/* Where Ceph's packages, cephadm and Rook keep them. */
#define DEFAULT_SOCKETS "/var/run/ceph/*.asok /var/run/ceph/*/*.asok /var/lib/rook/exporter/*.asok"

static const struct setting SETTINGS[] = {
    {SETTING(ceph_settings, sockets, LIST_TYPE), DEFAULT_SOCKETS},
    {SETTING(ceph_settings, conf, TEXT_TYPE), "/etc/ceph/ceph.conf"},
    {SETTING(ceph_settings, user, OPTIONAL_TYPE)},
    {SETTING(ceph_settings, tune_history, SWITCH_TYPE), "no"},
    {0},
};

static void recover(const void *values, struct status_slot *status)
{
    const struct ceph_settings *settings = values;

    restorer_recover(&settings->sockets, status);
}

static char *describe_unrecovered(const void *values)
{
    const struct ceph_settings *settings = values;

    return restorer_describe(&settings->sockets);
}

const struct shared_section CEPH_SECTION = {
    .name = "ceph",
    .settings = SETTINGS,
    .size = sizeof(struct ceph_settings),
    .recover = recover,
    .capabilities = CAPABILITY(CAP_DAC_OVERRIDE),
    .describe_unrecovered = describe_unrecovered,
};
