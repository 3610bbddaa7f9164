"""The dashboard that leads from a slow device name to the physical drive and its health."""
from .influxql import Source, chosen
from .linux import IDENTITIES, PHYSICAL_DRIVES, SMART, UTILIZATION, WORST_WAIT
from .model import (Column, Json, any_of, chart, dashboard, line, listed, one_of, table,
                    with_drive_links)

# smartstat samples every 10 minutes.
SMART_GAP_MS = 25 * 60_000


def drive_health() -> Json:
    drives, identities = PHYSICAL_DRIVES.where(chosen("device")), IDENTITIES.where(chosen("device"))
    # smartctl has other device names than the kernel, so its points are found by serial number.
    smart = SMART.where(chosen("serial"))
    variables = [
        one_of("host", "Host", Source("drivestat").tag_values("hostname")),
        any_of("device", "Drive", IDENTITIES.tag_values("device")),
        listed("serial", "Serial number", identities.tag_values("serial"))]
    return dashboard("drive-health", "Drive health", "6h", variables, [
        "Which drive is slow?",
        [with_drive_links(table("Slowest drives", PHYSICAL_DRIVES, "device", WORST_WAIT,
                                Column("Mean latency", "mean(wait)"), UTILIZATION,
                                about="Click a name to show only that drive below.")),
         chart("Latency", line(drives, "mean(wait)", "device")),
         chart("Requests in flight", line(drives, "max(in_flight)", "device"),
               about="A level line with no operations is a hung request.")],
        "Which physical drive is it?",
        [table("Identity", identities, "device model serial slot enclosure firmware wwn sp_id osd",
               Column("Size", "last(size_bytes)"),
               Column("Online", "last(online)"),
               Column("Paths up", "last(paths_up)"),
               Column("Paths", "last(paths)"))],
        "Is it failing?",
        [table("SMART", SMART, "device model serial",
               Column("Media errors", "last(media_errors)"),
               Column("Healthy", "last(healthy)"),
               Column("Reallocated", "last(reallocated_sectors)"),
               Column("Pending", "last(pending_sectors)"),
               Column("Wear", "last(wear_percent)"),
               Column("Powered on", "last(power_on_hours)"),
               Column("Written", "last(written_bytes)"),
               about="Every drive of the host, also those behind a RAID controller. It needs the "
                     "collector smartstat.")],
        [chart("I/O errors",
               line(identities, "non_negative_difference(max(io_errors))", "device")),
         chart("Media errors so far", line(smart, "max(media_errors)", "device serial"),
               joined_gap=SMART_GAP_MS),
         chart("Temperature", line(identities, "mean(temperature)", "device"),
               line(smart, "mean(temperature)", "device", "SMART"), joined_gap=SMART_GAP_MS)],
    ])
