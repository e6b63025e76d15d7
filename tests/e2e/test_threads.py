"""`serve` on several threads, with everything happening at once. `scripts/test threads` runs this
under ThreadSanitizer, whose findings make the gateway's exit fail."""

import random
from concurrent.futures import ThreadPoolExecutor

from harness.traffic import Traffic


def test_load_reloads_tokens_refreshes_and_the_log_at_once(egret, origin, serve):
    traffic = Traffic(egret, origin, serve, "--threads", 4, "--audit-stdout")
    work = traffic.kinds * 10
    random.Random(3).shuffle(work)
    with ThreadPoolExecutor(8) as pool:
        running = [pool.submit(kind) for kind in work]
        for share in range(4):
            running[share * len(work) // 4].result()
            traffic.reload()
            egret("token", "revoke", traffic.mint_token())
            egret("health")
        for future in running:
            future.result()
    assert traffic.served.total("reloads_total", "applied") >= 2 and len(traffic.provider.asked) > 1
    traffic.served.stop()
    allowed = [record for record in egret.audit() if record["decision"] == "allow"]
    assert {r.target for r in origin.requests} - {"/token"} == {r["path"] for r in allowed}
    egret("audit", "verify")
