"""What `report` must say of the runs in incident_runs.py, and the recordings of those runs."""
import datetime
import gzip
import re
from typing import NamedTuple

from harness import DATA, parse_points

RECORDINGS = DATA / "incidents"
HEADING = "# The faults began at "
# The first are large, and hold no incident. With the others, `report` would not diagnose afresh.
LEFT_OUT = ("cpustat,", "memstat,", "netstat,", "finding,", "node_health,", "drive_health,")

# How much earlier than its fault a finding may begin: an interval of a slow collector, and one of
# the report's.
EARLY_SECONDS = 20

SCSI_DEBUG_MODEL = "ST380013AS"  # what the driver says on its page of ATA information

OPEN, ENDED = "open", "ended"
WARNING, CRITICAL = "warning", "critical"
SPIKE = ("overloaded_drive", "latency_spike")
SLOW = ("slow_drive", *SPIKE)


class Incident(NamedTuple):
    """One finding. In `words` and `without`, {SERIAL} stands for that drive's name."""
    run: str
    name: str
    check: object  # a name, or a tuple of names that are equally right
    subject: str  # or a drive's serial number
    severity: object = None  # None takes either, as it does for `state`
    state: object = None
    words: tuple = ()  # the text has each of these, in any case
    without: tuple = ()  # and none of these
    not_as: tuple = ()  # checks that would mislead, if they had a finding on the subject
    from_the_start: bool = False


INCIDENTS = [
    Incident("latency", "a disk with a slow tail", "tail_latency", "TAIL", WARNING, OPEN,
             not_as=SLOW),
    Incident("latency", "an NVMe drive with a slow tail", "tail_latency", "NVTAIL", WARNING, OPEN,
             not_as=SLOW),
    Incident("latency", "a disk that was always slow and has no peer", "slow_drive", "LONER",
             WARNING, OPEN, from_the_start=True),
    Incident("latency", "the first of two disks that slow down together", "slow_drive", "TWIN0",
             WARNING, OPEN, not_as=SPIKE),
    Incident("latency", "the second of two disks that slow down together", "slow_drive", "TWIN1",
             WARNING, OPEN, not_as=SPIKE),
    Incident("latency", "a disk that stalls for 3 s in every 30", "stalls", "STALL", None, OPEN,
             not_as=SLOW),
    Incident("latency", "an NVMe drive that stalls for 10 s in every 30", "stalls", "NVSTALL",
             None, OPEN, not_as=SLOW),

    Incident("errors", "three medium errors", "errors", "MEDIUM", CRITICAL,
             words=("medium error",)),
    Incident("errors", "SCSI timeouts after an error", "errors", "TIMEOUT", words=("time",),
             not_as=SLOW),
    Incident("errors", "an NVMe drive that fails every read", "errors", "NVFAIL", CRITICAL, OPEN,
             words=("the kernel said",), not_as=SLOW),
    Incident("errors", "a slow volume on a fast disk", "slow_drive", "dbvol", WARNING, OPEN,
             words=("{BELOW}",)),
    Incident("errors", "a volume that fails some reads", "errors", "flakyvol", CRITICAL, OPEN),
    Incident("errors", "XFS shuts down", "unresponsive", "/mnt/down", CRITICAL, OPEN),
    Incident("errors", "XFS shuts down and is mounted again", "unresponsive", "/mnt/again", None,
             ENDED),
    Incident("errors", "a disk is pulled and returns under another name", "unresponsive", "PULLED",
             WARNING, ENDED),
    Incident("resets", "NVMe timeouts and resets", "errors", "NVRESET", words=("reset",),
             not_as=SLOW),

    Incident("load", "a process floods a disk and exits", SPIKE, "FLOODED", WARNING, ENDED,
             words=("hog",), without=("md0",), not_as=("slow_drive",)),
    Incident("load", "a cgroup is held to its limit", "io_limit", "/db.service", WARNING, OPEN),
    Incident("load", "an NFS mount slows down", "nfs", "/mnt/nfs", WARNING, OPEN),
    Incident("load", "a check slows an array", "latency_spike", "md0", WARNING, OPEN,
             words=("check",), without=("hog",), not_as=("slow_drive",)),

    Incident("crash", "an array loses a member before a crash", "redundancy", "md0", CRITICAL,
             OPEN),
    Incident("crash", "an NVMe drive vanishes before a crash", "unresponsive", "NVGONE", CRITICAL,
             OPEN),
    Incident("crash", "an unclean reboot", "reboot", "guest"),

    Incident("ceph", "an OSD is killed and PGs are inactive", "ceph", "osd.1", CRITICAL, OPEN,
             words=("{OSD1}", "inactive")),
]

