"""A throwaway Ceph cluster from the distribution's packages, on loopback and with cephx."""
import json
import subprocess
import uuid

from harness import reserve_port, wait_until
from harness.processes import spawn

TIMEOUT = 180  # seconds; a cluster on a loaded machine is slow to form
OSDS = ["osd.0", "osd.1", "osd.2"]
POOLS = ["rbd", "bench", "fsmeta", "fsdata"]

KEYS = {
    "mon.": {"mon": "allow *"},
    "client.admin": dict.fromkeys(["mon", "mgr", "osd", "mds"], "allow *"),
    "mgr.x": {"mon": "allow profile mgr", "osd": "allow *", "mds": "allow *"},
    "mds.a": {"mon": "allow profile mds", "mgr": "allow profile mds", "osd": "allow *",
              "mds": "allow *"},
    **{name: {"mon": "allow profile osd", "mgr": "allow profile osd", "osd": "allow *"}
       for name in OSDS},
}

CONF = """
[global]
fsid = {fsid}
mon_host = [v2:127.0.0.1:{port}]
public_addr = 127.0.0.1
cluster_addr = 127.0.0.1
ms_bind_msgr1 = false
keyring = {directory}/keyring
run_dir = {directory}
crash_dir = {directory}
admin_socket = {directory}/$name.asok
pid_file =
log_file = {directory}/$name.log
mon_cluster_log_file = {directory}/cluster.log
mon_data = {directory}/$name
mgr_data = {directory}/$name
osd_data = {directory}/$name
mds_data = {directory}/$name
mon_data_avail_crit = 0
mon_data_avail_warn = 0
auth_allow_insecure_global_id_reclaim = false
mgr_initial_modules = iostat
osd_crush_chooseleaf_type = 0
osd_pool_default_size = 2
osd_pool_default_pg_autoscale_mode = off
bluestore_block_create = true
bluestore_block_size = 4294967296
# An OSD that a test stops with SIGSTOP stays in the map, so that ops wait for it.
osd_heartbeat_grace = 600
[mon]
public_addr = v2:127.0.0.1:{port}
[client]
admin_socket =
log_file =
[client.statspool]
keyring = {directory}/statspool.keyring
"""


class Cluster:
    """Three OSDs that hold two copies of each of POOLS, and one MDS.

    `processes` maps the name of each daemon to its process.
    """

    def __init__(self, directory, cleanup):
        self.directory, self.cleanup, self.processes = directory, cleanup, {}
        self.conf = directory / "ceph.conf"
        self.fsid, port = str(uuid.uuid4()), reserve_port()
        self.conf.write_text(CONF.format(directory=directory, fsid=self.fsid, port=port))
        for name in ["mon.a", "mgr.x", "mds.a", *OSDS]:
            (directory / name).mkdir()
        self._make_keys()

        self.run(f"monmaptool --create --fsid {self.fsid} --addv a [v2:127.0.0.1:{port}] "
                 f"{directory}/map")
        self.run(f"ceph-mon -i a --mkfs --monmap {directory}/map")
        (directory / "mon.a/keyring").write_bytes((directory / "keyring").read_bytes())
        self.start("mon.a")
        self.run("ceph config set mgr mgr/telemetry/enabled false --force")
        self.run("ceph config set mgr mgr/devicehealth/enable_monitoring false --force")
        self.start("mgr.x")
        for number, name in enumerate(OSDS):
            identity = uuid.uuid4()
            self.run(f"ceph osd new {identity} {number}")
            self.run(f"ceph-osd -i {number} --mkfs --osd-uuid {identity}")
            self.start(name)
        for pool in POOLS:
            self.run(f"ceph osd pool create {pool} 8")
        self.run("ceph osd pool application enable bench rados")
        self.run("ceph fs new fs fsmeta fsdata")
        self.start("mds.a")
        self.run("rbd pool init rbd")
        wait_until(lambda: "up:active" in self.run("ceph mds stat"), "the MDS", TIMEOUT, 0.5)

    def _make_keys(self):
        keyring = self.directory / "keyring"
        self.run(f"ceph-authtool --create-keyring {keyring}")
        for name, caps in KEYS.items():
            flags = [word for service, cap in caps.items() for word in ("--cap", service, cap)]
            self.run(f"ceph-authtool {keyring} --gen-key -n {name}", *flags)

    def run(self, command, *more):
        """Runs one of Ceph's programs. `more` are arguments that may contain spaces."""
        program, *arguments = command.split()
        result = subprocess.run([program, "--conf", self.conf, *arguments, *more], text=True,
                                capture_output=True, timeout=TIMEOUT)
        assert result.returncode == 0, f"{command}: {result.stderr}"
        return result.stdout

    def report(self, command):
        """The JSON that `ceph COMMAND` prints."""
        return json.loads(self.run(f"ceph {command} --format=json"))

    def spawn(self, command):
        """Starts a program that is killed with the cluster."""
        process = spawn([*command.split(), "--conf", self.conf], self.directory / "output.log")
        self.cleanup.callback(process.wait)
        self.cleanup.callback(process.kill)
        return process

    def start(self, name):
        kind, identity = name.split(".")
        self.processes[name] = self.spawn(f"ceph-{kind} -f -i {identity}")

    def wait_until_healthy(self):
        def healthy():
            status = self.report("status")
            states = [each["state_name"] for each in status["pgmap"]["pgs_by_state"]]
            return status["health"]["status"] == "HEALTH_OK" and states == ["active+clean"]
        wait_until(healthy, "a healthy cluster", TIMEOUT, 1)

    def ask(self, daemon, command):
        return json.loads(self.run(f"ceph --admin-daemon {self.directory}/{daemon}.asok {command}"))

    def history_size(self, daemon):
        setting = f"{daemon[:3]}_op_history_size"
        return int(self.ask(daemon, f"config get {setting}")[setting])

    def mount(self):
        """Mounts the file system with ceph-fuse, and returns the mount point."""
        mount_point = self.directory / "mnt"
        mount_point.mkdir()
        self.spawn(f"ceph-fuse -f {mount_point}")
        wait_until(mount_point.is_mount, "ceph-fuse", TIMEOUT)
        self.cleanup.callback(subprocess.run, ["fusermount3", "-uz", mount_point], check=True)
        return mount_point
