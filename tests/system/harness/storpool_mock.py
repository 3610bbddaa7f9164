"""A mock of StorPool's API and CLI. The replies are synthetic, in the shapes that StorPool's public
Python bindings declare; that of the bridges is inferred from the published field names."""
import json
import zlib

from harness import Reply

TOKEN = "1234567890123456789"

# The tags and fields that StorPool publishes for each measurement, less hostname and server.
PUBLISHED = {
    "disk": (
        """id isWbc model noFlush noFua noTrim serial serverId ssd""".split(),
        """agAllocated agCount agFree agFreeNotTrimmed agFreeing agFull agMaxSizeFull
        agMaxSizePartial agPartial aggregateScore_entries aggregateScore_space aggregateScore_total
        entriesAllocated entriesCount entriesFree lastScrubCompleted objectsAllocated objectsCount
        objectsFree objectsOnDiskSize scrubbedBytes scrubbingBW scrubbingFinishAfter
        scrubbingStartedBefore sectorsCount totalErrorsDetected""".split()),
    "task": (
        """diskId transactionId""".split(),
        """allObjects completedObjects dispatchedObjects unresolvedObjects""".split()),
    "template": (
        """placeAll placeHead placeTail templatename""".split(),
        """availablePlaceAll availablePlaceHead availablePlaceTail capacity capacityPlaceAll
        capacityPlaceHead capacityPlaceTail free objectsCount onDiskSize removingSnapshotsCount size
        snapshotsCount storedSize stored_internal_u1 stored_internal_u1_placeAll
        stored_internal_u1_placeHead stored_internal_u1_placeTail stored_internal_u2
        stored_internal_u2_placeAll stored_internal_u2_placeHead stored_internal_u2_placeTail
        stored_internal_u3 stored_internal_u3_placeAll stored_internal_u3_placeHead
        stored_internal_u3_placeTail totalSize volumesCount""".split()),
    "iscsisession": (
        """ISID connectionId controllerId hwPort initiator initiatorIP initiatorId initiatorPort
        localMSS portalIP portalPort status target targetId timeCreated""".split(),
        """dataHoles discardedBytes discardedPackets newBytesIn newBytesOut newPacketsIn
        newPacketsOut retransmitsAcks retransmitsAcks2 retransmitsTimeout retransmittedBytes
        retransmittedPackets stats_dataIn stats_dataOut stats_login stats_loginRsp stats_logout
        stats_logoutRsp stats_nopIn stats_nopOut stats_r2t stats_reject stats_scsi stats_scsiRsp
        stats_snack stats_task stats_taskRsp stats_text stats_textRsp tasks_aborted tasks_dataOut
        tasks_dataResp tasks_inFreeList tasks_processing tasks_queued tcp_remoteMSS
        tcp_remoteWindowSize tcp_wscale totalBytesIn totalBytesOut totalPacketsIn
        totalPacketsOut""".split()),
    "bridgestatus": (
        """clusterId connectionState ip lastErrno lastError protocolVersion""".split(),
        """countersSinceConnect_bytesRecv countersSinceConnect_bytesSent
        countersSinceStart_bytesRecv countersSinceStart_bytesSent tcpInfo_tcpi_advmss
        tcpInfo_tcpi_ato tcpInfo_tcpi_backoff tcpInfo_tcpi_ca_state tcpInfo_tcpi_fackets
        tcpInfo_tcpi_last_ack_recv tcpInfo_tcpi_last_ack_sent tcpInfo_tcpi_last_data_recv
        tcpInfo_tcpi_last_data_sent tcpInfo_tcpi_lost tcpInfo_tcpi_options tcpInfo_tcpi_pmtu
        tcpInfo_tcpi_probes tcpInfo_tcpi_rcv_mss tcpInfo_tcpi_rcv_rtt tcpInfo_tcpi_rcv_space
        tcpInfo_tcpi_rcv_ssthresh tcpInfo_tcpi_rcv_wscale tcpInfo_tcpi_reordering
        tcpInfo_tcpi_retrans tcpInfo_tcpi_retransmits tcpInfo_tcpi_rto tcpInfo_tcpi_rtt
        tcpInfo_tcpi_rttvar tcpInfo_tcpi_sacked tcpInfo_tcpi_snd_cwnd tcpInfo_tcpi_snd_mss
        tcpInfo_tcpi_snd_ssthresh tcpInfo_tcpi_snd_wscale tcpInfo_tcpi_state
        tcpInfo_tcpi_total_retrans tcpInfo_tcpi_unacked""".split()),
    "diskstat": (
        """disk""".split(),
        """aggregation_completion_time aggregations disk_initiated_read_bytes disk_initiated_reads
        disk_read_operations_completion_time disk_reads_completion_time disk_trims_bytes
        disk_trims_count disk_write_operations_completion_time disk_writes_completion_time
        entry_group_switches max_disk_writes_completion_time max_outstanding_read_requests
        max_outstanding_write_requests max_transfer_time metadata_completion_time
        pct_utilization_aggregation pct_utilization_metadata pct_utilization_reads
        pct_utilization_server_reads pct_utilization_sys pct_utilization_total
        pct_utilization_total2 pct_utilization_unknwon pct_utilization_user pct_utilization_writes
        queued_read_requests queued_write_requests read_balance_forward_double_dispatch
        read_balance_forward_double_dispatch_pct read_balance_forward_rcvd
        read_balance_forwards_sent read_bytes reads reads_completion_time server_read_bytes
        server_reads transfer_average_time trims write_bytes writes
        writes_completion_time""".split()),
    "servicestat": (
        """service""".split(),
        """data_transfers data_transfers_failed loops_per_second slept_for_usecs""".split()),
    "netstat": (
        """network service""".split(),
        """getNotSpace rxBytes rxChecksumError rxDataChecksumErrors rxDataHoles rxDataPackets
        rxHwChecksumError rxNotForUs rxPackets rxShort txBytes txBytesLocal txDropNoBuf txGetPackets
        txPackets txPacketsLocal txPingPackets""".split()),
}


