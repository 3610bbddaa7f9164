"""Reading and making spool files from outside, as docs/spool.md describes them."""
import gzip
import random
import time
import zlib


def lines(name, count, first=0):
    """Distinct lines with timestamps, as `write` spools them."""
    return [f"{name} v={n} {1_000_000_000 + n}" for n in range(first, first + count)]


def sorted_by_series(some_lines):
    """The order within a joined file: each series stays in time order, but the file is not."""
    return sorted(some_lines, key=lambda line: line.split()[0])


def endpoints(options="", **urls):
    """Settings for an agent that collects nothing and has these endpoints."""
    return "[agent]\ncollectors =\nself_metrics = no\n" + "".join(
        f"[endpoint {name}]\nurl = {url}\n{options}\n" for name, url in urls.items())


def write(agent, some_lines, **options):
    return agent.command("write", input="\n".join(some_lines) + "\n", **options)


def files(agent, queue="main", subdir="ready"):
    """Oldest first."""
    return sorted((agent.spool / "queues" / queue / subdir).glob("*.lp.gz"))


def plant(agent, some_lines, age=0.0, queues=("main",)):
    """Puts a batch that was published `age` seconds ago into queues."""
    text = ("\n".join(some_lines) + "\n").encode()
    stored = gzip.compress(text, 1)
    number = random.getrandbits(64) | 1 << 32  # so that it is not in sequence
    name = (f"{time.time_ns() - int(age * 1e9)}-{number:016x}-{len(some_lines)}-"
            f"{len(text)}-{len(stored)}-{zlib.crc32(stored):08x}.lp.gz")
    temporary = agent.directory / name
    temporary.write_bytes(stored)
    for queue in queues:
        path = agent.spool / "queues" / queue / "ready" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.hardlink_to(temporary)
    temporary.unlink()
    return path


def queue_status(agent, name="main"):
    return next(queue for queue in agent.status()["endpoints"] if queue["name"] == name)


def losses(agent, name="main"):
    return {why: count for why, count in queue_status(agent, name)["lost"].items() if count}


def allocated(agent):
    """The bytes of disk that the spool's files take, each once."""
    blocks = {}
    for path in agent.spool.rglob("*"):
        try:
            status = path.stat()
        except FileNotFoundError:
            continue
        blocks[status.st_ino] = 0 if path.is_dir() else status.st_blocks
    return 512 * sum(blocks.values())
