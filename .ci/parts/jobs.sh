# Parts of .ci/full: jobs across two hosts, and a real application.
# shellcheck shell=bash disable=SC2154

part_two_hosts() {
    need iproute2
    contrib/quickstart build --enable-werror
    run_tests build cluster/two-hosts.test library/hosts.test
}

# Prints geometric means of avxplus bench's rows. Each size counts with its smaller gain: that over
# stock, or that over stock with coll/han.
print_two_host_means() {
    awk -F, -v layout="$1" '
        $1 == "allreduce" || $1 == "iallreduce" {
            seen[$1, $5]++
            if (seen[$1, $5] == 1 || $10 < gain[$1, $5]) gain[$1, $5] = $10
            if (seen[$1, $5] == 2) {
                sum[$1] += log(gain[$1, $5]); sizes[$1]++
                detail[$1] = detail[$1] sprintf(" %s %.2fx", $5, gain[$1, $5])
            }
        }
        END {
            if (!sizes["allreduce"] || sizes["allreduce"] != sizes["iallreduce"]) exit 1
            for (call in sizes) printf "%s %-10s %.2fx;%s\n", layout, call, exp(sum[call] / sizes[call]), detail[call]
        }'
}

# Prints the table of avxplus tune, and our time over the host's: its geometric mean for each call, and its worst.
print_worst_gains() {
    awk '/^[a-z_]+ +[0-9.]+x/ {
            sum = 0; worst = 0
            for (i = 2; i <= NF; i++) { sum -= log($i + 0); if (1 / $i > worst) worst = 1 / $i }
            printf "%s  time: mean %.2f, worst %.2f\n", $0, exp(sum / (NF - 1)), worst; rows++
        }
        /^bytes/
        END { exit rows != 18 }'
}

time_two_hosts() (
    cd build/test || exit
    # shellcheck source=test/tap.sh
    . ../../test/tap.sh
    # shellcheck source=test/cluster/hosts.sh
    . ../../test/cluster/hosts.sh
    make_hosts 2
    local layout han bench=("$tool" bench --csv --case "allreduce,iallreduce" --type double --size "8,1K,16K,256K,4M")
    for layout in 2+2 4+4; do
        for han in coll=^han coll_han_priority=50; do
            across $layout $han "${bench[@]}"
        done | print_two_host_means $layout
    done
    # Runs of each call on 1+1, where each rank has a core.
    across 1+1 mpi_yield_when_idle=0 "$tool" tune --output "$scratch/tuned.conf" --size 16,256,4K,16K,64K,256K,1M,16M | print_worst_gains
)

# The times of this part and the next are for the reader: a noisy machine cannot judge them.
part_two_hosts_speed() {
    need iproute2
    contrib/quickstart build --enable-werror
    quietly build/make.log make -C build/test -j "$(nproc)" check TESTS=
    time_two_hosts
}

petsc_path() {
    local module
    module=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' 'python3-petsc4py-real?*' |
        sed -n 's/^installed //p' | xargs dpkg-query -L | grep '/petsc4py/__init__.py$')
    echo "${module%/petsc4py/*}"
}

# solve METHOD [MPIRUN OPTION]...: prints the iterations of all solves, and the microseconds of one.
solve() {
    PYTHONPATH=$(petsc_path) timeout 120 mpirun -n 2 --oversubscribe "${@:2}" \
        build/prefix/bin/avxplus run /usr/bin/python3 contrib/petsc/laplacian.py "$1"
}

# Every iteration reduces at least once, so shared memory must have served that many calls.
check_solver_path() {
    local result served
    result=$(solve "$1" --mca op_avx_report rank0 2>"$work/$1.report")
    served=$(awk '/^MPI/ { for (i = 1; i < NF; i++) if ($i == "fused") calls += $(i + 1) } END { print calls + 0 }' "$work/$1.report")
    echo "$1: right answers after ${result% *} iterations, with $served reductions through shared memory"
    ((served >= ${result% *})) || { cat "$work/$1.report"; false; }
}

# A shared machine's speed changes by half from one job to the next, so the median needs many pairs.
time_solver() {
    local round stock ours ratios=()
    for round in {1..51}; do
        stock=$(solve "$1" --mca mpi_avxplus_enable 0)
        ours=$(solve "$1")
        echo "$1, round $round: stock ${stock#* } us, avxplus ${ours#* } us"
        ratios+=("$(awk "BEGIN { printf \"%.2f\", ${stock#* } / ${ours#* } }")")
    done
    mapfile -t ratios < <(printf '%s\n' "${ratios[@]}" | sort -n)
    echo "$1: ${ratios[25]} times the speed of stock, as the median; the middle half is ${ratios[12]} to ${ratios[38]}"
}

# PETSc's CG reduces with MPI_Allreduce, and its pipelined CG with MPI_Iallreduce.
part_application() {
    local method
    need python3-petsc4py-real
    contrib/quickstart build --enable-werror
    for method in cg pipecg; do
        check_solver_path $method
        time_solver $method
    done
}
