"""Compiles libmpix_reduce into the Python package, with mpicc, from the lists that make uses."""
from __future__ import annotations

import os
import platform
import re
import shlex
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from setuptools import Extension, find_packages, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError

LIBRARY = Path("ompi/mpiext/reduce")
OP_AVX = Path("ompi/mca/op/avx")
VERSION = re.findall(r"AC_INIT\(\[avxplus\], \[(.*?)\]", Path("configure.ac").read_text())[0]

# These follow the user's CFLAGS, and so overrule them. OP_AVX/configure.m4 gives the reasons.
# A compiler gets those that it knows.
COMMON_FLAGS = ["-O2", "-fno-fast-math", "-ffp-contract=off", "-fno-lto"]
KERNEL_FLAGS = ["-ftrapping-math", "-frounding-math", "-fno-tree-vectorize", "-fno-slp-vectorize",
                "-fno-stack-protector", "-falign-functions=64", "-falign-loops=32",
                "-fschedule-insns", "-fsched-pressure"]
FLAVOR_FLAGS = {"SCALAR": ""}
if platform.machine() == "x86_64":
    COMMON_FLAGS += ["-march=x86-64", "-mfpmath=sse", "-mno-sse3", "-mno-bmi", "-mno-bmi2",
                     "-mno-lzcnt", "-mno-movbe"]
    KERNEL_FLAGS += ["-mtune=generic", "-mno-avx256-split-unaligned-load",
                     "-mno-avx256-split-unaligned-store"]
    FLAVOR_FLAGS.update(AVX="-mavx", AVX2="-mavx2 -mfma",
                        AVX512="-mavx512f -mavx512bw -mavx512dq -mavx512vl -mfma")
elif platform.machine() == "aarch64":
    FLAVOR_FLAGS.update(NEON="-DOP_AVX_NEON")

# On a link line, these would switch the whole process to flushing subnormals.
FAST_MATH = {"-Ofast", "-ffast-math", "-funsafe-math-optimizations"}


def c_files(makefile: Path, *lists: str) -> list[str]:
    text = makefile.read_text().replace("\\\n", "")
    names = [name for variable in lists
             for name in re.findall(rf"^{variable} =(.*)", text, re.MULTILINE)[0].split()]
    return [str(makefile.parent / name) for name in names if name.endswith(".c")]


def users_flags(variable: str) -> list[str]:
    return [flag for flag in shlex.split(os.environ.get(variable, "")) if flag not in FAST_MATH]


class Wrapper:
    """The MPI's C compiler."""

    def __init__(self) -> None:
        self.command = shlex.split(os.environ.get("MPICC") or "mpicc")
        self.environment = dict(os.environ)
        if not shutil.which(self.command[0]):
            raise CompileError(f"found no {self.command[0]}. Install the MPI that mpi4py uses, "
                               "with its headers, or name its C compiler in MPICC.")
        # conda's wrappers name a compiler that their packages do not bring.
        if not self.accepts():
            for variable in "MPICH_CC", "OMPI_CC":
                self.environment.setdefault(variable, os.environ.get("CC", "cc"))
        self.run("-E", "-include", "mpi.h", "-x", "c", os.devnull)

    def attempt(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run([*self.command, *arguments], env=self.environment, text=True,
                              capture_output=True, check=False)

    def accepts(self, *flags: str) -> bool:
        probe = ["-Werror", *flags, "-c", "-x", "c", os.devnull, "-o", os.devnull]
        return self.attempt(*probe).returncode == 0

    def run(self, *arguments: str) -> None:
        done = self.attempt(*arguments)
        if done.returncode != 0:
            raise CompileError(f"{shlex.join(done.args)} failed:\n{done.stdout}{done.stderr}")


class BuildLibrary(build_ext):  # type: ignore[misc]
    """It is no extension module: ctypes loads it, and it needs nothing of Python's."""

    def get_ext_filename(self, fullname: str) -> str:
        return fullname.replace(".", os.sep) + ".so"

    def build_extension(self, ext: Extension) -> None:
        mpicc = Wrapper()
        flavors = {name: flags.split() for name, flags in FLAVOR_FLAGS.items()
                   if mpicc.accepts(*flags.split())}
        common = [*users_flags("CPPFLAGS"), *users_flags("CFLAGS"),
                  *filter(mpicc.accepts, COMMON_FLAGS), "-fPIC", "-pthread", "-fvisibility=hidden",
                  "-I.", "-D_GNU_SOURCE", f'-DAVXPLUS_VERSION="{VERSION}"',
                  *(f"-DOP_AVX_HAVE_{name}=1" for name in flavors)]
        kernel = [*filter(mpicc.accepts, KERNEL_FLAGS),
                  *c_files(LIBRARY / "sources.am", "kernel_sources")]
        units = [*([*kernel, *flags] for flags in flavors.values()), *([s] for s in ext.sources)]
        objects = [os.path.join(self.build_temp, f"{i}.o") for i in range(len(units))]
        target = self.get_ext_fullpath(ext.name)
        self.mkpath(self.build_temp)
        self.mkpath(os.path.dirname(target))
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            list(pool.map(lambda unit, to: mpicc.run(*common, *unit, "-c", "-o", to),
                          units, objects))
        # With -Bsymbolic, an installed libmpix_reduce in the same process cannot stand in for it.
        mpicc.run("-shared", "-pthread", *users_flags("LDFLAGS"), "-Wl,-Bsymbolic,-z,nodelete",
                  *objects, "-ldl", "-lm", "-o", target)


setup(
    version=VERSION,
    packages=find_packages("python"),
    ext_modules=[Extension(
        "mpix_reduce._libmpix_reduce",
        [*c_files(LIBRARY / "sources.am", "core_sources", "accumulator_sources", "binding_sources",
                  "alone_sources"), str(OP_AVX / "op_avx_cpu.c")])],
    cmdclass={"build_ext": BuildLibrary},
)
