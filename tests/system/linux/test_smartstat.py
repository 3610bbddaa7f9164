"""smartstat with a stand-in for smartctl. Its reports are synthetic, with the keys and messages
that smartctl 7's source prints. The last test takes reports of real drives, if it is given some."""
import json
import os
import threading
from pathlib import Path

import pytest

from harness import SOURCE, parse_points, wait_until

SCRIPT = """\
#!/bin/sh
cd "$(dirname "$0")"
echo "$*" >>calls
case "$*" in *--scan*) exec cat scan ;; esac
while [ "$1" != -d ]; do shift; done
case $2 in *,*) name=$2 ;; *) name=${3##*/} ;; esac
touch "running.$name"
ls running.* | wc -l >>concurrency
while [ -e "hang.$name" ]; do sleep 0.1; done
[ ! -e "also.$name" ] || . "./also.$name"
cat "$name"
rm "running.$name"
exit "$(cat "status.$name")"
"""


class Smartctl:
    def __init__(self, directory):
        self.directory, self.devices = directory, []
        self.path = directory / "smartctl"
        directory.mkdir()
        self.path.write_text(SCRIPT)
        self.path.chmod(0o755)

    def add(self, path, report, type="scsi", status=0):
        name = type if "," in type else os.path.basename(path)
        self.devices.append({"name": path, "type": type})
        (self.directory / name).write_text(json.dumps(report))
        (self.directory / f"status.{name}").write_text(str(status))
        (self.directory / "scan").write_text(json.dumps({"devices": self.devices}))

    def hang(self, name):
        (self.directory / f"hang.{name}").touch()

    def also(self, name, commands):
        """Shell commands for each run on a drive, before its report is printed."""
        (self.directory / f"also.{name}").write_text(commands)

    def calls(self, path):
        return [line for line in (self.directory / "calls").read_text().splitlines()
                if line.endswith(path)]


@pytest.fixture
def smartctl(tmp_path, agent, root):
    def configure(more=""):
        agent.configure(f"[agent]\nroot = {root}\ncollectors = smartstat\n"
                        f"[collector smartstat]\nsmartctl = {stand_in.path}\n{more}")
    stand_in = Smartctl(tmp_path / "smartctl")
    stand_in.configure = configure
    configure()
    return stand_in


def report(serial, passed=True, **more):
    return {"model_name": "Example", "serial_number": serial, "smart_status": {"passed": passed},
            "temperature": {"current": 37}, "power_on_time": {"hours": 900}, **more}


def ata(*attributes):
    """Each is a name, a normalized value, a raw one, and optionally a number."""
    return {"logical_block_size": 512, "ata_smart_attributes": {"table": [
        {"name": name, "value": value, "raw": {"value": 219044511781, "string": raw},
         "id": number[0] if number else 0} for name, value, raw, *number in attributes]}}


def ssd(family, *attributes, model="Example"):
    """With no family, it is not in smartctl's database."""
    return {**ata(*attributes), "rotation_rate": 0, "in_smartctl_database": family is not None,
            "model_name": model, **({"model_family": family} if family else {})}


def message(text, severity):
    return {"smartctl": {"messages": [{"string": text, "severity": severity}], "exit_status": 2}}


COMMON = {"healthy": 1, "temperature": 37, "power_on_hours": 900, "standby": 0, "unresponsive": 0}
ASLEEP = message("Device is in STANDBY mode, exit(2)", "information")
NVME = {"nvme_smart_health_information_log": {
    "available_spare": 0, "percentage_used": 103, "data_units_written": 3000, "media_errors": 2}}
SATA = ata(("Reallocated_Sector_Ct", 98, "8 (0 4)"), ("Current_Pending_Sector", 100, "3"),
           ("Temperature_Celsius", 63, "37 (Min/Max 20/51)"), ("Offline_Uncorrectable", 100, "9"),
           ("Reported_Uncorrect", 100, "1"), ("UDMA_CRC_Error_Count", 200, "12"),
           ("Total_LBAs_Written", 100, "1000"))
