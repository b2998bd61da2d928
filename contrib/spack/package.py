"""A Spack recipe for avxplus. docs/installing.md says how to use it."""

import os
import shutil
from typing import Any, List

from spack import spack_version_info
from spack.package import Executable, depends_on, version, working_dir

if spack_version_info[0] >= 1:
    from spack_repo.builtin.build_systems.autotools import AutotoolsPackage
else:
    from spack.package import AutotoolsPackage


class Avxplus(AutotoolsPackage):  # type: ignore[misc]
    """Fast and exact reductions for Open MPI."""

    # The project has no download address, so it is built from a checkout.
    has_code = False
    version("1.2.0")

    if spack_version_info[0] >= 1:
        for language in ("c", "cxx", "fortran"):
            depends_on(language, type="build")
    depends_on("openmpi@4.1:6.0")
    for tool in ("autoconf", "automake", "libtool", "m4", "perl", "pkgconfig"):
        depends_on(tool, type="build")

    build_directory = "build-spack"

    def autoreconf(self, spec: Any, prefix: Any) -> None:
        with working_dir(self.stage.source_path):
            Executable("./autogen.pl")()

    def host_has_headers(self) -> bool:
        mpicc = Executable(self.spec["openmpi"].prefix.bin.mpicc)
        return any(os.path.exists(os.path.join(folder, below, "opal_config.h"))
                   for folder in mpicc("--showme:incdirs", output=str).split()
                   for below in (".", "openmpi"))

    def fetch_host_source(self) -> str:
        """Through Spack, so that its mirrors and checksums apply. Later stages hold patches."""
        with self.spec["openmpi"].package.stage[0] as stage:
            stage.fetch()
            stage.check()
            return str(shutil.copy(stage.archive_file, self.stage.path))

    def configure_args(self) -> List[str]:
        arguments = [f"--with-ompi={self.spec['openmpi'].prefix}"]
        if not self.host_has_headers():
            arguments.append(f"--with-ompi-src={self.fetch_host_source()}")
        return arguments

    def setup_run_environment(self, env: Any) -> None:
        env.prepend_path("PYTHONPATH", self.prefix.lib.python)