def number(name):
    """A value that only the field of this name has, so that one in the wrong place shows."""
    return zlib.crc32(name.encode()) * 1000


def fields(measurement):
    return {name: number(name) for name in PUBLISHED[measurement][1]}


def group(measurement, prefix):
    return {name.removeprefix(prefix): value for name, value in fields(measurement).items()
            if name.startswith(prefix)}


def plain(measurement):
    return {name: value for name, value in fields(measurement).items() if "_" not in name}


def internal(suffix):
    return {f"u{n}": number(f"stored_internal_u{n}{suffix}") for n in (1, 2, 3)}


DISK_TAGS = {"id": 101, "serverId": 1, "model": "Some SSD 1,9TB", "serial": "S1", "ssd": True,
             "isWbc": False, "noFlush": True, "noFua": False, "noTrim": False}
DOWN_DISK = {"id": 102, "serverId": 1, "model": "Some HDD", "serial": "S2", "ssd": False,
             "generationLeft": 77, "description": "", "softEject": "off"}
TASK_TAGS = {"diskId": 101, "transactionId": 2**62 + 1}
PLACES = {"placeAll": "hdd", "placeHead": "hdd2", "placeTail": "ssd"}
SESSION_TAGS = {"status": "ok", "ISID": "23d000001", "target": "iqn.2020-01.com.example:vol",
                "initiator": "iqn.2020-01.com.example:host", "controllerId": 3, "connectionId": 9,
                "timeCreated": 1700000000, "initiatorId": 4, "targetId": 5}
TCP_TAGS = {"portalIP": "192.0.2.1", "initiatorIP": "192.0.2.2", "portalPort": 3260,
            "initiatorPort": 40000, "localMSS": 8960, "hwPort": 0}
BRIDGE_TAGS = {"clusterId": "b.c", "connectionState": "connected", "ip": "192.0.2.9",
               "lastErrno": 0, "lastError": "No error", "protocolVersion": 2}

DATA = {
    "DisksList": {
        "101": {**DISK_TAGS, **plain("disk"), "aggregateScore": group("disk", "aggregateScore_"),
                "generationLeft": -1, "wbc": None, "scrubbing": False, "scrubbingPausedFor": 0},
        "102": DOWN_DISK},
    "TasksList": [{**TASK_TAGS, **fields("task")}],
    "VolumeTemplatesStatus": [{
        "name": "hybrid", "replication": "-", **PLACES,
        **{name: value for name, value in plain("template").items()
           if name not in ("capacity", "free")},
        "stored": {"capacity": number("capacity"), "free": number("free"), "internal": internal(""),
                   **{place: {"capacity": 1, "free": 1, "internal": internal(f"_{place}")}
                      for place in PLACES}}}],
    "iSCSISessionsInfo": {"sessions": [
        {**SESSION_TAGS, "stats": group("iscsisession", "stats_"),
         "tasks": group("iscsisession", "tasks_"),
         "tcp": {**TCP_TAGS, **group("iscsisession", "tcp_"), "stats": plain("iscsisession")}},
        {"status": "timeout", "controllerId": 4}]},
}

STARTED = 1_700_000_000
NO_DISK_ID = 2**32 - 2


def service(id, status="running", **members):
    return {"id": id, "nodeId": id, "version": "19.01", "status": status,
            "startTime": None if status == "down" else STARTED, **members}


def peer(beacon="NODE_UP", cluster="CNODE_UP", joined=True, rdma=(), **members):
    return {"beaconStatus": beacon, "clusterStatus": cluster, "joined": joined, "nonVoting": False,
            "rdma": {str(n): {"guid": "0x0123", "state": state} for n, state in enumerate(rdma)},
            **members}