SAS = {"scsi_grown_defect_list": 4, "scsi_percentage_used_endurance_indicator": 7,
       "scsi_pending_defects": {"count": 1}, "scsi_error_counter_log": {
           "read": {"total_uncorrected_errors": 2, "gigabytes_processed": "9.000"},
           "write": {"total_uncorrected_errors": 1, "gigabytes_processed": "292086.584"}}}
STATISTICS = {"logical_block_size": 4096, "ata_device_statistics": {"pages": [
    {"number": 1, "table": [{"offset": 16, "value": 5}, {"offset": 24, "value": 10}]},
    {"number": 7, "table": [{"offset": 8, "value": 12}]}]}}


@pytest.mark.parametrize("details, fields", [
    (NVME, {"spare_percent": 0, "wear_percent": 103, "written_bytes": 1536e6, "media_errors": 2}),
    (SATA, {"reallocated_sectors": 8, "pending_sectors": 3, "media_errors": 1, "crc_errors": 12,
            "written_bytes": 512000}),
    (SAS, {"reallocated_sectors": 4, "pending_sectors": 1, "media_errors": 3, "wear_percent": 7,
           "written_bytes": 292086584e6}),
    (ata(("Media_Wearout_Indicator", 15, "0"), ("Total_LBAs_Written", 100, "3"),
         ("Host_Writes_32MiB", 100, "3")), {"wear_percent": 85, "written_bytes": 96 << 20}),
    (ata(("SSD_Life_Left", 100, "74"), ("Lifetime_Writes_GiB", 100, "2")),
     {"wear_percent": 26, "written_bytes": 2 << 30}),
    ({**ata(("Wear_Leveling_Count", 91, "1661"), ("Total_LBAs_Written", 99, "1")), **STATISTICS},
     {"wear_percent": 12, "written_bytes": 40960}),
], ids=["NVMe", "SATA", "SAS", "Intel SSD", "Phison SSD", "device statistics"])
def test_one_set_of_fields_for_every_kind_of_drive(agent, smartctl, details, fields):
    smartctl.add("/dev/sda", report("S1", **details))
    [point] = agent.points("sample", "smartstat")
    assert [point.tags[key] for key in ("device", "model", "serial")] == ["sda", "Example", "S1"]
    assert point.fields == {**COMMON, **fields}


def fields_of(agent, smartctl, field, details):
    """The field of a drive for each item of `details`."""
    for number, each in enumerate(details):
        smartctl.add(f"/dev/d{number}", report(f"S{number}", **each))
    return [point.fields.get(field) for point in agent.points("sample", "smartstat")]


def test_wear_is_taken_only_where_its_meaning_is_known(agent, smartctl):
    wd, phison = "WD Blue / Red / Green SSDs", "Phison Driven SSDs"
    cases = [
        (ssd(wd, ("Media_Wearout_Indicator", 1, "0x012300280123", 230)), 1),
        (ssd(wd, ("Media_Wearout_Indicator", 100, "0x0523023c0523", 230)), 5),
        (ssd("Intel 520 Series SSDs", ("Media_Wearout_Indicator", 1, "0", 233)), 99),
        (ssd(None, ("Media_Wearout_Indicator", 100, "81723", 233)), None),
        (ssd(None, ("Wear_Leveling_Count", 100, "3")), None),
        (ssd(None, ("Wear_Leveling_Count", 97, "30"), model="Samsung SSD 890 EVO"), 3),
        (ssd(phison, ("SSD_Life_Left", 14, "86"), model="KINGSTON SA400S37240G"), 14),
        (ssd(phison, ("SSD_Life_Left", 98, "98")), 2),
        (ssd(phison, ("SSD_Life_Left", 100, "0")), None),
        (ssd("Kingston SSDNow UV400/500", ("SSD_Life_Left", 86, "14")), 14),
        (ssd("SandForce Driven SSDs", ("SSD_Life_Left", 100, "1")), 0),
        (ssd("SK hynix SATA SSDs", ("SSD_Life_Left", 86, "14")), None)]
    details, wear = zip(*cases)
    assert fields_of(agent, smartctl, "wear_percent", details) == list(wear)


