# Sourced by the tests of the avxplus command, in place of tap.sh.
# shellcheck shell=bash disable=SC2034,SC2154
# shellcheck source=test/tap.sh
. "$(dirname "${BASH_SOURCE[0]}")/../tap.sh"
cd "$scratch" || exit

# The site's file is a copy, so that no test can change the real one.
site=$scratch/etc/openmpi-mca-params.conf
parameters=$scratch/.openmpi/mca-params.conf
cp -rL "$("$OMPI_INFO" --parsable --path sysconfdir | cut -d: -f3-)" etc && mkdir .openmpi && touch "$site" || exit
export OPAL_SYSCONFDIR=$scratch/etc

# So is PMIx's. Debian 13's sets a component path, which mpirun passes on to the ranks.
launcher_file=$scratch/etc/pmix-mca-params.conf
if [[ $ompi_version != 4* ]]; then
    launch -n 1 env | sed -n 's/^OMPI_MCA_\(mca_base_component_path=\)/\1/p' >"$launcher_file"
    export PMIX_SYSCONFDIR=$scratch/etc
fi

"$MPICC" -o allreduce "$source_root/examples/allreduce.c"
is_quiet() { succeeds "$@" && [[ $(wc -l <"$output") == 1 ]] && grep -q correct "$output"; }
outranked() { OMPI_MCA_coll_tuned_priority=100 "$@"; }
as_crlf() { sed -i 's/$/\r/' "$1"; }
