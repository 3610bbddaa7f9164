/* The sense codes are those of SCSI Primary Commands. No emulated drive has a standby state. */
#include "unit.h"

#include "collectors/linux/block/scsi_power.h"

static void assert_asleep(char code, char qualifier, bool expected)
{
    const char fixed[18] = {0x70, [12] = code, qualifier};
    const char descriptor[8] = {0x72, 0, code, qualifier};

    assert_int_equal(scsi_sense_means_asleep((struct span){fixed, sizeof fixed}), expected);
    assert_int_equal(scsi_sense_means_asleep((struct span){descriptor, sizeof descriptor}),
                     expected);
}

TEST(a_drive_in_standby_or_stopped_is_asleep)
{
    assert_asleep(0x5e, 0x02, true);
    assert_asleep(0x5e, 0x04, true);
    assert_asleep(0x5e, 0x09, true);
    assert_asleep(0x04, 0x02, true);
}

TEST(a_drive_that_is_active_idle_or_failing_is_not)
{
    assert_asleep(0x00, 0x00, false);
    assert_asleep(0x5e, 0x01, false);
    assert_asleep(0x5e, 0x05, false);
    assert_asleep(0x5d, 0x10, false);
    assert_false(scsi_sense_means_asleep(span_of("")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_drive_in_standby_or_stopped_is_asleep),
        cmocka_unit_test(a_drive_that_is_active_idle_or_failing_is_not),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
