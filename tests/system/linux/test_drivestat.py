"""drivestat and identity_tags on synthetic sysfs files, laid out as Linux 6.1 has them."""
import os

import pytest

from harness import wait_until

SECTORS = 2097152


def write_files(root, name, files):
    for path, text in files.items():
        root.write(f"sys/block/{name}/{path}", f"{text}\n")


def vpd_page(number, contents):
    return os.fsdecode(bytes([0, number]) + len(contents).to_bytes(2, "big") + contents)


def scsi(root, name, serial="SCSI0", wwn="naa.5000000000000001", state="running"):
    write_files(root.disk(name), name, {
        "size": SECTORS, "device/vendor": "QEMU    ", "device/model": "QEMU HARDDISK   ",
        "device/rev": "2.5+", "device/state": state, "device/wwid": wwn, "device/ioerr_cnt": "0xa",
        "device/iotmo_cnt": "0x0"})
    root.write(f"sys/block/{name}/device/vpd_pg80", vpd_page(0x80, f"    {serial}\0".encode()))


def nvme(root, name, state="live", address="0000:5e:00.0", temperature=49850):
    write_files(root.disk(name), name, {
        "size": SECTORS, "wwid": "eui.0025388b11b0a1c2", "device/serial": f"{'NVME0':20}",
        "device/model": f"{'QEMU NVMe Ctrl':40}", "device/firmware_rev": "7.2.22  ",
        "device/state": state, "device/address": address,
        "device/hwmon3/temp1_input": temperature})


@pytest.fixture
def drives(agent, root, tmp_path):
    """drives() gives {device: point}, and checks that a snapshot gives the same."""
    def sample():
        agent.configure(f"[agent]\nroot = {root}\ncollectors = drivestat")
        agent.command("snapshot", tmp_path / "snapshot")
        live = agent.points("sample", "drivestat")
        assert [point[:3] for point in agent.points("replay", tmp_path / "snapshot")] == [
            point[:3] for point in live]
        for point in live:
            del point.tags["hostname"]
        return {point.tags.pop("device"): point for point in live}
    return sample


def test_a_scsi_drive_in_an_enclosure(root, drives):
    scsi(root, "sdc")
    root.link("sys/block/sdc/device/enclosure_device:Slot 07",
              "../../../../port-0:0:12/0:0:12:0/enclosure/0:0:12:0/Slot 07")
    root.write("sys/class/enclosure/0:0:12:0/id", "0x500304801f2c3dbf\n")
    [point] = drives().values()
    assert point.tags == {
        "model": "QEMU HARDDISK", "serial": "SCSI0", "wwn": "naa.5000000000000001",
        "firmware": "2.5+", "slot": "Slot 07", "enclosure": "0x500304801f2c3dbf"}
    assert point.fields == {"size_bytes": 1 << 30, "online": 1, "io_errors": 10, "io_timeouts": 0,
                            "paths": 1, "paths_up": 1, "unresponsive": 0}


def test_a_sata_drive_has_its_full_model_and_firmware(root, drives):
    text = f"{'SC60':8}{'WDC WD20EFRX-68EUZN0':40}".encode()
    swapped = bytes(text[i ^ 1] for i in range(len(text)))
    scsi(root, "sda", wwn=f"t10.ATA     {'WDC WD20EFRX':40}{'S0':20}")
    root.write("sys/block/sda/device/vpd_pg89",
               vpd_page(0x89, (bytes(56 + 46) + swapped).ljust(568, b"\0")))
    root.write("sys/block/sda/device/hwmon/hwmon2/temp1_input", "37000\n")
    point = drives()["sda"]
    assert (point.tags["model"], point.tags["firmware"], point.tags["wwn"]) == (
        "WDC WD20EFRX-68EUZN0", "SC60", "t10.ATA WDC WD20EFRX S0")
    assert point.fields["temperature"] == 37


def test_an_nvme_drive_in_a_pci_slot(root, drives):
    nvme(root, "nvme0n1")
    root.write("sys/bus/pci/slots/12/address", "0000:5e:00\n")
    root.write("sys/bus/pci/slots/13/address", "0000:5f:00\n")
    point = drives()["nvme0n1"]
    assert point.tags == {"model": "QEMU NVMe Ctrl", "serial": "NVME0", "firmware": "7.2.22",
                          "wwn": "eui.0025388b11b0a1c2", "slot": "12"}
    assert point.fields == {"size_bytes": 1 << 30, "online": 1, "temperature": 49.85, "paths": 1,
                            "paths_up": 1, "unresponsive": 0}