# Subjects and serial numbers that must have no finding. The run "healthy" must have none at all.
HEALTHY = {
    "latency": ["PEER0", "PEER1", "PEER2", "NVPEER0", "NVPEER1", "NVPEER2"],
    "errors": ["PEER0", "PEER1", "NVPEER0", "NVPEER1", "BELOW", "SOUND", "goodvol", "finevol",
               "/mnt/fine", "SCSI0", "SCSI1", "SATA0", "NVRESET"],
    "resets": ["NVPEER0", "NVPEER1"],
    "load": ["PEER0", "PEER1", "NVME0", "NVME1", "/web.service"],
    "crash": ["PEER0", "PEER1", "PEER2", "NVPEER0", "NVPEER1", "MEMBER0", "SPARE", "SCSI1",
              "/mnt/new"],
    "ceph": ["osd.0", "osd.2", "OSD0", "OSD2"],
}


def record(name, outcome):
    kept = [line for line in outcome.lines.splitlines(True) if not line.startswith(LEFT_OUT)]
    text = f"{HEADING}{outcome.began}\n{''.join(kept)}"
    (RECORDINGS / f"{name}.lp.gz").write_bytes(gzip.compress(text.encode(), mtime=0))


def recording(name):
    """The second at which the faults began, and a list of the lines."""
    with gzip.open(RECORDINGS / f"{name}.lp.gz", "rt") as stream:
        heading, *lines = stream.read().splitlines()
    return int(heading.removeprefix(HEADING)), lines


def _drives(outcome):
    """{serial: the tags of its last point}. scsi_debug's drive, whose serial number the kernel
    chooses, is MEDIUM."""
    points = parse_points(re.findall(r"^drivestat,.*", outcome.lines, re.MULTILINE))
    return {"MEDIUM" if point.tags.get("model") == SCSI_DEBUG_MODEL else point.tags["serial"]:
            point.tags for point in points if "serial" in point.tags}


def _findings_on(outcome, subject):
    serial = _drives(outcome).get(subject, {}).get("serial", subject)
    return [each for each in outcome.report["findings"]
            if subject == each["subject"] or serial == each.get("serial")]


def _listed(outcome):
    return "\n".join("{severity} {check} {subject} ({began} to {ended}): {text}".format(**each)
                     for each in outcome.report["findings"]) or "no findings"


def assert_found(outcome, incident):
    checks = (incident.check,) if isinstance(incident.check, str) else incident.check
    on_subject = _findings_on(outcome, incident.subject)
    found = [each for each in on_subject if each["check"] in checks]
    listed = _listed(outcome)
    assert len(found) == 1, f"{len(found)} of {checks} on {incident.subject} in:\n{listed}"
    [finding] = found
    assert incident.severity in (None, finding["severity"]), listed
    assert incident.state in (None, ENDED if finding["ended"] else OPEN), listed

    names = {serial: tags["device"] for serial, tags in _drives(outcome).items()}
    # The key `serial` names a drive as well as the text does.
    text = f"{finding['text']} {names.get(finding.get('serial'), '')}".lower()
    assert [word for word in incident.words if word.format_map(names) not in text] == [], text
    assert [word for word in incident.without if word.format_map(names) in text] == [], text
    assert [each["check"] for each in on_subject if each["check"] in incident.not_as] == [], listed
    if not incident.from_the_start:
        began = datetime.datetime.strptime(finding["began"], "%Y-%m-%dT%H:%M:%S%z").timestamp()
        assert began >= outcome.began - EARLY_SECONDS, listed


def assert_not_blamed(outcome, subjects):
    assert outcome.report["checked"]
    assert [each for each in subjects if _findings_on(outcome, each)] == [], _listed(outcome)


def assert_no_findings(outcome):
    assert "slow_drive" in outcome.report["checked"]
    assert not outcome.report["findings"], _listed(outcome)