def test_written_bytes_are_left_out_if_their_unit_is_not_known(agent, smartctl):
    written = ("Total_LBAs_Written", 100, "3")
    assert fields_of(agent, smartctl, "written_bytes", [
        ssd(None, written), ssd("Apacer SSDs", written), ssd("Samsung based SSDs", written),
        ssd("Micron 5100 / 52x0 / 5300 / 5400 SSDs", written),
        ssd("Dell Certified Intel S3520 Series SSDs", written),
        {**ssd(None, written), "rotation_rate": 7200}]) == [None, None, 1536, 1536, 96 << 20, 1536]


def nvme(**log):
    return {"nvme_smart_health_information_log": log}


def test_throttling_and_unsafe_shutdowns(agent, smartctl):
    text = {"smartctl": {"output": ["Thermal Temp. 1 Transition Count:   9",
                                    "Thermal Temp. 1 Total Time:         700",
                                    "Thermal Temp. 2 Total Time:         31"]}}
    smartctl.add("/dev/nvme0", report("N0", **nvme(warning_temp_time=1), **text), "nvme")
    smartctl.add("/dev/nvme1", report("N1", **nvme(warning_temp_time=3, critical_comp_time=1,
                                                   unsafe_shutdowns=12)), "nvme")
    smartctl.add("/dev/sda", report("S1", **ata(("Unexpect_Power_Loss_Ct", 100, "16"))))
    smartctl.add("/dev/sdb", report("S2", **ata(("Power-Off_Retract_Count", 100, "2539"))))
    assert [(point.fields.get("throttled_seconds"), point.fields.get("unsafe_shutdowns"))
            for point in agent.points("sample", "smartstat")] == [
        (731, None), (240, 12), (None, 16), (None, None)]
    assert "--json=o" in smartctl.calls("/dev/nvme0")[0]


def ata_self_tests(tests):
    results = {"passed": 0, "failed": 0x79, "aborted": 0x19}
    return {"ata_smart_self_test_log": {"standard": {"table": [
        {"type": {"value": code}, "status": {"value": results[end]}} for code, end in tests]}}}


def nvme_self_tests(tests):
    results = {"passed": 0, "failed": 7, "aborted": 8}
    return {**nvme(), "nvme_self_test_log": {"table": [
        {"self_test_code": {"value": code}, "self_test_result": {"value": results[end]}}
        for code, end in tests]}}


def scsi_self_tests(tests):
    results = {"passed": 0, "failed": 7, "aborted": 2}
    return {f"scsi_self_test_{number}": {"code": {"value": code}, "result": {"value": results[end]}}
            for number, (code, end) in enumerate(tests)}


@pytest.mark.parametrize("log", [ata_self_tests, nvme_self_tests, scsi_self_tests])
def test_a_failed_self_test_stands_until_one_as_long_is_passed(agent, smartctl, log):
    short, long = 1, 2
    cases = [([(short, "passed")], 0), ([(long, "aborted")], 0),
             ([(short, "failed"), (long, "passed")], 1), ([(long, "aborted"), (long, "failed")], 1),
             ([(short, "passed"), (long, "failed")], 1), ([(long, "passed"), (long, "failed")], 0),
             ([(short, "passed"), (short, "failed")], 0)]
    assert fields_of(agent, smartctl, "self_test_failed", [log(tests) for tests, _ in cases]) == [
        failed for _, failed in cases]
    assert "-l selftest" in smartctl.calls("/dev/d0")[0]


def test_the_pending_defects_of_smartctl_7_2(agent, smartctl):
    smartctl.also("d0", "printf '  Pending defect count:'")
    assert fields_of(agent, smartctl, "pending_sectors", [{"pending_defects": {"count": 6}}]) == [6]


