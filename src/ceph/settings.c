#include "ceph/settings.h"

#include "ceph/config_override.h"
#include "config/setting_types.h"

static const struct setting SETTINGS[] = {
    {SETTING(ceph_settings, sockets, LIST_TYPE), "/var/run/ceph/*.asok /var/run/ceph/*/*.asok"},
    {SETTING(ceph_settings, conf, TEXT_TYPE), "/etc/ceph/ceph.conf"},
    {SETTING(ceph_settings, user, OPTIONAL_TYPE)},
    {SETTING(ceph_settings, tune_history, SWITCH_TYPE), "no"},
    {0},
};

static void recover(const void *settings)
{
    config_override_recover(settings);
}

const struct shared_section CEPH_SECTION = {"ceph", SETTINGS, sizeof(struct ceph_settings), recover,
                                            CAPABILITY(CAP_DAC_OVERRIDE)};
