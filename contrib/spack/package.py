"""A Spack recipe for avxplus. UNTRIED: it has never been run under Spack.

The project has no download address, so point a development build at a checkout:
    spack dev-build --source-path CHECKOUT avxplus@1.2.0
"""
from __future__ import annotations

from typing import Any

from spack.package import Executable, depends_on, version, working_dir

try:
    from spack_repo.builtin.build_systems.autotools import AutotoolsPackage
except ImportError:  # before Spack 1.0
    from spack.package import AutotoolsPackage


class Avxplus(AutotoolsPackage):  # type: ignore[misc]
    """Fast and exact reductions for Open MPI."""

    has_code = False
    version("1.2.0")

    depends_on("c", type="build")
    depends_on("openmpi@4.1.2:6.0")
    for tool in ("autoconf", "automake", "libtool", "m4", "perl", "pkgconfig"):
        depends_on(tool, type="build")

    def autoreconf(self, spec: Any, prefix: Any) -> None:
        with working_dir(self.stage.source_path):
            Executable("./autogen.pl")()

    def configure_args(self) -> list[str]:
        # Spack's Open MPI installs no internal headers, so its source is fetched again.
        host = self.spec["openmpi"]
        host.package.do_patch()
        return [f"--with-ompi={host.prefix}", f"--with-ompi-src={host.package.stage.source_path}"]
