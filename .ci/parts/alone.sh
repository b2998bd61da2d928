# Part of .ci/full: the library without the components, by configure and by pip. The conda environments
# stay in build-full.
# shellcheck shell=bash disable=SC2154

# refuses PATTERN COMMAND...
refuses() {
    local status=0
    "${@:2}" >refusal 2>&1 || status=$?
    # A status of 124 tells of the time limit, and one above 128 of a signal.
    ((status > 0 && status != 124 && status <= 128)) && grep -E "$1" refusal
}

# enter_conda MPI: for a subshell, which it leaves in that MPI's folder of $outside.
enter_conda() {
    conda=$work/alone-$1
    [[ -x $conda/bin/mpirun ]] || quietly "$work/conda.log" micromamba create -y -p "$conda" -c conda-forge \
        "$1" python=3.12 mpi4py numpy pip setuptools wheel gcc_linux-64 gfortran_linux-64 mpfr
    PATH=$conda/bin:$PATH here=$PWD/test/library checkout=$PWD
    mkdir -p "$outside/$1" && cd "$outside/$1" || exit
}

build_alone() {
    "$checkout/configure" --disable-components --enable-werror "--prefix=$PWD/prefix" && make -j "$(nproc)" install &&
        [[ ! -e prefix/bin && ! -e prefix/lib/openmpi ]]
}

# shellcheck disable=SC2034
build_programs_alone() {
    local library MPICC=mpicc MPIFORT=mpifort
    read -r -a library < <(PKG_CONFIG_PATH=$PWD/prefix/lib/pkgconfig pkg-config --cflags --libs mpix_reduce)
    # shellcheck source=test/library/forms.sh
    . "$here/forms.sh"
    build_disagreements && build_fortran_arguments arguments -O0 && build_fortran_arguments f08_arguments -DF08 -O2 &&
        build_oracle && build_c_forms && build_fortran_forms fortran_forms && build_fortran_forms f08_forms -DF08 &&
        mpicc -D_GNU_SOURCE -pthread "-I$checkout" "$here/exact.c" "$scenario_runner" "${library[@]}" -o exact &&
        mpicc "$here/alone.c" "$scenario_runner" "${library[@]}" -o alone &&
        mpifort -DALONE "$here/exact.F90" "${library[@]}" -o fortran &&
        mpifort -DALONE -DF08 "$here/exact.F90" "${library[@]}" -o f08
}

# The project names its MPI first, which must not keep the library from setting Fortran's handles.
builds_with_cmake() {
    mkdir project && cp "$here/exact.F90" "$checkout/examples/exact_sum.c" project
    cat >project/CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.13)
project(alone C Fortran)
find_package(mpix_reduce REQUIRED)
add_executable(c exact_sum.c)
target_link_libraries(c mpix_reduce::C)
add_executable(fortran exact.F90)
target_compile_definitions(fortran PRIVATE ALONE)
target_link_libraries(fortran MPI::MPI_Fortran mpix_reduce::Fortran)
END
    CC=x86_64-conda-linux-gnu-gcc FC=x86_64-conda-linux-gnu-gfortran cmake -S project -B project/build "-DCMAKE_PREFIX_PATH=$PWD/prefix" &&
        cmake --build project/build && ranks 3 project/build/c | grep ^total && ranks 3 project/build/fortran
}

refuses_other_mpi() {
    local other=$work/alone-mpich
    [[ $1 == openmpi ]] || other=/usr
    refuses "built for another MPI" cmake -S project -B project/other "-DCMAKE_PREFIX_PATH=$PWD/prefix" \
        "-DMPI_C_COMPILER=$other/bin/mpicc" -DMPI_Fortran_COMPILER=/usr/bin/mpifort
}

# digest LANGUAGE RANKS COMMAND...: every rank prints one, and nothing else.
digest() {
    ranks "${@:2}" >printed 2>&1
    local status=$?
    cat printed
    [[ $status == 0 && $(grep -c ^digest printed) == "$2" ]] && ! grep -qv ^digest printed &&
        cat printed >>"$outside/$1.digests"
}

