//! Every command on a graph and on one ten times as large, and each step that takes only a map on
//! Andorra and on ten copies of it.
//!
//! The steps need `MIMPORT_TEST_DATA` and osmium.

mod support;
#[path = "streets/tiled.rs"]
mod tiled;

use std::fs;

use support::{Cost, data, measure, median, mimport, wanted};
use tempfile::TempDir;

const CONFIG: &str = r#"
rules.small = { each = "frames/*.txt", out = "small.txt", run = "cp {item.path} {out}" }
rules.marked = { each = "@small", in = "@small/{item}", out = "marked.txt", run = "cp {in} {out}" }
rules.index = { in = "@marked", out = "index.txt", run = "touch {out}" }
publish = { to = "site/current", nodes = ["marked"] }
"#;

const COMMANDS: [&str; 13] = [
    "build",
    "plan --explain",
    "plan --json",
    "show",
    "show marked/7",
    "show index",
    "log marked/7",
    "graph",
    "report",
    "clean --all --dry-run",
    "clean --orphans --dry-run",
    "accept marked/7",
    "publish",
];

const MAP_CONFIG: &str = r#"
include = ["mimport:transit", "mimport:traffic", "mimport:shards"]
inputs.osm = "map.osm.pbf"
"#;

const NODES: [&str; 8] = [
    "streets/car",
    "contract/car",
    "streets/foot",
    "contract/foot",
    "ppr",
    "parking",
    "segments",
    "shards",
];

fn main() {
    if wanted("commands") {
        let [small, large] = [1_000, 10_000].map(graph);
        for command in COMMANDS {
            let words: Vec<&str> = command.split(' ').collect();
            let cost = |folder: &TempDir| median(3, || measure(&mimport(folder.path(), &words)));
            print_growth(command, cost(&small), cost(&large));
        }
    }
    if wanted("steps") {
        let [small, large] = [1, 10].map(map);
        for node in NODES {
            let force = ["build", "--force", node];
            let cost = |folder: &TempDir| median(3, || measure(&mimport(folder.path(), &force)));
            print_growth(node, cost(&small), cost(&large));
        }
    }
}

fn graph(items: usize) -> TempDir {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("import.toml"), CONFIG).unwrap();
    fs::create_dir(folder.path().join("frames")).unwrap();
    for item in 0..items {
        fs::write(
            folder.path().join(format!("frames/{item}.txt")),
            item.to_string(),
        )
        .unwrap();
    }
    measure(&mimport(folder.path(), &["build"]));
    folder
}

fn map(copies: i64) -> TempDir {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("import.toml"), MAP_CONFIG).unwrap();
    tiled::write(
        &data("osm/andorra.osm.pbf"),
        copies,
        &folder.path().join("map.osm.pbf"),
    )
    .unwrap();
    folder
}

fn print_growth(case: &str, small: Cost, large: Cost) {
    println!(
        "{case}: {:.3} s, {:.0} MiB; ten times as large: {:.3} s, {:.0} MiB; {:.1}x the time",
        small.seconds,
        small.peak_mib,
        large.seconds,
        large.peak_mib,
        large.seconds / small.seconds,
    );
}