@pytest.mark.parametrize("serial, more, wwns", [
    ("00000000", ({}, {}), None), ("ZA1", ({}, {}), ("naa.6000c500a1", "naa.6000c500b1")),
    ("ZA1", ({"logical_unit_id": "0x6000c500a1"}, {"logical_unit_id": "0x6000c500b1"}), None),
    ("0123456789", ({}, {"power_on_time": {"hours": 17}}), None),
], ids=["zeros", "two actuators", "ids from smartctl", "a placeholder"])
def test_drives_with_one_serial_number_are_each_asked(agent, smartctl, root, serial, more, wwns):
    for number, name in enumerate(["sda", "sdb"]):
        smartctl.add(f"/dev/{name}", report(serial, **more[number]))
        if wwns:
            root.write(f"sys/block/{name}/device/wwid", f"{wwns[number]}\n")
    smartctl.configure("interval = 100ms")
    points = agent.points("sample", "--count", "2", "smartstat")
    assert [point.tags["device"] for point in points] == ["sda", "sdb"] * 2


def test_a_failing_drive_is_never_taken_for_a_path_to_a_healthy_one(agent, smartctl):
    smartctl.add("/dev/sda", report("ZA1"))
    smartctl.add("/dev/sdb", report("ZA1", passed=False))
    smartctl.configure("interval = 100ms")
    points = agent.points("sample", "--count", "2", "smartstat")
    assert [point.fields["healthy"] for point in points] == [1, 0] * 2


def test_drives_that_the_scan_does_not_find_can_be_named(agent, smartctl):
    for number in (0, 1):
        smartctl.add("/dev/sda", report(f"C{number}"), f"cciss,{number}")
    smartctl.devices.clear()
    smartctl.add("/dev/sda", message("requires option '-d cciss,N'", "error"), status=1)
    smartctl.add("/dev/sdb", report("USB"))
    smartctl.add("/dev/sdc", report("SCANNED"))
    smartctl.configure("devices = /dev/sda:cciss,0 sda:cciss,1 /dev/sdb:sat")
    result = agent.command("sample", "smartstat")
    assert {p.tags["device"]: p.tags["serial"] for p in parse_points(result.stdout)} == {
        "sda:cciss,0": "C0", "sda:cciss,1": "C1", "sdb": "USB", "sdc": "SCANNED"}
    assert result.stderr == "" and "-d sat /dev/sdb" in smartctl.calls("/dev/sdb")[0]


@pytest.mark.parametrize("devices", [
    "/dev/sda", "/dev/sda:", "-d cciss,0 /dev/sda", "/dev/sda:cciss,0, /dev/sda:cciss,1",
    "/dev/sda:cciss,0,/dev/sda:cciss,1"])
def test_a_named_drive_in_another_form_is_refused(agent, smartctl, devices):
    smartctl.configure(f"devices = {devices}")
    assert "as in /dev/sda:cciss,0" in agent.command("check", status=2).stderr


class ProbedDrive:
    """A SCSI drive on which each run of smartctl adds 7 to the kernel's count of errors."""

    def __init__(self, agent, smartctl, root):
        self.agent, self.file = agent, root.path / "sys/block/sda/device/ioerr_cnt"
        for name, text in {"size": "8", "device/ioerr_cnt": "0x2", "device/iotmo_cnt": "0"}.items():
            root.write(f"sys/block/sda/{name}", f"{text}\n")
        smartctl.add("/dev/sda", report("S1"))
        self.probe = f"printf '0x%x\\n' $(($(cat {self.file}) + 7)) >new; mv new {self.file}\n"
        smartctl.also("sda", self.probe)

    def kernel_count(self):
        return int(self.file.read_text(), 16)

    def fail(self, count):
        self.file.write_text(f"{self.kernel_count() + count:#x}\n")

    def errors(self):
        [point] = self.agent.points("sample", "drivestat")
        return point.fields["io_errors"]


