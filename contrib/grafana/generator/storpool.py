"""The dashboard of [storpool NAME]."""
from .influxql import Source, chosen, rate
from .model import TOP, Column, Json, any_of, chart, dashboard, line, listed, table

TEMPLATES = Source("template").where(chosen("templatename", "template"))
DISKS = Source("disk").where(chosen("serverId", "server"))
TASKS = Source("task")
SESSIONS = Source("iscsisession")
BRIDGES = Source("bridgestatus")


def _share(name: str, part: str, total: str) -> Column:
    return Column(name, f"100 * last({part}) / last({total})", unit="percent")


def cluster() -> Json:
    space = _share("Space used", "agAllocated", "agCount")
    entries = _share("Entries used", "entriesAllocated", "entriesCount")
    objects = _share("Objects used", "objectsAllocated", "objectsCount")
    variables = [
        any_of("template", "Template", Source("template").tag_values("templatename")),
        any_of("server", "Server", Source("disk").tag_values("serverId")), TOP,
        listed("disk", "Fullest disks", DISKS.leaders(space.value, "id"))]
    fullest = DISKS.where(chosen("id", "disk"))

    return dashboard("storpool", "StorPool cluster", "6h", variables, [
        "Templates",
        [table("Templates", TEMPLATES, "templatename",
               Column("Stored", "last(storedSize)"), Column("Free", "last(free)"),
               Column("Capacity", "last(capacity)"),
               Column("Provisioned", "last(size)"),
               Column("Volumes", "last(volumesCount)"),
               Column("Snapshots", "last(snapshotsCount)"),
               about="Templates on the same disks share their free space.")],
        [chart("Free", line(TEMPLATES, "mean(free)", "templatename")),
         chart("Stored", line(TEMPLATES, "mean(storedSize)", "templatename"))],
        "Disks",
        [table("Disks", DISKS, "id serverId model", space, entries, objects,
               Column("Data", "last(objectsOnDiskSize)"),
               Column("Errors", "last(totalErrorsDetected)"),
               about="Each disk's last values in the time range. One that is down sends none.")],
        [chart("Disks up, by server",
               line(DISKS, "max(agCount)", "serverId", across="count"), stacked=True),
         chart("Space used on the fullest disks",
               line(fullest, space.value, "id", across="max"), unit="percent"),
         chart("Objects left in tasks",
               line(TASKS, "last(allObjects) - last(completedObjects)", name="left", across="sum"),
               about="Recovery and relocation. It is empty while no task runs.")],
        "iSCSI and bridges",
        [chart("iSCSI sessions, by controller",
               line(SESSIONS, "max(totalBytesIn)", "controllerId", across="count"), stacked=True,
               unit="none"),
         chart("iSCSI traffic, by controller",
               line(SESSIONS, rate("totalBytesIn"), "controllerId", "in", "sum"),
               line(SESSIONS, rate("totalBytesOut"), "controllerId", "out", "sum")),
         chart("Bridge traffic, by remote cluster",
               line(BRIDGES, rate("countersSinceStart_bytesRecv"), "clusterId", "in", "sum"),
               line(BRIDGES, rate("countersSinceStart_bytesSent"), "clusterId", "out", "sum"))],
    ])