def volume(name, status="up", **members):
    """A VolumeStatusQuick, or with snapshot=True a SnapshotStatusQuick."""
    row = {"name": name, "parentName": "", "templateName": "hybrid", "size": 2**30,
           "replication": 3, "globalId": "b.c.d", "visibleVolumeId": 1, "objectsCount": 32,
           "creationTimestamp": STARTED, "bw": "-", "iops": "-", "limitType": "total", **PLACES,
           "status": status, "snapshot": False, "migrating": False, "decreasedRedundancy": False,
           "balancerBlocked": False, "syncingDataBytes": 0, "syncingMetaObjects": 0, "downBytes": 0,
           "upSoonChainsCount": 0, "downDrives": [], "missingDrives": [], "missingTargetDrives": [],
           "softEjectingDrives": [], **members}
    if row["snapshot"]:
        row |= {"onVolume": "db", "autoName": False, "bound": False, "deleted": False,
                "transient": False, "recoveringFromRemote": False}
    return row


def by_member(member, *rows):
    return {str(row[member]): row for row in rows}


def active(sender, status, **members):
    """A row of AllPeersActiveRequests from a service such as "server 1.0"."""
    kind, id = sender.split()
    return {"peerId": zlib.crc32(sender.encode()) % 2**16, "service": {"type": kind, "id": id},
            "status": status, **members}


def request(sender, op, microseconds, disk=NO_DISK_ID, peers=()):
    return active(sender, "request", diskId=disk, requestIdx=1, requestId="1:2", volumeId=7,
                  volume="db", address=0, size=4096, op=op, usecActive=microseconds,
                  peers=[{"diskId": each, "peerId": 1} for each in peers])


DATA["ServicesList"] = {
    "clusterStatus": "running",
    "servers": by_member("id", service(1, missingDisks=[], pendingDisks=[]),
                         service(2, "waiting", missingDisks=[201, 202], pendingDisks=[203])),
    "clients": by_member("id", service(1), service(3, "down", nodeId=None)),
    "mgmt": by_member("id", service(1, active=True), service(2, active=False)),
    "bridges": by_member("id", service(1, "joining")),
    "iscsiTargets": by_member("id", service(2))}
DATA["NetworkPeersList"] = {
    "1": peer(networks={"0": {"mac": "02:00:00:00:00:01"}, "1": {"mac": "02:00:00:00:00:02"}}),
    "2": peer(rdma=["Connected", "Error"], nonVoting=True),
    "3": peer("NODE_DOWN", "CNODE_DOWN", False),
    "4": peer(cluster="CNODE_DAMPING"),
    "5": peer(joined=False)}
DATA["VolumesGetStatusQuick"] = by_member(
    "name", volume("web"),
    volume("db", decreasedRedundancy=True, missingDrives=[102], syncingDataBytes=4096),
    volume("~b.c.e", "down", decreasedRedundancy=True, downDrives=[102, 201], downBytes=8192),
    volume("db@1", snapshot=True), volume("db@2", "data lost", snapshot=True),
    volume("mail", "up soon"))
DATA["AllPeersActiveRequests"] = {"requests": [
    active("server 1.0", "diskExpected", diskId=101, lastState="up"),
    active("server 1.0", "diskState", diskId=101, diskState="DISK_DATA"),
    active("server 1.0", "diskState", diskId=102, diskState="DISK_EJECTED"),
    active("server 1.0", "diskExpected", diskId=102, lastState="down"),
    active("server 1.0", "diskState", diskId=103, diskState="DISK_DATA"),
    request("server 1.0", "write", 12_500_000, 101, peers=[101]),
    request("server 1.0", "read", 300, 101),
    request("server 1.0", "data recovery", 40_000_000, 103),
    request("server 1.0", "idle", 90_000_000, 103),
    active("server 1.0", "peerDone"),
    request("client 1", "write", 12_600_000, peers=[101, NO_DISK_ID]),
    request("client 1", "read", 999_000, peers=[103]),
    active("client 1", "peerDone"),
    active("server 2.0", "diskExpected", diskId=201, lastState="up"),
    active("server 2.0", "timeout"),
    active("iSCSI 2", "peerDone"),
    active("client 3", "peer_down")]}

BRIDGE = {**BRIDGE_TAGS, **{name: group("bridgestatus", f"{name}_")
                            for name in ("countersSinceConnect", "countersSinceStart", "tcpInfo")}}


def error(status=200, **members):
    return Reply(status, json.dumps({"error": members}), {"Connection": "close"})


def answer(request):
    """The `reply` of a MockEndpoint."""
    call = request.path.removeprefix("/ctrl/1.0/")
    if request.headers["Authorization"] != f"Storpool v1:{TOKEN}":
        return error(401, name="badToken", descr=f"not known: {request.headers['Authorization']}")
    if request.method != "GET" or call not in DATA:
        return error(404, name="badCall")
    return Reply(200, json.dumps({"data": DATA[call], "generation": 12}), {"Connection": "close"})


def install_cli(directory, data):
    """Makes a `storpool` program in `directory`."""
    (directory / "bridges.json").write_text(json.dumps({"data": data, "generation": 12}))
    program = directory / "storpool"
    program.write_text('#!/bin/sh\ntest "$*" = "-B -j remoteBridge status" || exit 2\n'
                       f"cat {directory}/bridges.json\n")
    program.chmod(0o755)
