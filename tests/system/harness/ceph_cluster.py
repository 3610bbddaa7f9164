"""A throwaway Ceph cluster from the distribution's packages: on loopback, with no keys."""
import json
import subprocess
import uuid

from harness import reserve_port, wait_until
from harness.processes import spawn

PATIENCE = 180  # seconds; a cluster on a loaded machine is slow to form
OSDS = ["osd.0", "osd.1"]

CONF = """
[global]
fsid = {fsid}
mon_host = [v2:127.0.0.1:{port}]
public_addr = 127.0.0.1
cluster_addr = 127.0.0.1
ms_bind_msgr1 = false
auth_cluster_required = none
auth_service_required = none
auth_client_required = none
keyring = /dev/null
run_dir = {folder}
crash_dir = {folder}
admin_socket = {folder}/$name.asok
pid_file =
log_file = {folder}/$name.log
mon_cluster_log_file = {folder}/cluster.log
mon_data = {folder}/$name
mgr_data = {folder}/$name
osd_data = {folder}/$name
mds_data = {folder}/$name
mon_data_avail_crit = 0
mgr_initial_modules = iostat
osd_crush_chooseleaf_type = 0
osd_pool_default_size = 2
osd_pool_default_pg_autoscale_mode = off
bluestore_block_create = true
bluestore_block_size = 4294967296
[mon]
public_addr = v2:127.0.0.1:{port}
[client]
admin_socket =
log_file =
"""


class Cluster:
    """Two OSDs that replicate the pools rbd, bench, fsmeta and fsdata, and one MDS."""

    def __init__(self, folder, cleanup):
        self.folder, self.cleanup = folder, cleanup
        self.conf = folder / "ceph.conf"
        fsid, port = uuid.uuid4(), reserve_port()
        self.conf.write_text(CONF.format(folder=folder, fsid=fsid, port=port))
        for name in ["mon.a", "mgr.x", "mds.a", *OSDS]:
            (folder / name).mkdir()

        self.run(f"monmaptool --create --fsid {fsid} --addv a [v2:127.0.0.1:{port}] {folder}/map")
        self.run(f"ceph-mon -i a --mkfs --monmap {folder}/map")
        self._serve("ceph-mon -i a")
        self.run("ceph config set mgr mgr/telemetry/enabled false --force")
        self.run("ceph config set mgr mgr/devicehealth/enable_monitoring false --force")
        self._serve("ceph-mgr -i x")
        for number in range(len(OSDS)):
            identity = uuid.uuid4()
            self.run(f"ceph osd new {identity} {number}")
            self.run(f"ceph-osd -i {number} --mkfs --osd-uuid {identity}")
            self._serve(f"ceph-osd -i {number}")
        for pool in "rbd", "bench", "fsmeta", "fsdata":
            self.run(f"ceph osd pool create {pool} 8")
        self.run("ceph fs new fs fsmeta fsdata")
        self._serve("ceph-mds -i a")
        self.run("rbd pool init rbd")
        wait_until(lambda: "up:active" in self.run("ceph mds stat"), "the MDS", PATIENCE, 0.5)

    def run(self, command):
        program, *arguments = command.split()
        result = subprocess.run([program, "--conf", self.conf, *arguments], text=True,
                                capture_output=True, timeout=PATIENCE)
        assert result.returncode == 0, f"{command}: {result.stderr}"
        return result.stdout

    def _serve(self, command):
        process = spawn([*command.split(), "-f", "--conf", self.conf], self.folder / "output.log")
        self.cleanup.callback(process.wait)
        self.cleanup.callback(process.kill)

    def ask(self, daemon, command):
        return json.loads(self.run(f"ceph --admin-daemon {self.folder}/{daemon}.asok {command}"))

    def history_size(self, daemon):
        setting = f"{daemon[:3]}_op_history_size"
        return int(self.ask(daemon, f"config get {setting}")[setting])

    def mount(self):
        """Mounts the file system with ceph-fuse, and returns where."""
        place = self.folder / "mnt"
        place.mkdir()
        self._serve(f"ceph-fuse {place}")
        wait_until(place.is_mount, "ceph-fuse", PATIENCE)
        self.cleanup.callback(subprocess.run, ["fusermount3", "-uz", place], check=True)
        return place
