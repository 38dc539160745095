"""Asks OSRM, in process, what mimport is asked: osrm_peer.py MODE BASE.osrm PAIRS.csv

answers  prints the duration of each pair, or an empty line (the data is for MLD)
routes   prints the seconds that all routes take, snapping and geometry included (CH)
table    prints the seconds for the table from all starts to all destinations (CH)
"""

import csv
import sys
import time
from pathlib import Path
from typing import Any

import osrm  # type: ignore[import-not-found,import-untyped,unused-ignore]


def duration(engine: Any, parameters: Any) -> str:
    try:
        return str(engine.Route(parameters)["routes"][0]["duration"])
    except RuntimeError as error:
        if "NoRoute" not in str(error):
            raise
        return ""


def main() -> None:
    mode, base, path = sys.argv[1:]
    algorithm = "MLD" if mode == "answers" else "CH"
    engine = osrm.OSRM(storage_config=base, algorithm=algorithm, use_shared_memory=False)
    with Path(path).open(newline="") as file:
        pairs = [
            [(float(row[f"{end}_lon"]), float(row[f"{end}_lat"])) for end in ("from", "to")]
            for row in csv.DictReader(file)
        ]
    routes = [osrm.RouteParameters(coordinates=pair, generate_hints=False) for pair in pairs]
    if mode == "answers":
        for route in routes:
            print(duration(engine, route))
        return

    table = osrm.TableParameters(
        coordinates=[pair[0] for pair in pairs] + [pair[1] for pair in pairs],
        sources=list(range(len(pairs))),
        destinations=list(range(len(pairs), 2 * len(pairs))),
        annotations=["duration", "distance"],
        generate_hints=False,
    )
    start = time.perf_counter()
    if mode == "table":
        engine.Table(table)
    else:
        for route in routes:
            engine.Route(route)
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main()
