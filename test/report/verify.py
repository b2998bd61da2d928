"""Checks the CSV or JSON report of known_calls.c on 3 ranks, with its scans tuned to the host."""
import csv
import json
import sys

RANKS = 3
LATE = 0.12
NAME = '=1,"café"\\ÿ'
TUNED = ("tuned to the host", "coll_fused_host_calls")

# op, type, size, call, path, reason, setting: a rank's calls, and the bytes of each
EXPECTED = {
    ("MPI_SUM", "MPI_DOUBLE", "<= 256 KiB", "MPI_Allreduce", "fused", "", ""): (5, 8000),
    ("MPI_MIN", "MPI_INT", "<= 64 B", "MPI_Allreduce", "fused", "", ""): (5, 4),
    ("MPI_SUM", "MPI_DOUBLE", "<= 4 KiB", "MPI_Allreduce", "fused", "", ""): (1, 80),
    ("MPI_SUM", "MPI_DOUBLE", "<= 4 KiB", "MPI_Scan", "host", *TUNED): (1, 800),
    ("MPI_PROD", "MPI_DOUBLE", "<= 64 B", "MPI_Allreduce", "host", "one rank", ""): (1, 32),
    ("USER OP", NAME, "<= 64 B", "MPI_Allreduce", "fused", "", ""): (1, 16),
    ("MPI_MAX", "MPI_DOUBLE", "<= 64 B", "MPI_Reduce_scatter_block", "fused", "", ""): (1, 24),
    ("MPI_MAX", "MPI_DOUBLE", "<= 64 B", "MPI_Iallreduce", "fused", "", ""): (1, 16),
    ("MPI_MAX", "MPI_DOUBLE", "<= 64 B", "MPI_Ireduce_scatter_block", "fused", "", ""): (1, 24),
    ("MPI_MAX", "MPI_DOUBLE", "<= 64 B", "MPI_Iscan", "host", *TUNED): (1, 8),
    ("MPI_MAX", "MPI_DOUBLE", "<= 64 B", "MPI_Scan_init", "host", *TUNED): (2, 8),
    ("MPI_SUM", "MPI_DOUBLE", "<= 64 B", "MPI_Reduce", "fused", "", ""): (1, 24),
}


def read_csv(path):
    with open(path, encoding="utf-8", errors="surrogateescape", newline="") as file:
        rows = list(csv.DictReader(file))
    for row in rows:
        assert not row["type"].startswith("="), "a spreadsheet would run it"
        row["type"] = row["type"].lstrip("'").replace("\udcff", "ÿ")
    return rows


def read_json(path):
    with open(path, encoding="utf-8") as file:
        report = json.load(file)
    total = report["total"]
    counted = [row for row in report["rows"] if row["path"] in ("fused", "host")]
    assert report["ranks"] == RANKS
    assert total["calls"] == RANKS * sum(calls for calls, _ in EXPECTED.values())
    assert total["bytes"] == RANKS * sum(calls * size for calls, size in EXPECTED.values())
    assert abs(total["seconds"] - sum(row["seconds"] for row in counted)) < 1e-4
    assert report["run_seconds"] >= 4 * LATE
    assert 0 < total["share"] <= 1
    assert abs(total["share"] - total["seconds"] / report["run_seconds"]) < 1e-4
    return report["rows"]


def main(path):
    rows = read_json(path) if path.endswith(".json") else read_csv(path)
    columns = ("op", "type", "size", "call", "path", "reason", "setting")
    seen = {tuple(row[column] for column in columns): (int(row["calls"]), int(row["bytes"]))
            for row in rows if row["path"] not in ("kernel", "mpix")}
    assert seen == {key: (RANKS * calls, RANKS * calls * size)
                    for key, (calls, size) in EXPECTED.items()}, seen
    extensions = [(row["op"], int(row["calls"])) for row in rows if row["path"] == "mpix"]
    assert extensions == [("MPIX_AVG", RANKS)]
    kernels = {(row["op"], row["type"]) for row in rows if row["path"] == "kernel"}
    assert {pair for pair in kernels if pair[1] != "MPI_DOUBLE"} == {("MPI_MIN", "MPI_INT")}
    # Two of the three ranks wait. A busy machine can shorten that, by holding them up elsewhere.
    for call in ("MPI_Reduce_scatter_block", "MPI_Iallreduce", "MPI_Ireduce_scatter_block",
                 "MPI_Iscan", "MPI_Scan_init"):
        assert sum(float(row["seconds"]) for row in rows if row["call"] == call) > LATE / 10, call
    late, = (row for row in rows if row["call"] == "MPI_Reduce_scatter_block")
    assert float(late["seconds"]) / 2 < float(late["waiting"]) <= float(late["seconds"]), late
    assert all(float(row["waiting"]) == 0 for row in rows if row["path"] == "host")
    print("the report is right")


main(sys.argv[1])
