"""Drives for the guest that are slow, stall or fail: a server of the NBD protocol, for qemu.

They store nothing, and read as zeros. Each request goes by the file `drives/SERIAL` in the guest's
working directory, which the script may rewrite. It has any of these words:

    delay=MS     each request takes this long
    tail=N:MS    every Nth takes this long instead
    fail=N       every Nth fails
    hold         none is answered until this word is gone
    single       requests take their time in turn, as on a disk, so that load makes a queue
"""
import contextlib
import socketserver
import struct
import tempfile
import threading
import time
from pathlib import Path

SIZE = 1 << 30
GREETING = struct.pack(">8s8sH", b"NBDMAGIC", b"IHAVEOPT", 3)  # fixed newstyle, with no padding
OPTION = struct.Struct(">8sII")
OPTION_REPLY_MAGIC, EXPORT_NAME, UNSUPPORTED = 0x3E889045565A9, 1, 1 << 31 | 1
HAS_FLAGS_AND_FLUSH = 1 | 4
REQUEST = struct.Struct(">IHH8sQI")
REPLY_MAGIC, READ, WRITE, DISCONNECT, EIO = 0x67446698, 0, 1, 2, 5
DEVICES = {"scsi": "scsi-hd,bus=faulty.0,scsi-id={number},wwn={wwn:#x}", "nvme": "nvme"}


class _Connection(socketserver.StreamRequestHandler):
    def handle(self):
        self.control = self.server.controls / self.negotiate()
        self.lock, self.turn = threading.Lock(), threading.Lock()
        number = 0
        while len(header := self.rfile.read(REQUEST.size)) == REQUEST.size:
            _, _, command, cookie, _, length = REQUEST.unpack(header)
            if command == DISCONNECT:
                return
            if command == WRITE:
                self.rfile.read(length)
            number += 1
            threading.Thread(target=self.answer, daemon=True,
                             args=(number, cookie, length if command == READ else 0)).start()

    def negotiate(self):
        """qemu falls back on the oldest option when all others are refused."""
        self.wfile.write(GREETING)
        self.rfile.read(4)
        while True:
            _, option, length = OPTION.unpack(self.rfile.read(OPTION.size))
            data = self.rfile.read(length)
            if option == EXPORT_NAME:
                self.wfile.write(struct.pack(">QH", SIZE, HAS_FLAGS_AND_FLUSH))
                return data.decode()
            self.wfile.write(struct.pack(">QIII", OPTION_REPLY_MAGIC, option, UNSUPPORTED, 0))

    def words(self):
        return dict(word.partition("=")[::2] for word in self.control.read_text().split())

    def answer(self, number, cookie, length):
        while "hold" in (words := self.words()):
            time.sleep(0.05)
        period, _, slow = words.get("tail", "").partition(":")
        in_tail = period and number % int(period) == 0
        with self.turn if "single" in words else contextlib.nullcontext():
            time.sleep(int(slow if in_tail else words.get("delay", 0)) / 1000)
        fails = "fail" in words and number % int(words["fail"]) == 0
        with self.lock, contextlib.suppress(OSError):  # the guest may have gone
            self.wfile.write(struct.pack(">II8s", REPLY_MAGIC, EIO if fails else 0, cookie)
                             + bytes(0 if fails else length))


@contextlib.contextmanager
def serve_drives(drives, directory):
    """`drives` is {serial: "scsi" or "nvme"}. Yields qemu's arguments for them.

    Properties of qemu's device may follow the kind, as in "scsi,product=MODEL".
    """
    if not drives:
        yield []
        return
    # The path of a socket must be short.
    with (tempfile.TemporaryDirectory() as short,
          socketserver.ThreadingUnixStreamServer(f"{short}/nbd", _Connection) as server):
        server.daemon_threads = True
        server.controls = Path(directory) / "drives"
        server.controls.mkdir()
        arguments = ["-device", "virtio-scsi-pci,id=faulty"]
        for number, (serial, kind) in enumerate(drives.items(), 10):
            (server.controls / serial).touch()
            bus, comma, properties = kind.partition(",")
            device = DEVICES[bus].format(number=number, wwn=0x5000000000000100 + number)
            arguments += [
                "-drive", f"id={serial},if=none,format=raw,rerror=report,werror=report,"
                          f"file=nbd+unix:///{serial}?socket={short}/nbd",
                "-device", f"{device},drive={serial},serial={serial}{comma}{properties}"]
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield arguments
        finally:
            server.shutdown()
