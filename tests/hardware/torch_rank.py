"""torch_rank.py BACKEND STORE_FILE: one of two ranks, which share a GPU. RANK says which.

Rank 1 is late for an all-reduce until a line of input comes. Each prints "waiting", and in the end
"right" and how many times as long as at the start an all-reduce now takes.
"""

import os
import sys
import time

RANK = int(os.environ["RANK"])
# NCCL refuses two ranks on one GPU of one host, so each poses as a host.
os.environ.update(NCCL_HOSTID=f"host{RANK}", NCCL_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1")

import torch  # noqa: E402
from torch import distributed  # noqa: E402

BACKEND, STORE = sys.argv[1:]
DEVICE = "cuda" if BACKEND == "nccl" else "cpu"


def read_batch(is_late):
    if is_late:
        print("waiting", flush=True)
        sys.stdin.readline()
    return torch.full((1024,), RANK + 1.0, device=DEVICE)


def step(hangs=False):
    batch = read_batch(hangs and RANK == 1)
    if hangs and RANK == 0:
        print("waiting", flush=True)
    distributed.all_reduce(batch)
    return batch.sum().item() == 3 * 1024


def seconds_for_steps():
    start = time.monotonic()
    for _ in range(100):
        step()
    return time.monotonic() - start


distributed.init_process_group(BACKEND, init_method=f"file://{STORE}", rank=RANK, world_size=2)
before = min(seconds_for_steps() for _ in range(3))
is_right = step(hangs=True) and step()
after = min(seconds_for_steps() for _ in range(3))
print("right" if is_right else "wrong", f"{after / before:.2f}", flush=True)
distributed.destroy_process_group()
