"""Usage: served.py REPORT.json PATH CALL,CALL...

Fails unless each call took that path, and every reduction among several ranks was ours.
"""
import collections
import json
import sys

with open(sys.argv[1]) as file:
    rows = json.load(file)["rows"]
calls = collections.Counter()
for row in rows:
    if row["path"] in ("fused", "ordered", "host"):
        calls[row["call"], row["path"], row["reason"] or ""] += row["calls"]
for key, count in sorted(calls.items()):
    print(count, *key)

for call in sys.argv[3].split(","):
    assert any(key[:2] == (f"MPI_{call}", sys.argv[2]) for key in calls), call
assert all("one rank" in reason and "node" not in reason
           for _, path, reason in calls if path == "host")
