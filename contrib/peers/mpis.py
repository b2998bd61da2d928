"""Installs the peers, and builds the benchmark for each MPI."""

from __future__ import annotations

import hashlib
import os
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TOOL = str(ROOT / "build/prefix/bin/avxplus")
USERS_BENCH = [TOOL, "bench"]
DEVELOPERS_BENCH = [TOOL, "run", str(ROOT / "build/test/bin/bench")]
SOURCES = [
    ROOT / "contrib/peers/peer_bench.c",
    *(ROOT / f"ompi/tools/avxplus/{name}.c" for name in ("timed_calls", "user_op")),
    *(
        ROOT / f"ompi/tools/verify/{name}.c"
        for name in ("timing", "catalog", "format", "reference", "values")
    ),
]
OURS, STOCK = "avxplus", "stock"
# Other forms of ours, which are timed alongside, but are no peers.
VARIANTS = NO_WRITE_BACK, OTHER_BUILD = "no-write-back", "other-build"
WITHOUT_US = {"OMPI_MCA_mpi_avxplus_enable": "0"}
OFF_BY_DEFAULT = ("xhc", "acoll")  # Open MPI 6's own shared-memory collectives
# Without XPMEM, xhc crashes on a message that exceeds its staging buffers.
XHC_STAGING = {} if Path("/dev/xpmem").exists() else {"OMPI_MCA_coll_xhc_cico_max": str(32 << 20)}


@dataclass
class Mpi:
    name: str
    label: str
    launcher: list[str]
    program: list[str]
    environment: dict[str, str] = field(default_factory=dict)

    def run(self, ranks: int, *arguments: str) -> str:
        command = [*self.launcher, "-n", str(ranks), *self.program, *arguments]
        return output_of(command, self.environment)


def output_of(command: list[str], environment: dict[str, str] | None = None) -> str:
    return subprocess.run(
        command,
        env={**os.environ, **(environment or {})},
        check=True,
        text=True,
        capture_output=True,
        stdin=subprocess.DEVNULL,
        timeout=900,
    ).stdout


def compile_benchmark(output: Path, compiler: str, *flags: str) -> str:
    """The program is kept for as long as its command and its sources stay the same."""
    command = [compiler, "-O3", f"-I{ROOT}", "-o", str(output), *map(str, SOURCES), *flags, "-lm"]
    headers = sorted({header for source in SOURCES for header in source.parent.glob("*.h")})
    recipe = hashlib.sha256(repr([shutil.which(compiler), command]).encode())
    for path in SOURCES + headers:
        recipe.update(path.read_bytes())
    stamp = Path(f"{output}.recipe")
    if not (output.exists() and stamp.exists() and stamp.read_text() == recipe.hexdigest()):
        output_of(command)
        stamp.write_text(recipe.hexdigest())
    return str(output)


def install(folder: Path, package: str) -> tuple[Path, str]:
    """Return the package's own environment, and its version."""
    prefix = folder / package
    if not list(prefix.glob(f"conda-meta/{package}-[0-9]*")):
        installer = next(filter(shutil.which, ("micromamba", "mamba", "conda")), None)
        if installer is None:
            raise FileNotFoundError("none of micromamba, mamba and conda is installed")
        output_of(
            [
                installer,
                "create",
                "-y",
                "-p",
                str(prefix),
                "--override-channels",
                "-c",
                "conda-forge",
                package,
            ]
        )
    return prefix, next(prefix.glob(f"conda-meta/{package}-[0-9]*")).name.split("-")[1]


def conda_peer(folder: Path, package: str) -> Mpi:
    prefix, version = install(folder, package)
    # Intel's runtime has no headers, and shares MPICH's binary interface.
    headers = install(folder, "mpich")[0] if package == "impi_rt" else prefix
    program = compile_benchmark(
        folder / f"bench-{package}",
        "cc",
        f"-I{headers}/include",
        f"-L{prefix}/lib",
        f"-Wl,-rpath,{prefix}/lib",
        "-lmpi",
    )
    launcher = str(prefix / "bin/mpiexec")
    if package == "openmpi":
        return Mpi(package, f"Open MPI {version}", [launcher, *one_node("sm")], [program])
    if package == "mpich":
        return Mpi(
            package,
            f"MPICH {version}",
            [launcher, "-bind-to", "core"],
            [program],
            {"UCX_TLS": "self,sm", "FI_PROVIDER": "shm,tcp", "FI_TCP_IFACE": "lo"},
        )
    return Mpi(
        package,
        f"Intel MPI {version}",
        [launcher, "-hosts", "localhost"],
        [program],
        {
            "I_MPI_ROOT": str(prefix),
            "I_MPI_FABRICS": "shm",
            "PATH": f"{prefix}/bin:{os.environ['PATH']}",
        },
    )


def one_node(shared_memory: str) -> list[str]:
    return ["--oversubscribe", "--mca", "pml", "ob1", "--mca", "btl", f"self,{shared_memory}"]


def host_launcher() -> tuple[list[str], str]:
    version = output_of([TOOL, "--version"]).split()[-1]
    return ["mpirun", *one_node("vader" if version.startswith("4") else "sm")], version


def without_write_back(folder: Path) -> dict[str, str]:
    """The engine gives write-back up under valgrind, which it knows by this library's name."""
    library = folder / "vgpreload_memcheck-empty.so"
    output_of(["cc", "-shared", "-o", str(library), "-x", "c", os.devnull])
    return {"LD_PRELOAD": str(library)}


def prepare(folder: Path, other_build: Path | None) -> tuple[list[Mpi], list[str]]:
    """Return the MPIs that work here, and a line for each one that was skipped."""
    launcher, version = host_launcher()
    program = compile_benchmark(folder / f"bench-host-{version}", "mpicc")
    mpis = [
        Mpi(OURS, "avxplus", launcher, [TOOL, "run", program]),
        Mpi(NO_WRITE_BACK, "avxplus, no write-back", launcher, [TOOL, "run", program],
            without_write_back(folder)),
        Mpi(STOCK, f"Open MPI {version} (stock)", launcher, [program], WITHOUT_US),
    ]
    if other_build:
        tool = str(other_build.resolve() / "bin/avxplus")
        label = output_of([tool, "--version"]).split(" for ")[0]
        mpis.append(Mpi(OTHER_BUILD, label, launcher, [tool, "run", program]))
    components = output_of(["ompi_info", "--parsable"])
    for name in OFF_BY_DEFAULT:
        if f"mca:coll:{name}:" in components:
            switched_on = {**WITHOUT_US, **XHC_STAGING, f"OMPI_MCA_coll_{name}_priority": "100"}
            mpis.append(Mpi(name, f"Open MPI {version} ({name})", launcher, [program], switched_on))
    skipped = []
    for package in ("openmpi", "mpich", "impi_rt"):
        try:
            peer = conda_peer(folder, package)
            peer.run(2, "8")
            mpis.append(peer)
        except (OSError, subprocess.SubprocessError) as error:
            detail = (getattr(error, "stderr", None) or str(error)).strip().splitlines()[-1]
            skipped.append(f"Skipped {package}: {detail}")
    return mpis, skipped
