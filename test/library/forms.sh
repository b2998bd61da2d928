# Builds the exact sums' tests for any MPI in the current folder, as a user would. The caller sets
# MPICC, MPIFORT, `here` to this folder, and `library` to the flags for libmpix_reduce.
# shellcheck shell=bash disable=SC2154

scenario_runner=$here/../common/scenario.c

build_oracle() { "$MPICC" -O2 -fPIC -c "$here/oracle.c" && "$MPICC" -shared oracle.o -lmpfr -o oracle.so; }
build_c_forms() {
    "$MPICC" -O1 -D_GNU_SOURCE -fopenmp "$here/exact_forms.c" "$scenario_runner" oracle.o "${library[@]}" -lmpfr -lm -ldl -o c_forms
}
# build_fortran_forms NAME [FLAG]...
build_fortran_forms() {
    "$MPIFORT" "${@:2}" -fopenmp -ffree-line-length-none "$here/exact_forms.F90" oracle.o "${library[@]}" -lmpfr -o "$1"
}
# build_fortran_arguments NAME [FLAG]...
build_fortran_arguments() { "$MPIFORT" "${@:2}" -ffree-line-length-none "$here/fortran_arguments.F90" "${library[@]}" -o "$1"; }
build_disagreements() { "$MPICC" -O1 "$here/disagreements.c" "$scenario_runner" "${library[@]}" -lm -o disagreements; }
export OMP_WAIT_POLICY=passive