def test_nvme_multipath_is_one_drive_with_its_paths(root, drives):
    write_files(root, "nvme2n1", {"size": SECTORS, "device/serial": "SHARED"})
    nvme(root, "nvme2c2n1", state="connecting", temperature=1000)
    nvme(root, "nvme2c3n1")
    nvme(root, "nvme2c4n1", temperature=2000)
    root.write("sys/block/nvme2c4n1/ana_state", "inaccessible\n")
    root.write("sys/bus/pci/slots/12/address", "0000:5e:00\n")
    [(name, point)] = drives().items()
    assert (name, point.tags) == ("nvme2n1", {"serial": "SHARED", "slot": "12"})
    assert [point.fields[field] for field in ("online", "paths", "paths_up", "temperature")] == [
        1, 3, 1, 49.85]


def test_scsi_paths_to_one_drive_share_their_counts(root, drives):
    scsi(root, "sda")
    scsi(root, "sdb", state="transport-offline")
    scsi(root, "sdc", wwn="naa.5000000000000002")
    assert {name: [point.fields[field] for field in ("online", "paths", "paths_up")]
            for name, point in drives().items()} == {
        "sda": [1, 2, 1], "sdb": [0, 2, 1], "sdc": [1, 1, 1]}


@pytest.mark.parametrize("wwn, serials, paths", [
    ("naa.5000000000000001", ("A", "B"), 1), ("naa.5000000000000000", ("0000", "0000"), 1),
    ("t10.ATA SSD 0000", ("0000", "0000"), 1), ("naa.5000000000000000", ("A", "A"), 2),
    ("naa.5000000000000001", ("0000", "0000"), 2)])
def test_a_wwn_alone_does_not_make_two_devices_one_drive(root, drives, wwn, serials, paths):
    for name, serial in zip(("sda", "sdb"), serials):
        scsi(root, name, serial, wwn)
    assert [point.fields["paths"] for point in drives().values()] == [paths, paths]


def pci_function(root, path, speed, width, max_speed, max_width, errors=None):
    files = {"current_link_speed": speed, "current_link_width": width, "max_link_speed": max_speed,
             "max_link_width": max_width}
    for (file, total), count in zip(
            {"correctable": "COR", "nonfatal": "NONFATAL", "fatal": "FATAL"}.items(), errors or ()):
        files[f"aer_dev_{file}"] = f"RxErr 900\nBadTLP 900\nTOTAL_ERR_{total} {count}"
    for name, text in files.items():
        root.write(f"sys/devices/{path}/{name}", f"{text}\n")


def link_fields(point):
    return [point.fields.get(name) for name in (
        "link_speed", "link_speed_max", "link_width", "link_width_max", "pcie_errors")]


GEN3, GEN4 = "8.0 GT/s PCIe", "16.0 GT/s PCIe"


@pytest.mark.parametrize("drive, port, fields", [
    (("2.5 GT/s PCIe", 2, GEN4, 4, (5, 1, 0)), (GEN4, 2, GEN4, 16, (30, 0, 0)),
     [2.5e9, 16e9, 2, 4, 36]),
    ((GEN3, 2, GEN4, 4), (GEN3, 2, GEN3, 2), [8e9, 8e9, 2, 2, None]),
    (("8 GT/s", 4, "8 GT/s", 4, (0, 0, 0)), None, [8e9, 8e9, 4, 4, 0]),
    (("Unknown", 63, GEN4, 255, (0, 0, 1)), (GEN4, 0, GEN4, 4), [None, None, None, None, 1]),
], ids=["degraded", "a slower slot", "Linux 4.18", "off the bus"])
def test_the_link_of_an_nvme_drive(root, drives, drive, port, fields):
    nvme(root, "nvme0n1")
    root.link("sys/block/nvme0n1/device/device", "../../../devices/port/drive")
    pci_function(root, "port/drive", *drive)
    if port:
        pci_function(root, "port", *port)
    assert link_fields(drives()["nvme0n1"]) == fields


def test_a_drive_with_two_ports_shows_its_slower_link(root, drives):
    write_files(root, "nvme2n1", {"size": SECTORS, "device/serial": "SHARED"})
    for number, width in enumerate([2, 1, 2]):
        nvme(root, f"nvme2c{number}n1")
        root.link(f"sys/block/nvme2c{number}n1/device/device", f"../../../devices/{number}/drive")
        pci_function(root, f"{number}/drive", GEN4, width, GEN4, 2, (1, 0, 0))
    assert link_fields(drives()["nvme2n1"]) == [16e9, 16e9, 1, 2, 3]


def test_only_drives_are_reported(root, drives):
    for name in ("vda", "cciss/c0d0", "md0", "dm-0", "loop0", "rbd0"):
        write_files(root, name.replace("/", "!"), {"size": SECTORS})
    write_files(root, "nbd0", {"size": 0})
    root.link("dev/rbd/pool/image", "../../rbd0").write("sys/block/vda/serial", "disk-7")
    assert {name: point.tags for name, point in drives().items()} == {
        "vda": {"serial": "disk-7"}, "cciss/c0d0": {}}


