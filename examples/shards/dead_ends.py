"""Prints WAY,NODE for each end of a road in SHARD at which no road in AROUND goes on.

Usage: dead_ends.py SHARD AROUND
"""

import subprocess
import sys
from collections import Counter


def roads(path: str) -> dict[str, list[str]]:
    """The nodes of each road in an OSM file."""
    command = ["osmium", "tags-filter", "-R", "-f", "opl,add_metadata=false", path, "w/highway"]
    lines = subprocess.check_output(command).splitlines()
    fields = (line.decode().split(" ") for line in lines)
    return {way[1:]: nodes[1:].replace("n", "").split(",") for way, _tags, nodes in fields}


def main(shard: str, around: str) -> None:
    visits = Counter(node for nodes in roads(around).values() for node in nodes)
    for way, nodes in roads(shard).items():
        for end in nodes[0], nodes[-1]:
            if visits[end] == 1:
                print(f"{way},{end}")


if __name__ == "__main__":
    main(*sys.argv[1:])
