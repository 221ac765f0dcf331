"""The state in a bucket, behind a proxy that adds 50 ms to each call."""

import os
import subprocess
import time
import uuid
from contextlib import closing, contextmanager
from statistics import median
from unittest import mock

from benchmarks.speed.client import WORKLOADS
from benchmarks.speed.processes import HOTPLATE, run
from benchmarks.speed.report import Figure
from benchmarks.speed.versus import TOOLS, Lab
from hotplate.store.opening import open_store
from tests.support.buckets import KEY, OwnBucket, proxied
from tests.support.world import World

_LATENCY = 0.05
_COUNTER = """
heat_template_version: 2021-04-16
parameters: {number: {type: number}}
resources:
  network: {type: OS::Neutron::Net, properties: {name: {get_param: number}}}
"""


@contextmanager
def _far_bucket(folder):
    """Gives the proxy, and the variables that put the state behind it."""
    started = subprocess.run([TOOLS / "minio", "start"], capture_output=True, text=True, check=True)
    (folder / "key").write_bytes(KEY)
    with (
        closing(OwnBucket(started.stdout.strip())) as bucket,
        proxied(bucket.endpoint, _LATENCY) as proxy,
    ):
        state = {"HOTPLATE_DATABASE_URL": bucket.url, "HOTPLATE_KEY_FILE": str(folder / "key")}
        yield proxy, bucket.variables | state | {"AWS_ENDPOINT_URL": proxy.endpoint}


def cloud_on_the_lab(folder, runs):
    """Create, unchanged update, read and delete, as commands. The two stores take turns."""
    lab = Lab(folder).variables
    login = {key: lab[key] for key in ("OS_CLOUD", "OS_CLIENT_CONFIG_FILE")}

    def lifecycle(variables):
        name = f"bench-{uuid.uuid4().hex[:8]}"
        up = ["up", name, "-t", WORKLOADS / "cloud.yaml", "--yes"]
        variables = login | variables | {"HOTPLATE_HOME": str(folder / name)}
        try:
            used = [run(HOTPLATE, *each, **variables) for each in (up, up, ["outputs", name])]
        finally:
            down = run(HOTPLATE, "down", name, "--yes", **variables)
        return [each.wall for each in (*used, down)]

    with _far_bucket(folder) as (proxy, in_bucket):
        stores = {"SQLite": {"HOTPLATE_DATABASE_URL": ""}, "bucket": in_bucket}
        samples = {store: [] for store in stores}
        for _ in range(runs):
            for store, variables in stores.items():
                proxy.calls.clear()
                steps = lifecycle(variables)
                samples[store].append(sum(steps))
                times = " ".join(f"{each:.1f}" for each in steps)
                print(f"cloud {store}: {times} s, {len(proxy.calls)} bucket calls", flush=True)
    far, local = median(samples["bucket"]), median(samples["SQLite"])
    measure = "`cloud` with its state in a bucket, in times of SQLite"
    yield Figure(measure, far / local, most=1.15, detail=f"{far:.1f} s, {local:.1f} s")


def opening(folder, runs):
    late, early = (_seconds_to_open(folder, operations, runs) for operations in (1000, 10))
    measure = "Opening a bucket's state after 1,000 operations, in times of 10"
    yield Figure(measure, late / early, most=2, detail=f"{late:.2f} s, {early:.2f} s")


def _seconds_to_open(folder, operations, runs):
    """Timed in this process, where no imports even the figures out.

    One more operation follows each sample, so that they lie at all distances from a checkpoint.
    """
    with _far_bucket(folder) as (proxy, variables), mock.patch.dict(os.environ, variables):
        url, samples = variables["HOTPLATE_DATABASE_URL"], []
        with mock.patch.dict(os.environ, AWS_ENDPOINT_URL=proxy.behind):  # to be done sooner
            writer = World(folder / uuid.uuid4().hex, database_url=url)
        with closing(writer):
            for number in range(1, operations + 2 * runs):
                writer.deploy(_COUNTER, {"number": number})
                if number >= operations:
                    proxy.calls.clear()
                    samples.append(_time_opening(folder, url))
                    calls = len(proxy.calls)
                    print(f"opening after {number}: {samples[-1]:.2f} s, {calls} calls", flush=True)
    return median(samples)


def _time_opening(folder, url):
    started = time.perf_counter()
    with closing(open_store(folder / uuid.uuid4().hex, url, folder / "key")) as store:
        store.stacks()
        return time.perf_counter() - started


MEASURES = {"bucket-cloud": cloud_on_the_lab, "bucket-opening": opening}
