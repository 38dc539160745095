//! `ppr`, `transfers` and `parking` beside OSRM's foot profile, and on generated maps.
//!
//! `cargo bench --bench walking -- [CASE]...` with the cases `CITY/ppr`, `CITY/ch`, `CITY/mld`,
//! `squares` and `stops`. `ch` and `mld` are OSRM's two ways to prepare a graph.

mod generated;
#[allow(dead_code)]
#[path = "../streets/shared.rs"]
mod shared;
#[path = "../support/mod.rs"]
mod support;

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use mimport::maps::geo::Point;
use mimport::maps::parking::Lots;
use mimport::maps::walking::places;
use shared::{Osrm, write_pairs};
use support::{Cost, data, measure, median, mimport, print_ratio, wanted};
use tempfile::TempDir;

const CITIES: [&str; 7] = [
    "addison-county",
    "cobb-county",
    "heidelberg",
    "helsinki",
    "milan",
    "porto-alegre",
    "sao-paulo",
];

fn main() {
    for city in CITIES {
        for method in ["ppr", "ch", "mld"] {
            if wanted(&format!("{city}/{method}")) {
                compare(city, method);
            }
        }
    }
    if wanted("squares") {
        squares();
    }
    if wanted("stops") {
        stops();
    }
}

fn compare(city: &str, method: &str) {
    let (folder, inputs) = (TempDir::new().unwrap(), data(&format!("cities/{city}")));
    let (root, map, feeds) = (
        folder.path(),
        inputs.join(format!("{city}.osm.pbf")),
        inputs.join("*.zip"),
    );
    let config =
        format!("include = ['mimport:transit']\n[inputs]\nosm = {map:?}\ntimetables = {feeds:?}");
    fs::write(root.join("import.toml"), config).unwrap();
    let build = |nodes: &[&str]| {
        median(5, || {
            fs::remove_dir_all(root.join("data")).unwrap_or_default();
            measure(&mimport(root, &[&["build"], nodes].concat()))
        })
    };
    let (osrm, case) = (Osrm::new(&map, "foot", root), format!("{city}/{method}"));
    let mut peer = measure(&osrm.program("extract"));
    let programs = match method {
        "ch" => &["contract"][..],
        "mld" => &["partition", "customize"],
        _ => return print_ratio(&case, build(&["ppr"]), "osrm-extract", peer),
    };
    let ours = build(&["transfers", "parking"]);
    for program in programs {
        let cost = measure(&osrm.program(program));
        peer.seconds += cost.seconds;
        peer.peak_mib = peer.peak_mib.max(cost.peak_mib);
    }
    let (pairs, path) = (walked_pairs(root), root.join("pairs.csv"));
    write_pairs(&path, &pairs);
    peer.seconds += osrm
        .ask(&format!("{method}-tables"), &path)
        .trim()
        .parse::<f64>()
        .unwrap();
    print_ratio(
        &format!("{case}, {} pairs", pairs.len()),
        ours,
        "OSRM",
        peer,
    );
}

/// The ends of the walks that the build found for the default profile.
fn walked_pairs(root: &Path) -> Vec<[Point; 2]> {
    let stations = places::read(&root.join("data/schedule/stations.geojson")).unwrap();
    let at: HashMap<&str, Point> = stations.iter().map(|it| (&*it.id, it.point)).collect();
    let mut rows = csv::Reader::from_path(root.join("data/transfers/transfers.csv")).unwrap();
    let rows = rows.records().flatten().filter(|row| &row[2] == "default");
    let mut pairs: Vec<[Point; 2]> = rows.map(|row| [at[&row[0]], at[&row[1]]]).collect();
    let lots = Lots::open(&root.join("data/parking")).unwrap();
    for lot in (0..).map_while(|number| lots.get(number).ok()) {
        for station in lot.stations.iter().filter(|it| it.profile == "default") {
            pairs.extend([[lot.point, at[&*station.id]], [at[&*station.id], lot.point]]);
        }
    }
    pairs
}

fn ppr(root: &Path, map: &str) -> Cost {
    fs::write(root.join("map.osm"), map).unwrap();
    measure(&mimport(
        root,
        &["step", "ppr", "--in", "map.osm", "--out", "ppr"],
    ))
}

fn print_cost(case: &str, Cost { seconds, peak_mib }: Cost, output: &Path) {
    let size = fs::metadata(output).unwrap().len() as f64 / f64::from(1 << 20);
    println!("{case}: {seconds:.3} s, {peak_mib:.1} MiB, for {size:.1} MiB of output");
}

fn squares() {
    for [corners, exits, kiosks] in [[2000, 4, 0], [2000, 2000, 0], [40, 4, 490], [20_000, 4, 0]] {
        let folder = TempDir::new().unwrap();
        let cost = ppr(folder.path(), &generated::square(corners, exits, kiosks));
        let case = format!(
            "squares, {} corners, {exits} exits, {kiosks} holes",
            corners + 4 * kiosks
        );
        print_cost(&case, cost, &folder.path().join("ppr/ppr.raw"));
    }
}

fn stops() {
    for count in [10_000, 100_000] {
        let (folder, [map, stops]) = (TempDir::new().unwrap(), generated::city(count));
        let root = folder.path();
        print_cost(
            &format!("{count} stops, ppr"),
            ppr(root, &map),
            &root.join("ppr/ppr.raw"),
        );
        fs::write(root.join("stops.geojson"), stops).unwrap();
        let args = [
            "step",
            "transfers",
            "--in",
            "ppr=ppr",
            "--in",
            "stations=stops.geojson",
            "--out",
            "out",
        ];
        let cost = measure(&mimport(root, &args));
        print_cost(
            &format!("{count} stops, transfers"),
            cost,
            &root.join("out/transfers.csv"),
        );
    }
}