def test_its_own_commands_are_not_errors_of_the_drive(agent, smartctl, root, tmp_path):
    drive = ProbedDrive(agent, smartctl, root)
    for real_errors in (0, 3):
        drive.fail(real_errors)
        agent.command("sample", "smartstat")
        assert drive.errors() == 2 + real_errors
    drive.fail(1)
    assert (drive.kernel_count(), drive.errors()) == (20, 6)
    agent.command("snapshot", tmp_path / "snapshot")
    agent.configure("[agent]\ncollectors = drivestat")
    assert agent.points("replay", tmp_path / "snapshot")[0].fields["io_errors"] == 6
    smartctl.configure()
    drive.file.write_text("0x2\n")
    assert drive.errors() == 2, "it has been attached anew"


def test_errors_stand_still_during_a_run_until_its_timeout(agent, smartctl, root):
    drive = ProbedDrive(agent, smartctl, root)
    smartctl.also("sda", drive.probe + "sleep 60\n")
    smartctl.configure("timeout = 3s")
    sample = threading.Thread(target=agent.command, args=("sample", "smartstat"))
    sample.start()
    wait_until(lambda: drive.kernel_count() == 9)
    assert drive.errors() == 2
    sample.join()
    assert drive.errors() == 9


def test_the_shipped_example_reports_a_failing_drive_without_an_error(agent, smartctl, root):
    smartctl.add("/dev/sda", report("S1", passed=False, **SATA), status=8 | 64)
    smartctl.add("/dev/sdb", {**report("S2", **SAS), "model_name": None, "scsi_model_name": "A B"})
    agent.configure(f"[agent]\nroot = {root}\ncollectors =\nself_metrics = no\n"
                    + (SOURCE / "etc/examples/smartctl.conf").read_text())
    result = agent.command("sample", env={"PATH": f"{smartctl.directory}:{os.environ['PATH']}"})
    assert result.stderr == ""
    assert [(p.tags["model"], p.fields["healthy"], p.fields["temperature"])
            for p in parse_points(result.stdout)] == [("Example", 0, 37), ("A B", 1, 37)]


def test_a_sleeping_drive_is_neither_probed_nor_woken(agent, smartctl, root):
    for name in ("sda", "sdb"):
        smartctl.add(f"/dev/{name}", ASLEEP, status=2)
        for file, text in {"vendor": "ATA     ", "model": "Sleepy", "serial": name.upper()}.items():
            root.write(f"sys/block/{name}/device/{file}", f"{text}\n")
    root.write("sys/block/sdb/device/power/runtime_status", "suspended\n")
    result = agent.command("sample", "smartstat")
    assert [(p.tags["model"], p.tags["serial"], p.fields) for p in parse_points(result.stdout)] == [
        ("Sleepy", serial, {"standby": 1, "unresponsive": 0}) for serial in ("SDA", "SDB")]
    assert result.stderr == ""
    [call] = smartctl.calls("/dev/sda")
    assert "-n standby" in call and "-d sat " in call
    assert smartctl.calls("/dev/sdb") == [] and smartctl.calls("") == ["--scan -j", call]


def test_raid_members_are_found_and_a_multipath_drive_is_listed_once(agent, smartctl):
    smartctl.add("/dev/sda", message("Smartctl open device: /dev/sda failed: No such device",
                                     "error"), status=2)
    for path in ("/dev/sdb", "/dev/sdc"):
        smartctl.add(path, report("TWO PATHS"))
    for number in (0, 1):
        smartctl.add("/dev/bus/0", report(f"R{number}"), type=f"megaraid,{number}")
    smartctl.configure("interval = 100ms")
    result = agent.command("sample", "--count", "2", "smartstat")
    assert [(p.tags["device"], p.fields["unresponsive"])
            for p in parse_points(result.stdout) if p.tags["device"] != "sda"] == 2 * [
        ("sdb", 0), ("bus/0:megaraid,0", 0), ("bus/0:megaraid,1", 0)]
    assert "unresponsive=1" in next(line for line in result.stdout.splitlines() if "=sda" in line)
    assert "1 of 5 drives; sda: Smartctl open device" in result.stderr
    assert len(smartctl.calls("/dev/sdc")) == 1, "a known second path is left alone"


