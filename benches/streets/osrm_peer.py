"""Asks OSRM, in process, what mimport is asked: osrm_peer.py MODE BASE.osrm PAIRS.csv

answers  prints the duration of each pair, or an empty line (the data is for MLD)
routes   prints the seconds that all routes take, snapping and geometry included (CH)
table    prints the seconds for the table from all starts to all destinations (CH)

distances              is like answers, with metres
ch-tables, mld-tables  print the seconds for tables that cover the pairs, each for nearby starts
"""

import csv
import sys
import time
from pathlib import Path
from typing import Any

import osrm

Point = tuple[float, float]


def answer(engine: Any, parameters: Any) -> Any:
    """OSRM's response, or None if there is no route."""
    try:
        return engine.Route(parameters)
    except RuntimeError as error:
        if "NoRoute" not in str(error):
            raise
        return None


def table_of(starts: list[Point], ends: list[Point]) -> Any:
    return osrm.TableParameters(
        coordinates=starts + ends,
        sources=list(range(len(starts))),
        destinations=list(range(len(starts), len(starts) + len(ends))),
        annotations=["duration", "distance"],
        generate_hints=False,
    )


def local_tables(pairs: list[list[Point]]) -> list[Any]:
    """One table for the starts in each cell of a hundredth of a degree."""
    cells: dict[tuple[int, int], list[list[Point]]] = {}
    for pair in pairs:
        cells.setdefault((int(pair[0][0] * 100), int(pair[0][1] * 100)), []).append(pair)
    return [
        table_of(sorted({pair[0] for pair in cell}), sorted({pair[1] for pair in cell}))
        for cell in cells.values()
    ]


def main() -> None:
    mode, base, path = sys.argv[1:]
    algorithm = "MLD" if mode in ("answers", "distances", "mld-tables") else "CH"
    engine = osrm.OSRM(storage_config=base, algorithm=algorithm, use_shared_memory=False)
    with Path(path).open(newline="") as file:
        pairs = [
            [(float(row[f"{end}_lon"]), float(row[f"{end}_lat"])) for end in ("from", "to")]
            for row in csv.DictReader(file)
        ]
    routes = [osrm.RouteParameters(coordinates=pair, generate_hints=False) for pair in pairs]
    if mode in ("answers", "distances"):
        field = "duration" if mode == "answers" else "distance"
        for route in routes:
            found = answer(engine, route)
            print("" if found is None else found["routes"][0][field])
        return

    whole = table_of([pair[0] for pair in pairs], [pair[1] for pair in pairs])
    tables = [whole] if mode == "table" else local_tables(pairs)
    start = time.perf_counter()
    if mode == "routes":
        for route in routes:
            answer(engine, route)
    else:
        for table in tables:
            engine.Table(table)
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main()
