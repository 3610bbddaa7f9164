"""smartstat with a stand-in for smartctl. Its reports are synthetic, with the keys and messages
that smartctl 7's source prints. The last test takes reports of real drives, if it is given some."""
import json
import os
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
    return {"logical_block_size": 512, "ata_smart_attributes": {"table": [
        {"name": name, "value": value, "raw": {"value": 219044511781, "string": raw}}
        for name, value, raw in attributes]}}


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
