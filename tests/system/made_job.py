"""Writes a job's tables directly, for hangs that no fixture has. shmemanalyze derives the rest."""

import sqlite3
from contextlib import closing

from sql_reference import files_in_order

BUFFER = (
    0x7F0000000000  # a mapping of 1 MiB in each process, with one like it for each peer after it
)
MIB = 1 << 20


def word(offset, value=0, op=">=", awaited=1, lanes=1, beside=None, **columns):
    """A polled word in the process's own buffer. BESIDE maps distances to neighbours' values."""
    row = dict(address=BUFFER + offset, value=value, op=op, awaited=awaited, lanes=lanes)
    return {**row, **columns}, beside or {}


def store(offset, value=1, lanes=1, **columns):
    return {"address": BUFFER + offset, "value": value, "lanes": lanes, **columns}


class MadeJob:
    """PEs whose hosts wait for their GPUs if they have waves, and otherwise pause."""

    def __init__(self, pes):
        self.pes, self.kernels, self.hosts = pes, [], {}

    def kernel(self, pes, stack, *words, looks=(1, 2), **details):
        """Waves in STACK, innermost first, that wait for WORDS. With none, a queued kernel.

        The details are `queue`, `stores`, `state`, `grid` (workgroups), `resident`, `limit`
        and `ending` (of the look-ahead).
        """
        for pe in pes:
            self.kernels.append((pe, looks, stack.split(), words, details))
        return self

    def host(self, pes, stack):
        self.hosts.update(dict.fromkeys(pes, stack))
        return self

    def save(self, path, looks=(1, 2), without=()):
        with closing(sqlite3.connect(":memory:")) as self.db, closing(
            sqlite3.connect(path)
        ) as file:
            self.db.execute("PRAGMA application_id = 0x53484d41")
            self.db.execute("PRAGMA user_version = 2")
            for source in files_in_order():
                if source.parent.name == "tables":
                    self.db.executescript(source.read_text())
            self.stacks, self.count = {}, 0
            for number, look in enumerate(looks):
                for pe in sorted(set(range(self.pes)) - set(without)):
                    self.add_snapshot(1 + number * self.pes + pe, pe, look)
            self.db.commit()
            file.execute("PRAGMA synchronous = OFF")
            self.db.backup(file)
        return path

    def insert(self, table, **row):
        """Columns that must not be NULL are 0 unless given."""
        columns = self.db.execute(f"PRAGMA table_info({table})")
        row = {**{c[1]: 0 for c in columns if c[3] and c[4] is None}, **row}
        marks = ",".join("?" * len(row))
        self.db.execute(f"INSERT INTO {table} ({','.join(row)}) VALUES ({marks})", [*row.values()])

    def add_snapshot(self, snapshot, pe, look):
        kernels = [k[2:] for k in self.kernels if k[0] == pe and look in k[1]]
        running = [details.get("queue", 0) for _, words, details in kernels if words]
        self.insert(
            "snapshots",
            **dict(snapshot_id=snapshot, hash=snapshot, pe=pe, rank=pe, rank_count=self.pes),
            **dict(pid=100 + pe, host="node", pe_source="launcher", job="1", capture_id=1),
            **dict(sample=look, time_ms=1000 * look, start_time_ms=0, source="made"),
            **dict(gpu_status="captured", wave_count=len(running)),
        )
        self.insert("mappings", snapshot_id=snapshot, address=BUFFER, size=MIB)
        for queue in (0, 1):
            self.insert(
                "queues",
                **dict(snapshot_id=snapshot, queue_id=queue, gpu_id=1, type="aql", read_index=0),
                **dict(wave_count=running.count(queue), waves_known=1),
            )
        for packet, kernel in enumerate(kernels):
            self.add_kernel(snapshot, packet, *kernel)
        self.add_thread(
            snapshot, 100 + pe, self.hosts.get(pe, "hipDeviceSynchronize" if running else "pause")
        )

    def add_thread(self, snapshot, tid, stack):
        """A name that starts with a capital letter is the program's own."""
        key = dict(snapshot_id=snapshot, tid=tid)
        self.insert("threads", **key, is_main=1, stopped=1, stack_hash=sum(stack.encode()))
        for depth, name in enumerate([*stack.split(), "main"]):
            is_own = name[0].isupper() and not name.startswith("MPI") or name == "main"
            module = {"hip": "libamdhip64.so", "MPI": "libmpi.so"}.get(name[:3], "libc.so.6")
            self.insert(
                "thread_frames",
                **dict(key, depth=depth, function=name, base_name=name, scope="", found_by="cfi"),
                module="app" if is_own else module,
            )

    def group_of(self, stack):
        if tuple(stack) not in self.stacks:
            group = self.stacks[tuple(stack)] = len(self.stacks) + 1
            self.insert("stacks", stack_id=group, hash=group, frame_count=len(stack))
            self.insert("groups", group_id=group, stack_id=group, hash=group, place="loop")
            for depth, name in enumerate(stack):
                self.insert(
                    "stack_frames",
                    **dict(stack_id=group, depth=depth, level=len(stack) - 1 - depth),
                    **dict(function=name, base_name=name, scope="", found_by="cfi"),
                    **dict(file="job.hip", line=10 + depth),
                )
        return self.stacks[tuple(stack)]

    def add_kernel(self, snapshot, packet, stack, words, details):
        """One number serves as the id of its dispatch, workgroup, class, wave and wait set."""
        number = self.count = self.count + 1
        own = dict(snapshot_id=snapshot, dispatch_id=number)
        resident = details.get("resident", 1) if words else 0
        self.insert(
            "dispatches",
            **dict(own, queue_id=details.get("queue", 0), packet_id=packet, type="kernel"),
            **dict(kernel=stack[-1], kernel_entry=sum(stack[-1].encode())),
            **dict(
                grid_workgroups=details.get("grid", 1), residency_limit=details.get("limit", 99)
            ),
            **dict(resident_workgroups=resident, resident_waves=min(resident, 1)),
            last_workgroup=resident - 1 if resident else None,
        )
        self.insert(
            "kernel_arguments", dispatch_id=number, kind="global_buffer", size=8, value=BUFFER
        )
        if words:
            self.add_wave(own, self.group_of(stack), words, details)
            own.update(wave_id=number, class_id=number)
        self.insert("lookaheads", **own, ending=details.get("ending", "ended"))
        for row in details.get("stores", ()):
            usual = dict(word_count=1, size=4, operation="store", waits_before=int(bool(words)))
            self.insert("future_stores", **{**own, **usual, **row})

    def add_wave(self, own, group, words, details):
        number, snapshot = own["dispatch_id"], own["snapshot_id"]
        state = details.get("state", "waiting")
        span = dict(first_wave_id=number, last_wave_id=number)
        self.insert(
            "workgroups",
            **dict(own, **span, workgroup_id=number, shape_id=number),
            queue_id=details.get("queue", 0),
        )
        self.insert(
            "wave_rows", wave_id=number, workgroup_id=number, class_id=number, stack_id=group
        )
        self.insert(
            "wave_classes",
            **dict(own, **span, class_id=number, group_id=group, state=state, wave_count=1),
            wait_set_id=None if state == "barrier" else number,
        )
        self.insert(
            "snapshot_groups",
            **dict(span, snapshot_id=snapshot, group_id=group, wave_count=1, workgroup_count=1),
            **{state: 1},
        )
        for run, (row, beside) in enumerate(words):
            key = dict(wait_set_id=number, run=run)
            self.insert(
                "wait_runs", **{**key, "snapshot_id": snapshot, "word_count": 1, "size": 4, **row}
            )
            for distance, value in beside.items():
                address = row["address"] + 4 * distance
                self.insert("neighbours", **key, distance=distance, address=address, value=value)
