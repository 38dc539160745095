"""Prints WAY,NODE for each end of a road in SHARD at which no road in AROUND goes on.

Usage: dead_ends.py SHARD AROUND
"""

import re
import subprocess
import sys
from collections import Counter


def roads(path: str) -> dict[str, list[str | None]]:
    """The nodes of each road in an OSM file, with None for those that a clipped map lacks."""
    form = "opl,add_metadata=false,locations_on_ways=true"
    command = ["osmium", "tags-filter", "-f", form, path, "w/highway"]
    rows = [line.decode().split(" ") for line in subprocess.check_output(command).splitlines()]
    present = {row[0][1:] for row in rows if row[0][0] == "n"}
    return {
        row[0][1:]: [
            node if lon or node in present else None
            for node, lon in re.findall(r"n(-?\d+)x([^y]*)", row[2])
        ]
        for row in rows
        if row[0][0] == "w"
    }


def main(shard: str, around: str) -> None:
    visits = Counter(node for nodes in roads(around).values() for node in nodes)
    for way, nodes in roads(shard).items():
        for end in nodes[:1] + nodes[-1:]:
            if end and visits[end] == 1:
                print(f"{way},{end}")


if __name__ == "__main__":
    main(*sys.argv[1:])
