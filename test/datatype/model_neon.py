#!/usr/bin/env python3
"""Reads the neon flavor's loops, and models them beside those of Open MPI's op/aarch64.

Usage: model_neon.py OBJECTS ROOT ADDRESSES
OBJECTS is the folder of our objects, ROOT the Arm system, and ADDRESSES what kernel_addresses
printed there. llvm-mca knows no caches: its figures are for data in L1.
"""
import collections
import re
import subprocess
import sys

LIMIT = 1.05
ITERATIONS = 400
LONG_LOOP = 50
# No flavor has vectors for these.
SCALAR = re.compile(r"LONG_DOUBLE_I32|^finish.*(LONG_DOUBLE|F128)")
BRANCH = re.compile(r"(b|b\.\w+|cbn?z|tbn?z)\s+(?:.*, )?(?:0x)?([0-9a-f]+)\b")
VECTOR = re.compile(r"\bv\d+\.(16b|8h|4s|2d)")


def run(*command, text=None):
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout


def disassemble(*arguments):
    """Yields the name and the instructions, by address, of each function."""
    listing = run("aarch64-linux-gnu-objdump", "-d", "--no-show-raw-insn", *arguments)
    for name, body in re.findall(r"^\w+ <(.*)>:\n((?:.+\n)+)", listing, re.M):
        lines = re.findall(r"^ *(\w+):\t([^/<\n]*)", body, re.M)
        yield name, {int(address, 16): text.strip() for address, text in lines}


def successors(code, address):
    branch = BRANCH.match(code[address])
    following = [] if re.match(r"ret|br?\s", code[address]) else [address + 4]
    return [to for to in following + ([int(branch[2], 16)] if branch else []) if to in code]


def shortest_cycle(code, start):
    """The way round a loop that skips its rare branches."""
    paths, seen = collections.deque([[start]]), set()
    while paths:
        path = paths.popleft()
        for to in successors(code, path[-1]):
            if to == start:
                return path
            if to not in seen:
                seen.add(to)
                paths.append(path + [to])
    return []


def inner_loops(code):
    starts = sorted({to for address in code for to in successors(code, address) if to <= address})
    cycles = {start: shortest_cycle(code, start) for start in starts}
    return [[code[address] for address in cycle] for start, cycle in cycles.items()
            if cycle and all(start in cycles[other] for other in starts if other in cycle)]


def vector_loops(code):
    return [loop for loop in inner_loops(code) if any(VECTOR.search(line) for line in loop)]


def calls(loop):
    return any(re.match(r"blr?\s", line) for line in loop)


def is_clean(loop):
    return not calls(loop) and not any(re.search(r"\bsp\b", line) for line in loop)


def verdict(passed, text):
    print("PASS:" if passed else "FAIL:", text)
    return passed


def check_kernels(functions):
    kernels = {name: code for name, code in functions.items()
               if re.search(r"_long$|^(widen|sum_pair|finish)_", name) and not SCALAR.search(name)}
    # A function that only jumps to another has no loop.
    loops = {name: vector_loops(code) for name, code in kernels.items()
             if sum(line != "nop" for line in code.values()) > 4}
    bad = [name for name, found in loops.items() if not found or not all(map(is_clean, found))]
    return verdict(len(loops) > 100 and not bad,
                   f"{len(loops)} kernels loop in vectors, without calls or spills {' '.join(bad)}")


def check_exact_sums(functions):
    """The levels' loops are those that scan. The scatter keeps its pieces on the stack."""
    loops = {name: [loop for loop in vector_loops(code) if "smax" in " ".join(loop)]
             for name, code in functions.items() if re.fullmatch(r"(sum|dot)_f\d+", name)}
    bad = [name for name, found in loops.items() if len(found) < 5 or not all(map(is_clean, found))]
    return verdict(len(loops) == 4 and not bad, f"so do the exact sums' levels {' '.join(bad)}")


def check_fields(functions):
    """A long loop, such as that over the fields, may keep pointers and constants on the stack."""
    loops = {name: vector_loops(code) for name, code in functions.items()
             if name.endswith("_fields")}
    every = [loop for found in loops.values() for loop in found]
    spilling = [loop for loop in every if not is_clean(loop)]
    return verdict(len(loops) == 4 and all(loops.values()) and not any(map(calls, every))
                   and all(len(loop) > LONG_LOOP for loop in spilling),
                   f"many fields have {len(every)} vector loops without calls; {len(spilling)} "
                   f"spill, none of {LONG_LOOP} instructions or fewer")


def vectors_stored(loop):
    stores = [line.split()[0] for line in loop if re.match(r"st\w+\sq\d", line)]
    return len(stores) + stores.count("stp")


def cycles_per_vector(loop):
    """As simulated, where stores go one a cycle, and as bound by the busiest unit."""
    lines = [re.sub(r"\S+$", "top", line) if BRANCH.match(line) else line for line in loop]
    report = run("llvm-mca-19", "-mtriple=aarch64", "-mcpu=neoverse-v2",
                 f"-iterations={ITERATIONS}", text="\n".join(["top:", *lines, ""]))
    simulated = int(re.search(r"Total Cycles:\s*(\d+)", report)[1]) / ITERATIONS
    bound = float(re.search(r"Block RThroughput:\s*(\S+)", report)[1])
    return simulated / vectors_stored(loop), bound / vectors_stored(loop)


def our_loop(functions, aliases, op, lane):
    """The unrolled one. Float MAX and MIN also have a longer one, for a program that flushes."""
    name = f"{op}_{lane.upper()}_long"
    code = functions[aliases.get(name) or aliases[name.replace("_I", "_U")]]
    return max(vector_loops(code), key=lambda loop: (vectors_stored(loop), -len(loop)))


def host_loop(path, address):
    (_, code), = disassemble(f"--start-address={address}", f"--stop-address={address + 256}", path)
    return vector_loops(code)[0]


def compare(functions, aliases, root, addresses):
    places = {(op, lane): (root + path, int(address, 16))
              for op, lane, path, address in map(str.split, addresses)}
    worst = 0
    print("Modelled cycles for 16 bytes on Neoverse V2, ours / op/aarch64's: simulated, bound")
    for (op, lane), place in places.items():
        figures = list(zip(cycles_per_vector(our_loop(functions, aliases, op, lane)),
                           cycles_per_vector(host_loop(*place))))
        worst = max(worst, *(ours / theirs for ours, theirs in figures))
        print(f"  {op:5} {lane:4}", *(f"  {ours:.2f} / {theirs:.2f}" for ours, theirs in figures))
    return verdict(len(places) >= 50 and worst <= LIMIT,
                   f"on op/aarch64's {len(places)} pairs, at most {worst:.2f} times its cycles")


def main(objects, root, addresses):
    kernels = f"{objects}/op_avx_functions_neon.o"
    functions = dict(disassemble(kernels))
    # The compiler merges equal functions, and the listing gives only one of their names.
    by_address = {min(code): name for name, code in functions.items()}
    symbols = re.findall(r"(\w+) t (\w+_long)$", run("aarch64-linux-gnu-nm", kernels), re.M)
    aliases = {name: by_address[int(address, 16)] for address, name in symbols}
    exact = dict(disassemble(f"{objects}/../../../../mpiext/reduce/.libs/exact_neon.o"))
    with open(addresses) as lines:
        return all([check_kernels(functions), check_exact_sums(exact), check_fields(exact),
                    compare(functions, aliases, root, lines)])


if __name__ == "__main__":
    sys.exit(not main(*sys.argv[1:]))
