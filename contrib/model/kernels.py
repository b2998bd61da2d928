#!/usr/bin/env python3
"""Compares each AVX-512 kernel's main loop with its AVX2 twin's, in llvm-mca's model of a CPU.

The figures are modelled, with all data in L1. Needs objdump, llvm-mca 19 and a build in build/.
"""

from __future__ import annotations

import argparse
import re
import subprocess
import sys
from pathlib import Path
from statistics import geometric_mean

OBJECTS = Path(__file__).resolve().parents[2] / "build/ompi/mca/op/avx/.libs"
REGISTER_BYTES = {"x": 16, "y": 32, "z": 64}
ITERATIONS = 100
INSTRUCTION = re.compile(r"^ *(\w+):\t([^#\n]*[^#\s])", re.MULTILINE)
STORE = re.compile(r"(v\w+) .*%([xyz])mm\d+,[^,%]*\(%(?!r[sb]p\))[^)]*\)(\{%k\d\})?")


def output_of(*command: str, text: str = "") -> str:
    return subprocess.run(command, input=text, check=True, text=True, capture_output=True).stdout


def stored_bytes(loop: list[str]) -> int:
    """What one iteration writes to the output, which is anywhere but the stack."""
    total = 0
    for line in loop:
        store = STORE.fullmatch(line)
        if store:
            total += REGISTER_BYTES[store[2]] // (2 if store[1] == "vcvtps2ph" else 1)
    return total


def main_loop(code: list[tuple[int, str]]) -> list[str]:
    """Of the innermost loops without prefetches, the shortest that stores most."""
    jumps = [
        (int(jump[1], 16), address)
        for address, line in code
        if (jump := re.match(r"j(?!mp)\w+ +([0-9a-f]+) <", line))
    ]
    spans = [(start, end) for start, end in jumps if code[0][0] <= start < end]
    loops = [
        [line for address, line in code if start <= address <= end]
        for start, end in spans
        if not any(start <= inner_end < end for _, inner_end in spans)
    ]
    straight = [loop for loop in loops if not re.search("prefetch|jmp|ret", " ".join(loop))]
    return max(straight, key=lambda loop: (stored_bytes(loop), -len(loop)), default=[])


def vector_loops(flavor: str) -> dict[str, list[str]]:
    listing = output_of(
        "objdump", "-d", "--no-show-raw-insn", str(OBJECTS / f"op_avx_functions_{flavor}.o")
    )
    return {
        name: main_loop([(int(at, 16), line) for at, line in INSTRUCTION.findall(body)])
        for name, body in re.findall(r"(?s)<(\w+)_long>:\n(.*?)\n\n", listing + "\n")
        if "LONG_DOUBLE" not in name and "F128" not in name
    }


def cycles_per_byte(loops: dict[str, list[str]], tool: str, cpu: str) -> dict[str, float]:
    source = "top:\n"
    for name, loop in loops.items():
        if not stored_bytes(loop):
            sys.exit(f"found no vector loop in {name}")
        lines = [re.sub(r"[0-9a-f]+ <.*>", "top", line) for line in loop if "nop" not in line]
        source += "\n".join([f"# LLVM-MCA-BEGIN {name}", *lines, "# LLVM-MCA-END\n"])
    report = output_of(tool, f"-mcpu={cpu}", f"-iterations={ITERATIONS}", text=source)
    return {
        name: int(cycles) / ITERATIONS / stored_bytes(loops[name])
        for name, cycles in re.findall(r"(?s)Code Region - (\w+).*?Total Cycles: +(\d+)", report)
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mca", default="llvm-mca-19", help="the tool (default llvm-mca-19)")
    parser.add_argument(
        "cpus", nargs="*", default=["skylake-avx512", "icelake-server", "sapphirerapids", "znver4"]
    )
    arguments = parser.parse_args()
    narrow_loops, wide_loops = vector_loops("avx2"), vector_loops("avx512")
    print("| Model | Kernels | Mean gain over AVX2 | Least gain | Slower |\n" + "|---" * 5 + "|")
    for cpu in arguments.cpus:
        narrow = cycles_per_byte(narrow_loops, arguments.mca, cpu)
        wide = cycles_per_byte(wide_loops, arguments.mca, cpu)
        gains = {name: narrow[name] / wide[name] for name in wide}
        worst = min(gains, key=gains.__getitem__)
        slower = [name for name, gain in gains.items() if round(gain, 2) < 1]
        print(
            f"| {cpu} | {len(gains)} | {geometric_mean(gains.values()):.2f}x "
            f"| {gains[worst]:.2f}x ({worst}) | {', '.join(slower) or 'None'} |"
        )


if __name__ == "__main__":
    try:
        main()
    except FileNotFoundError as error:
        sys.exit(f"{error.filename} is not installed")
    except subprocess.CalledProcessError as error:
        sys.exit(f"{' '.join(error.cmd)} failed:\n{error.stderr}")