test_alone() {
    local count scenario
    for count in 1 2 3 7; do
        verify "$1: C on $count ranks" digest c $count ./c_forms against-mpfr
        verify "$1: Fortran on $count ranks" digest fortran $count ./fortran_forms
        verify "$1: mpi_f08 on $count ranks" digest fortran $count ./f08_forms
        verify "$1: Python on $count ranks" digest python $count venv/bin/python -m mpi4py "$here/exact_forms.py" ./oracle.so
    done
    for scenario in arguments forms threads; do verify "$1: $scenario" ranks 3 ./exact $scenario; done
    verify "$1: refusals" ranks 2 ./exact refusals
    verify "$1: bytes and memory" ranks 2 ./c_forms thrift
    verify "$1: Fortran's shapes and refusals" ranks 3 ./fortran
    verify "$1: the same with mpi_f08" ranks 3 ./f08
    verify "$1: Fortran takes what sum takes" ranks 3 ./arguments
    verify "$1: that too with mpi_f08, optimized" ranks 3 ./f08_arguments
    for scenario in errors answers; do verify "$1: ranks that disagree: $scenario" ranks 3 ./disagreements $scenario; done
    verify "$1: Python against fractions" ranks 3 venv/bin/python -m mpi4py "$here/python_client.py" exact
    verify "$1: ordinary memory, and an error for an identity" ranks 2 ./alone without-components
    verify "$1: MPIX_AVG says what it needs" refuses "need the coll/mpix component" ranks 2 ./alone average
    verify "$1: an identity says what it needs" refuses "needs the components" ranks 1 ./alone identity
}

make_sdist() {
    git clone -q "file://$checkout" clone &&
        (cd clone && python -c 'from setuptools import build_meta; build_meta.build_sdist("..")')
}

# The flavor is part of a digest's line, and must be the best that the components would choose.
one_digest_each() {
    local language
    for language in c fortran python; do [[ $(sort -u "$outside/$language.digests" | wc -l) == 1 ]] || return; done
    ! grep -qw avx2 /proc/cpuinfo || grep -qE 'by avx(2|512)$' "$outside/python.digests"
}

# pip builds what is committed.
part_alone() {
    local outside mpi
    has_micromamba || return 0
    need git cmake gfortran
    [[ -x configure ]] || ./autogen.pl >/dev/null 2>&1
    outside=$(mktemp -d)
    for mpi in mpich openmpi; do (
        enter_conda $mpi
        verify "$mpi: configure points to --disable-components" refuses "use --disable-components" "$checkout/configure"
        verify "$mpi: the library builds alone" build_alone
        verify "$mpi: programs build against it" build_programs_alone
        verify "$mpi: CMake finds it, and its MPI" builds_with_cmake
        verify "$mpi: CMake refuses it beside another MPI" refuses_other_mpi "$mpi"
        if [[ $mpi == mpich ]]; then
            verify "$mpi: pip installs from a git URL" pip_install python venv "git+file://$checkout"
        else
            verify "$mpi: an sdist can be made" make_sdist
            verify "$mpi: pip installs the sdist" pip_install python venv ./mpix?reduce-*.tar.gz
        fi
        cat pip.times
        test_alone $mpi
    ); done
    (
        cd "$outside" || exit
        verify "the same bits on both, on any number of ranks" one_digest_each
        for mpi in mpich:openmpi openmpi:mpich; do
            verify "a package for ${mpi%:*} does not import on ${mpi#*:}" refuses "ImportError: .* was built for another MPI" \
                env "PYTHONPATH=${mpi%:*}/venv/lib/python3.12/site-packages" \
                "$work/alone-${mpi#*:}/bin/python" -c "import mpix_reduce"
        done
    )
    rm -rf "$outside"
}
