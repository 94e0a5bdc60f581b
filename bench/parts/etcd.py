"""etcd as the registry: one member on loopback, with its log on disk."""

import re
import resource
import socket
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median
from urllib.request import ProxyHandler, build_opener

from harness import Size, Table, percentile, progress

HOLDERS_PROGRAM = Path(__file__).parents[1] / "etcd_holders"  # scripts/bench builds it


def free_address() -> str:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"127.0.0.1:{listener.getsockname()[1]}"


def requests_served(address: str) -> int:
    page = build_opener(ProxyHandler({})).open(f"http://{address}/metrics").read().decode()
    counts = re.findall(r'^grpc_server_started_total.*"etcdserverpb.KV".* (\S+)$', page, re.M)
    return round(sum(map(float, counts)))


def renewals(address: str, holders: int, shards: int,
             seconds: int) -> tuple[list[float], float, float]:
    """Their latencies in ms, their rate, and the requests that each took."""
    progress(f"etcd, {holders} holders of {shards} shards")
    url = f"etcd://{address}/{holders}"
    command = [str(each) for each in (HOLDERS_PROGRAM, url, holders, shards, seconds)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as run:
        assert run.stdout is not None
        run.stdout.readline()
        before = requests_served(address)
        latencies = [float(line) for line in run.communicate("\n")[0].split()]
    if run.returncode != 0:
        raise subprocess.CalledProcessError(run.returncode, command)
    return (latencies, len(latencies) / (seconds + max(latencies) / 1000),
            (requests_served(address) - before) / len(latencies))


def measure(size: Size) -> Table:
    # libcurl takes three descriptors for each holder.
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    holders = min(1000, size.rows // 1000)
    address = free_address()
    with tempfile.TemporaryDirectory() as folder:
        with subprocess.Popen(["etcd", f"--listen-client-urls=http://{address}",
                               f"--advertise-client-urls=http://{address}",
                               f"--listen-peer-urls=http://{free_address()}"],
                              cwd=folder, stderr=subprocess.DEVNULL) as etcd:
            try:
                while subprocess.run(["etcdctl", "--endpoints", address, "endpoint", "health"],
                                     capture_output=True).returncode != 0 and etcd.poll() is None:
                    time.sleep(0.1)
                big, _, trips = renewals(address, 1, 8192, 2 * size.few_rounds)
                many, rate, _ = renewals(address, holders, 1, 4 * size.few_rounds)
            finally:
                etcd.kill()
    return [
        ["etcd: renewing 8,192 shards (round trips)", f"{median(big):.1f} ms ({trips:g})",
         "under 100 ms (1)"],
        [f"etcd: renewals served for {holders:,} holders (99th percentile)",
         f"{rate:,.0f}/s ({percentile(many, 0.99):.0f} ms)", f"{holders:,}/s"]]
