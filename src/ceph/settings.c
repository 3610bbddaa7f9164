#include "ceph/settings.h"

#include "config/setting_types.h"

const struct setting CEPH_SETTINGS[] = {
    {SETTING(ceph_settings, sockets, LIST_TYPE), "/var/run/ceph/*.asok /var/run/ceph/*/*.asok"},
    {SETTING(ceph_settings, conf, TEXT_TYPE), "/etc/ceph/ceph.conf"},
    {SETTING(ceph_settings, user, OPTIONAL_TYPE)},
    {SETTING(ceph_settings, tune_history, SWITCH_TYPE), "no"},
    {0},
};
