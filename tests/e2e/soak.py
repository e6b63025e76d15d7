"""A long, light mix of traffic, over which memory and descriptors must stay flat."""

import random
import statistics
import time
from concurrent.futures import ThreadPoolExecutor

from harness.traffic import Traffic

MIB = 1 << 20
ROUND_SECONDS = 0.5
ROUNDS_BETWEEN_RELOADS = 20


def test_memory_and_descriptors_stay_flat(egret, origin, serve, request):
    traffic = Traffic(egret, origin, serve, "--threads", 2)
    traffic.provider.lifetime = 3  # A refresh costs as much as hundreds of requests.
    served, chance = traffic.served, random.Random(5)
    end = time.monotonic() + 60 * request.config.getoption("--soak-minutes")
    samples = []
    with ThreadPoolExecutor(4) as pool:
        while (began := time.monotonic()) < end:
            for future in [pool.submit(kind) for kind in chance.choices(traffic.kinds, k=10)]:
                future.result()
            if len(samples) % ROUNDS_BETWEEN_RELOADS == 0:
                traffic.reload()
            origin.requests.clear()
            time.sleep(max(0, began + ROUND_SECONDS - time.monotonic()))
            metrics = served.metrics()
            samples.append(
                (metrics["egret_resident_memory_bytes"], metrics["egret_open_descriptors"])
            )
    print(
        f"\n{served.total('requests_total'):.0f} requests, {len(traffic.provider.asked)} refreshes"
    )
    served.stop()
    egret("audit", "verify")

    size = len(samples) // 10
    tenths = [samples[size * number :][:size] for number in range(10)]
    memory = [statistics.median(sample[0] for sample in tenth) / MIB for tenth in tenths]
    descriptors = [statistics.median(sample[1] for sample in tenth) for tenth in tenths]
    print("In each tenth of the time:\n  MiB        ", *(f"{value:5.1f}" for value in memory))
    print("  descriptors", *(f"{value:5.0f}" for value in descriptors))
    # Caches fill in the first fifth. A few connections to origins come and go.
    assert max(memory[-2:]) <= max(memory[2:4]) + 2
    assert max(descriptors[-2:]) <= max(descriptors[2:4]) + 4