def test_osds_and_storpool_disks_are_found_through_any_stack(root, drives):
    for name in ("sda", "sdb", "sdc", "sdd", "nvme0n1"):
        write_files(root, name, {"size": SECTORS})
    root.link("var/lib/ceph/osd/ceph-3/block", "/dev/ceph-1/osd-block-2")
    root.link("dev/ceph-1/osd-block-2", "../dm-1")
    for upper, lower in [("dm-1", "dm-0"), ("dm-0", "sda")]:
        (root.path / f"sys/block/{upper}/slaves/{lower}").mkdir(parents=True)
    root.link("var/lib/ceph/osd/ceph-3/block.db", "/dev/disk/by-partuuid/77")
    root.link("dev/disk/by-partuuid/77", "../../nvme0n1p2")
    root.link("var/lib/ceph/4b5c-77/osd.12/block", "/dev/sdb1")
    root.link("var/lib/ceph/4b5c-77/osd.12/block.wal", "/dev/nvme0n1p3")
    root.link("var/lib/rook/rook-ceph/4b5c_99-11/block", "/dev/sdc")
    root.write("var/lib/rook/rook-ceph/4b5c_99-11/whoami", "40\n")
    root.link("var/lib/ceph/osd/ceph-5/block", "/srv/sdd")
    root.write("usr/sbin/storpool_initdisk", "#!/bin/sh\necho /dev/sdd1, diskId 101, version 1\n")
    (root.path / "usr/sbin/storpool_initdisk").chmod(0o755)
    assert {name: point.tags for name, point in drives().items()} == {
        "sda": {"osd": "3"}, "sdb": {"osd": "12"}, "sdc": {"osd": "40"}, "sdd": {"sp_id": "101"},
        "nvme0n1": {"osd": "12|3"}}


def test_bad_files_cost_only_their_own_values_with_one_note(agent, root):
    scsi(root, "sda")
    root.write("sys/block/sda/device/vpd_pg80", vpd_page(0x80, b"SERIAL")[:-2])
    root.write("sys/block/sda/device/ioerr_cnt", "many\n")
    agent.configure(f"[agent]\nroot = {root}")
    assert len(agent.command("sample", "drivestat").stderr.splitlines()) == 1
    [point] = agent.points("sample", "drivestat")
    assert "serial" not in point.tags and "io_errors" not in point.fields
    assert (point.tags["model"], point.fields["online"]) == ("QEMU HARDDISK", 1)


def test_a_hung_sensor_costs_only_its_own_value(agent, root, endpoint):
    nvme(root, "nvme0n1")
    nvme(root, "nvme1n1")
    sensor = root.path / "sys/block/nvme0n1/device/hwmon3/temp1_input"
    sensor.unlink()
    os.mkfifo(sensor)
    agent.configure(f"[agent]\nroot = {root}\ncollectors = drivestat\n[collector drivestat]\n"
                    f"interval = 100ms\n[endpoint main]\nurl = {endpoint.write_url}")
    agent.start()

    def fields(device):
        return [p.fields for p in endpoint.points("drivestat") if p.tags["device"] == device]

    wait_until(lambda: len(fields("nvme0n1")) >= 20)
    assert all(f["unresponsive"] == 1 and "temperature" not in f for f in fields("nvme0n1"))
    assert all((f["unresponsive"], f["temperature"]) == (0, 49.85) for f in fields("nvme1n1"))
    assert len(os.listdir(f"/proc/{agent.child('drivestat')}/task")) < 10, "reads do not pile up"
    with open(sensor, "w"):
        nvme(root, "nvme0n1", temperature=30000)
    wait_until(lambda: fields("nvme0n1")[-1].get("temperature") == 30)


def test_a_replaced_drive_gets_its_own_tags(root, snapshots):
    for second, serial in enumerate(["OLD", "NEW"]):
        scsi(root, "sda", serial=serial)
        snapshots.take(second)
    assert [point.tags["serial"] for point in snapshots.points("drivestat")] == ["OLD", "NEW"]


def test_identity_tags_go_on_the_io_series_only_when_asked_for(agent, root, snapshots):
    scsi(root, "sda")
    root.disk("md0")

    def tags():
        return {point.tags["device"]: set(point.tags.items()) - {
            (key, point.tags.get(key)) for key in ("device", "hostname", "ssd", "stacked")}
            for point in snapshots.points("diskiostat")}

    snapshots.take_two()
    assert tags() == {"sda": set(), "md0": set()}
    agent.configure("[collector diskiostat]\nidentity_tags = serial model")
    assert tags() == {"sda": {("serial", "SCSI0"), ("model", "QEMU HARDDISK")}, "md0": set()}
    agent.configure("[collector diskiostat]\nidentity_tags = colour")
    assert "serial" in agent.command("check", status=2).stderr
