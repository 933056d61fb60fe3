"""Asks rocgdb for a process's waves, and compares them with ours.

A set of waves maps (workgroup, wave in the workgroup) to a dictionary of "stack" and registers.
"""

import re

# The functions of fixtures/kernels/rounds.hip. HIP's own inlined ones differ between releases.
FUNCTIONS = ("wait_for_flag", "play_round", "rounds")

# Each register's name, and its expression for rocgdb and for shmemanalyze sql.
REGISTERS = {"pc": ("$pc", "pc"), "exec": ("$exec", "exec")}
for n in 0, 1, 4:
    REGISTERS[f"s{n}"] = (f"$s{n} & 0xffffffff", f"sgpr(wave_id, {n})")
for n, lane in (0, 1), (1, 31), (2, 7):
    REGISTERS[f"v{n}_{lane}"] = (f"$v{n}[{lane}] & 0xffffffff", f"vgpr(wave_id, {n}, {lane})")

# A line of `info threads`. A GPU with workgroup clusters has two sets of coordinates.
WAVE = re.compile(r"^[* ] +(\d+) +AMDGPU Wave \S+ (?:\(\S+?\)/)?\((\d+),0,0\)/(\d+)", re.M)


def arguments(pid):
    # -s passes over the host's threads, which have no such registers.
    commands = ["set print frame-arguments none", "info threads", "thread apply all -s backtrace"]
    for name, (expression, _) in REGISTERS.items():
        commands.append(f'thread apply all -s printf "{name} = %lx\\n", {expression}')
    words = ["-nx", "-batch", "-iex", "set width unlimited", "-p", str(pid)]
    return words + [word for command in commands for word in ("-ex", command)]


def own_functions(names):
    return [name for name in names if name in FUNCTIONS]


def parse(output):
    places = {thread: (int(group), int(wave)) for thread, group, wave in WAVE.findall(output)}
    waves = {place: {"stack": []} for place in places.values()}
    for thread, text in re.findall(r"^Thread (\d+)\b(.*?)(?=^Thread |\Z)", output, re.M | re.S):
        if thread in places:
            wave = waves[places[thread]]
            names = re.findall(r"^#\d+ +(?:0x\w+ in )?(\w+)", text, re.M)
            wave["stack"] += own_functions(names)
            for name, value in re.findall(r"^(\w+) = ([0-9a-f]+)$", text, re.M):
                wave[name] = int(value, 16)
    return waves


def differences(ours, theirs):
    """Says where they differ, without the values. A value that either lacks is a difference."""
    found = []
    for place in sorted({*ours, *theirs}):
        name = "wave (%d,0,0)/%d" % place
        if place not in ours or place not in theirs:
            found.append(f"{name}: only {'we list' if place in ours else 'rocgdb lists'} it")
            continue
        # A workgroup's first wave spins, so it has moved between the two looks.
        fields = ["stack", *(REGISTERS if place[1] else ["exec"])]
        mine, other = ours[place], theirs[place]
        wrong = [key for key in fields if mine.get(key) is None or mine[key] != other.get(key)]
        if wrong:
            found.append(f"{name}: {', '.join(wrong)}")
    return found
