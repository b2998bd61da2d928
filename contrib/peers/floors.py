"""The least speeds that we aim for, and the rows of avxplus bench that each applies to."""

from __future__ import annotations

import re
from typing import Callable, Dict, NamedTuple

Row = Dict[str, str]  # of avxplus bench --csv


class Floor(NamedTuple):
    name: str
    covers: Callable[[Row], bool]
    against: str  # a column
    least: float

    def ratio(self, row: Row) -> float:
        return float(row[self.against]) / float(row["avxplus_ns"])


def is_vector(row: Row) -> bool:
    return "long_double" not in row["format"] and "f128" not in row["format"]


def is_arithmetic(row: Row) -> bool:
    return row["op"] in ("SUM", "PROD")


def is_float_extreme_in_l1(row: Row) -> bool:
    extreme = row["op"] in ("MAX", "MIN") and row["format"] in ("f32", "f64")
    return extreme and int(row["bytes"]) <= 8192


def is_one_instruction(row: Row) -> bool:
    integer = re.fullmatch(r"[iu]\d+", row["format"])
    return (
        row["op"] in ("SUM", "BAND", "BOR", "BXOR")
        or row["op"] == "PROD"
        and row["format"] in ("f32", "f64")
        or row["op"] in ("MAX", "MIN")
        and bool(integer)
        and "64" not in row["format"]
    )


FLOORS = [
    Floor(
        "One instruction, 8 KiB and up, against the limit",
        lambda row: is_vector(row) and is_one_instruction(row) and int(row["bytes"]) >= 8192,
        "limit_ns",
        0.9,
    ),
    Floor(
        "Vector, 256 MiB, against the limit",
        lambda row: is_vector(row) and row["size"] == "256M",
        "limit_ns",
        0.85,
    ),
    Floor(
        "long double and binary128 extremes, 256 MiB, against the limit",
        lambda row: not is_vector(row) and not is_arithmetic(row) and row["size"] == "256M",
        "limit_ns",
        0.85,
    ),
    Floor(
        "long double and binary128 SUM and PROD, 256 MiB, against the limit",
        lambda row: not is_vector(row) and is_arithmetic(row) and row["size"] == "256M",
        "limit_ns",
        0.85,
    ),
    Floor("Float MAX and MIN in L1, against stock", is_float_extreme_in_l1, "stock_ns", 0.8),
    Floor(
        "Every other vector row, against stock",
        lambda row: is_vector(row) and not is_float_extreme_in_l1(row),
        "stock_ns",
        0.95,
    ),
    Floor(
        "long double, against stock", lambda row: "long_double" in row["format"], "stock_ns", 0.95
    ),
    Floor("binary128, against stock", lambda row: "f128" in row["format"], "stock_ns", 0.95),
]
