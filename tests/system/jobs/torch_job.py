"""A gloo job with a choice of faults. usage: torch_job.py FAULT STORE_FILE

Without torchrun it forks three ranks itself, and no variable tells their numbers. Each rank prints
"ready" before the step in which it will stay. Tests find a line by the comment that ends it.
"""

import ctypes
import itertools
import os
import sys
import threading
import time
from pathlib import Path

import torch
import torch.distributed as dist
from torch.utils.file_baton import FileBaton

FAULT = sys.argv[1]
ODD_RANK = 1
FAULTY_STEP = 2


def extension():
    return ctypes.CDLL("./extension.so")


class Samples(torch.utils.data.Dataset):
    def __len__(self):
        return 1 << 20

    def __getitem__(self, index):
        if FAULT == "loader" and dist.get_rank() == ODD_RANK and index == FAULTY_STEP:
            threading.Event().wait()  # sample
        if FAULT == "openmp" and index == FAULTY_STEP:
            extension().resize()  # resize
        return torch.ones(2)


def hold_gil():
    ctypes.PyDLL(None).pause()  # hold


def evaluate(group=None):
    losses = [torch.ones(1) for _ in range(dist.get_world_size(group))]
    dist.all_gather(losses, torch.ones(1), group)  # gather


def validate(model):
    with torch.no_grad():
        model(torch.ones(2, 2))  # validate


def build_extension():
    """A build that was killed has left its lock file behind."""
    Path("lock").touch()
    FileBaton("lock").wait()  # build


def misbehave(rank, pair, model):
    if FAULT == "lone-validation":
        if rank == 0:
            validate(model)
        dist.barrier()
    if FAULT == "stale-lock":
        build_extension()
    if FAULT == "uneven" and rank == ODD_RANK:
        time.sleep(0.05)
    if FAULT == "lone-gather" and rank == ODD_RANK:
        evaluate()
    if FAULT == "gil" and rank == ODD_RANK:
        threading.Thread(target=hold_gil, name="decoder").start()
        time.sleep(1)
    if FAULT == "skipped-group" and rank == 0:
        evaluate(pair)
    if FAULT in ("skipped-broadcast", "lone-broadcast"):
        if rank == 0 or (FAULT == "skipped-broadcast" and rank != ODD_RANK):
            dist.broadcast(torch.ones(1), 0)  # share
        dist.barrier()
    if FAULT == "skipped-before-group":
        everyone = dist.new_group()
        if rank != ODD_RANK:
            dist.broadcast(torch.ones(1), 0, everyone)
        dist.barrier()
    if FAULT == "no-source":
        dist.broadcast(torch.ones(1), (rank + 1) % 3)  # broadcast


def train():
    rank = dist.get_rank()
    pair = dist.new_group([0, ODD_RANK])
    layer = torch.nn.Linear(2, 1)
    layer.register_buffer("mean", torch.zeros(1))
    model = torch.nn.parallel.DistributedDataParallel(layer)
    if FAULT == "openmp" and rank == ODD_RANK:
        extension().resize()
    workers = 2 if FAULT in ("loader", "openmp") else 0
    batches = iter(torch.utils.data.DataLoader(Samples(), num_workers=workers))
    for step in itertools.count():
        if step == FAULTY_STEP:
            print("ready", flush=True)
        if step >= FAULTY_STEP:
            misbehave(rank, pair, model)
        model(next(batches)).sum().backward()  # backward


def start_rank(rank, size=3):
    if FAULT == "late-start":
        print("ready", flush=True)
        if rank == ODD_RANK:
            time.sleep(3600)  # download
    dist.init_process_group("gloo", f"file://{sys.argv[2]}", rank=rank, world_size=size)
    train()


if "RANK" in os.environ:
    start_rank(int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"]))
else:
    torch.multiprocessing.start_processes(start_rank, nprocs=3, start_method="fork")
