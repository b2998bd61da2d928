# Sourced in place of tap.sh by the tests of plain MPI programs, where only the report shows who served.
# shellcheck shell=bash disable=SC2034,SC2154

# Many of the faults that these tests look for are hangs.
: "${AVXPLUS_TEST_TIMEOUT:=60}"
# shellcheck source=test/tap.sh
. "$(dirname "${BASH_SOURCE[0]}")/../tap.sh"
needs_coll "${0##*/}"

failures=$bin/field_failures guest=$bin/field_guest sums=$bin/field_sums user_ops=$bin/field_user_ops
buffers=$bin/field_buffers communicators=$bin/field_communicators messages=$bin/field_messages
starting=$bin/field_start starving=$bin/field_starving user_types=$bin/field_user_types
absent="has not loaded"
ordered=coll_ordered_enable=1
built_in=$([[ $host_has_avxplus == no ]] || echo "avxplus is part of this host")
lacking_coll() { [[ $("$OMPI_INFO" --parsable) == *"mca:coll:$1:"* ]] || echo "this host has no coll/$1"; }

# reported LAUNCHER RANKS ...: runs the job, and keeps its report for `rows`.
reported() {
    rm -f "$scratch/report.csv"
    succeeds "$1" "$2" "op_avx_report_file=$scratch/report.csv" "${@:3}"
}

# Prints "CALL PATH SETTING" for each collective call of that report, but for the early ones, which
# send messages whether or not there is shared memory.
rows() {
    perl -MText::ParseWords -lne '
        my @cells = parse_line(",", 0, s/\r$|\x27//gr);
        if ($. == 1) { @names = @cells; next }
        @row{@names} = @cells;
        print "@row{qw(call path setting)}" if $row{path} =~ /^(fused|ordered|host)$/ && $row{reason} ne "among the first calls"' "$scratch/report.csv" | sort -u
}

# took PATHS [CALLS]: those calls were made, and by no other path. Both are patterns.
took() {
    local calls
    calls=$(rows | grep -E "^MPIX?_(${2:-[A-Za-z_]+}) ") || { echo "the report has no such call"; return 1; }
    ! grep -vE "^[^ ]+ ($1)( |$)" <<<"$calls"
}

# served_by PATHS LAUNCHER RANKS ...: the job succeeds, and all its reductions take those paths.
served_by() { reported "${@:2}" && took "$1"; }

# A launcher may have warnings of its own.
says_nothing() { succeeds "$@" && ! grep avxplus "$output"; }

# starts LAUNCHER RANKS ...: we serve the job, and say nothing.
starts() { served_by 'fused|ordered' "$@" && ! grep avxplus "$output"; }

# "$on_rank" RANK NAME=VALUE PROGRAM...: sets an MCA parameter for one rank of a job.
on_rank=$scratch/on-rank
cat >"$on_rank" <<'END'
#!/usr/bin/env bash
[[ $PMIX_RANK != "$1" ]] || export "OMPI_MCA_$2"
exec "${@:3}"
END
chmod +x "$on_rank"

# "$without_us" RANK PROGRAM...: that rank does not find the components.
without_us=$scratch/without-us
cat >"$without_us" <<'END'
#!/usr/bin/env bash
[[ $PMIX_RANK != "$1" ]] || unset OMPI_MCA_opal_mca_base_component_path
exec "${@:2}"
END
chmod +x "$without_us"

# explains ACT RANK CAUSE: the job's output says that avxplus does so, and why.
explains() { tr -s ' \n' ' ' <"$output" | grep -o "avxplus $1, because [^%]\{0,170\}" | grep -F "$3" | grep -qiw "rank $2"; }

# steps_aside RANK CAUSE LAUNCHER RANKS ...: the job runs on stock code, kernels included, with one message.
steps_aside() {
    reported "${@:3}" && explains "steps aside" "$1" "$2" && [[ $(grep -c "avxplus steps aside" "$output") == 1 ]] &&
        { [[ ! -f $scratch/report.csv ]] || { ! rows | grep -v ' host ' && ! grep 'MPI_DOUBLE.*,kernel,' "$scratch/report.csv"; }; }
}

# stops RANK CAUSE LAUNCHER RANKS ...: it ends by itself with that message, and gives no wrong result.
stops() { fails "${@:3}" && explains "stops the job" "$1" "$2" && ! grep -q FAILED "$output"; }
