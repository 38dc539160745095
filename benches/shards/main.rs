//! `shards` beside `osmium extract`, and `DynamicMap` on demand beside loading up front.
//!
//! `cargo bench --bench shards -- [CASE]...` with the cases `malta`, `aachen`, `andorra`,
//! `large`, `growth`, `dynamic` and `pack`.

mod dynamic;
#[path = "../support/mod.rs"]
mod support;
#[path = "../streets/tiled.rs"]
mod tiled;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use mimport::maps::shards::Shard;
use serde_json::json;
use support::{Cost, data, measure, median, mimport, print_ratio, wanted};
use tempfile::TempDir;

fn main() {
    for name in ["malta", "aachen", "andorra"] {
        if wanted(name) {
            let folder = TempDir::new().unwrap();
            let map = renumbered(&data(&format!("osm/{name}.osm.pbf")), folder.path());
            beside_osmium(name, &map, 10_000, 5);
        }
    }
    if wanted("large") {
        beside_osmium("large", &generated(30), 280_000, 1);
    }
    if wanted("few") {
        beside_osmium("few", &generated(30), 300_000, 1);
    }
    if wanted("growth") {
        for copies in [9, 30, 90] {
            let (map, folder) = (generated(copies), TempDir::new().unwrap());
            let cost = cut(&map, "max_nodes=100000", folder.path());
            let megabytes = fs::metadata(&map).unwrap().len() as f64 / 1e6;
            println!(
                "growth, {megabytes:.0} MB into {} shards: {:.2} s, {:.1} MB/s; {:.0} MiB, {:.2}x the file",
                shards(folder.path()).len(),
                cost.seconds,
                megabytes / cost.seconds,
                cost.peak_mib,
                cost.peak_mib * 1.048_576 / megabytes,
            );
        }
    }
    if wanted("dynamic") {
        let folder = TempDir::new().unwrap();
        cut(&generated(9), "max_nodes=50000", folder.path());
        dynamic::compare(folder.path());
    }
    if wanted("pack") {
        whole_pack();
    }
}

/// For each box, osmium keeps a bit for every possible id, which with real ids takes over 20 GiB.
fn renumbered(map: &Path, folder: &Path) -> PathBuf {
    let (mut osmium, path) = (Command::new("osmium"), folder.join("renumbered.osm.pbf"));
    measure(osmium.arg("renumber").arg(map).arg("-o").arg(&path));
    path
}

/// Copies of Aachen side by side. The file is kept for the next run.
fn generated(copies: i64) -> PathBuf {
    let kept = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let path = kept.join(format!("aachen-{copies}.osm.pbf"));
    if !path.exists() {
        let folder = TempDir::new_in(kept).unwrap();
        let tiled = folder.path().join("tiled.osm.pbf");
        tiled::write(&data("osm/aachen.osm.pbf"), copies, &tiled).unwrap();
        fs::rename(renumbered(&tiled, folder.path()), &path).unwrap();
    }
    path
}

fn cut(map: &Path, option: &str, folder: &Path) -> Cost {
    let mut command = mimport(folder, &["step", "shards", "--with", option, "--out", "."]);
    measure(command.arg("--in").arg(map))
}

/// The shards in a folder with their sizes, sorted.
fn shards(folder: &Path) -> Vec<(Shard, u64)> {
    let files = fs::read_dir(folder).unwrap().flatten().filter_map(|file| {
        let shard = file.file_name().to_str()?.parse().ok()?;
        Some((shard, file.metadata().unwrap().len()))
    });
    let mut shards: Vec<_> = files.collect();
    shards.sort();
    shards
}

fn beside_osmium(case: &str, map: &Path, max_nodes: u32, runs: usize) {
    let [ours, theirs] = [(); 2].map(|()| TempDir::new().unwrap());
    let cost = median(runs, || {
        cut(map, &format!("max_nodes={max_nodes}"), ours.path())
    });
    let boxes = shards(ours.path()).into_iter();
    let boxes =
        boxes.map(|(shard, _)| json!({"output": shard.file_name(), "bbox": shard.degrees()}));
    let (boxes, config) = (Vec::from_iter(boxes), theirs.path().join("config.json"));
    let extracts = json!({"directory": theirs.path(), "extracts": boxes});
    fs::write(&config, extracts.to_string()).unwrap();
    let mut osmium = Command::new("osmium");
    osmium
        .args(["extract", "--overwrite", "-c"])
        .arg(config)
        .arg(map);
    let peer = median(runs, || measure(&osmium));
    let case = format!("{case}, {} shards", boxes.len());
    print_ratio(&case, cost, "osmium extract", peer);
    let [ours, theirs] =
        [ours, theirs].map(|it| shards(it.path()).iter().map(|it| it.1).sum::<u64>());
    println!(
        "{case}: {ours} bytes, {:.3}x osmium's",
        ours as f64 / theirs as f64
    );
}

fn whole_pack() {
    for zoom in [15, 16] {
        let folder = TempDir::new().unwrap();
        let config = format!(
            "include = ['mimport:shards']\ninputs.osm = '{}'\n[rules.shards.with]\nsharding = 'slippy@{zoom}'\n\
             [rules.complete.with]\nfollow = ['highway']",
            data("osm/andorra.osm.pbf").display()
        );
        fs::write(folder.path().join("import.toml"), config).unwrap();
        let build = mimport(folder.path(), &["build"]);
        let (first, again) = (measure(&build), median(5, || measure(&build)));
        println!(
            "pack, {} shards: {:.1} s; with nothing to do {:.3} s",
            shards(&folder.path().join("data/shards")).len(),
            first.seconds,
            again.seconds,
        );
    }
}