def test_a_few_drives_are_asked_at_a_time(agent, smartctl):
    for number in range(30):
        smartctl.add(f"/dev/nvme{number}", report(f"N{number}"), type="nvme")
    smartctl.configure("parallel = 3\nexclude = nvme7")
    assert len(agent.points("sample", "smartstat")) == 29
    assert max(map(int, (smartctl.directory / "concurrency").read_text().split())) <= 3


def test_a_hung_drive_is_asked_once_and_costs_only_itself(agent, smartctl, endpoint):
    smartctl.add("/dev/sda", report("HUNG"))
    smartctl.add("/dev/sdb", report("FINE"))
    smartctl.hang("sda")
    smartctl.configure("interval = 200ms\ntimeout = 10m\nparallel = 1\n"
                       f"[endpoint main]\nurl = {endpoint.write_url}")
    agent.start()

    def fields(device):
        return [p.fields for p in endpoint.points("smartstat") if p.tags["device"] == device]

    wait_until(lambda: len(fields("sdb")) >= 4 and len(fields("sda")) >= 4)
    assert fields("sda")[-1] == {"unresponsive": 1} and fields("sdb")[-1] == COMMON
    assert len(smartctl.calls("/dev/sda")) == 1
    (smartctl.directory / "hang.sda").unlink()
    wait_until(lambda: COMMON in fields("sda"))


def test_a_run_is_ended_at_its_timeout(agent, smartctl):
    smartctl.add("/dev/sda", report("HUNG"))
    smartctl.hang("sda")
    smartctl.configure("timeout = 3s")
    [point] = agent.points("sample", "smartstat")
    assert point.fields == {"unresponsive": 1}


def test_a_missing_privilege_or_program_is_named_and_blames_no_drive(agent, smartctl):
    smartctl.add("/dev/sda", message("Smartctl open device: /dev/sda failed: Permission denied",
                                     "error"), status=2)
    result = agent.command("sample", "smartstat", status=None)
    assert result.stdout == "" and "drop-in smartstat.conf" in result.stderr
    smartctl.path.unlink()
    assert "smartmontools" in agent.command("sample", "smartstat", status=1).stderr


@pytest.mark.skipif("STATSPOOL_SMARTCTL_REPORTS" not in os.environ,
                    reason="STATSPOOL_SMARTCTL_REPORTS names no directory of real reports")
def test_reports_of_real_drives(agent, smartctl):
    """Such as the testdata of prometheus-community/smartctl_exporter."""
    reports = {}
    for number, path in enumerate(Path(os.environ["STATSPOOL_SMARTCTL_REPORTS"]).glob("*.json")):
        reports[f"d{number}"] = real = {**json.loads(path.read_text()), "serial_number": path.stem}
        smartctl.add(f"/dev/d{number}", real, real["device"]["type"],
                     real["smartctl"]["exit_status"])
    result = agent.command("sample", "smartstat")
    points = parse_points(result.stdout)
    assert result.stderr == "" and len(points) == len(reports) > 0
    for point in points:
        real, fields = reports[point.tags["device"]], point.fields
        print(point.tags["serial"], fields)
        assert "model" in point.tags and fields["healthy"] == real["smart_status"]["passed"]
        assert 0 < fields["temperature"] == real["temperature"]["current"] < 100
        assert fields.get("power_on_hours") == real.get("power_on_time", {}).get("hours")
        assert 0 <= fields.get("wear_percent", 0) <= 255
        assert fields.get("written_bytes", 0) < 1e17
        for count in ("reallocated_sectors", "pending_sectors", "media_errors"):
            assert fields.get(count, 0) < 2**20, "a packed raw value would be larger"
        if real["device"]["protocol"] == "NVMe" or real.get("rotation_rate") == 0:
            assert {"wear_percent", "written_bytes", "media_errors"} <= set(fields)
        else:
            assert {"reallocated_sectors", "media_errors"} <= set(fields)
