//! `streets`, `contract` and the queries, beside OSRM, Valhalla and the `fast_paths` crate.
//!
//! `cargo bench --bench streets -- [CASE]...` with the cases `malta/car`, `malta/bus`,
//! `malta/bike`, `malta/foot`, `milan/car`, `monaco/car`, `large/car` and `large/foot`.

mod shared;
#[path = "../support/mod.rs"]
mod support;
mod tiled;

use std::fs;
use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use mimport::maps::routing::Router;
use mimport::maps::streets::StreetGraph;
use shared::{Osrm, output, random_pairs, write_pairs};
use support::{Cost, data, measure, median, mimport, print_ratio, wanted};
use tempfile::TempDir;

const CASES: [(&str, &str); 6] = [
    ("malta/car", "osm/malta.osm.pbf"),
    ("malta/bus", "osm/malta.osm.pbf"),
    ("malta/bike", "osm/malta.osm.pbf"),
    ("malta/foot", "osm/malta.osm.pbf"),
    ("milan/car", "cities/milan/milan.osm.pbf"),
    ("monaco/car", "osm/monaco.osm.pbf"),
];

fn main() {
    for (case, map) in CASES.into_iter().filter(|(case, _)| wanted(case)) {
        compare(case, &data(map));
    }
    if wanted("large/car") || wanted("large/foot") {
        large();
    }
}

struct Project(TempDir);

impl Project {
    fn new(map: &Path) -> Self {
        let folder = TempDir::new().unwrap();
        let config = format!("include = ['mimport:streets']\ninputs.osm = {map:?}");
        fs::write(folder.path().join("import.toml"), config).unwrap();
        Self(folder)
    }

    fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    /// Builds a node after removing a folder.
    fn build(&self, runs: usize, removed: &str, node: &str) -> Cost {
        median(runs, || {
            if self.path(removed).exists() {
                fs::remove_dir_all(self.path(removed)).unwrap();
            }
            measure(&mimport(self.0.path(), &["build", node]))
        })
    }
}

fn seconds<T>(work: impl FnOnce() -> T) -> f64 {
    let start = Instant::now();
    black_box(work());
    start.elapsed().as_secs_f64()
}

fn print_times(case: &str, ours: f64, peer_name: &str, peer: f64) {
    println!(
        "{case}: {ours:.4} s; {peer_name}: {peer:.4} s; {:.1}x its speed",
        peer / ours
    );
}

fn compare(case: &str, map: &Path) {
    let (project, (_, profile)) = (Project::new(map), case.split_once('/').unwrap());
    let node = format!("contract/{profile}");
    let streets = project.build(5, "data", &format!("streets/{profile}"));
    let contract = project.build(5, "data/contract", &node);
    let both = project.build(5, "data", &node);

    // OSRM has no profile for buses.
    let osrm = Osrm::new(map, &profile.replace("bus", "car"), project.0.path());
    print_ratio(
        &format!("{case} streets"),
        streets,
        "osrm-extract",
        measure(&osrm.program("extract")),
    );
    let peer = measure(&osrm.program("contract"));
    print_ratio(&format!("{case} contract"), contract, "osrm-contract", peer);
    print_ratio(
        &format!("{case} streets and contract"),
        both,
        "osrm-contract",
        peer,
    );

    let router = Router::open(&project.path(&format!("data/{node}"))).unwrap();
    if profile == "car" {
        print_ratio(
            &format!("{case} streets"),
            streets,
            "valhalla_build_tiles",
            valhalla(map),
        );
        print_times(
            &format!("{case} contract"),
            contract.seconds,
            "fast_paths",
            fast_paths(router.graph()),
        );
    }
    queries(case, &router, &osrm, &project.path("pairs.csv"));
}

fn valhalla(map: &Path) -> Cost {
    let folder = TempDir::new().unwrap();
    let config = folder.path().join("config.json");
    let mut make = Command::new("valhalla_build_config");
    make.arg("--mjolnir-tile-dir")
        .arg(folder.path().join("tiles"));
    fs::write(&config, output(&mut make)).unwrap();
    measure(
        Command::new("valhalla_build_tiles")
            .arg("-c")
            .arg(config)
            .arg(map),
    )
}

/// The seconds that `fast_paths` takes to contract the graph of states and turns.
fn fast_paths(graph: &StreetGraph) -> f64 {
    let mut input = fast_paths::InputGraph::new();
    for state in 0..graph.state_count() as u32 {
        for turn in graph.turns(state).iter().filter(|turn| turn.to != state) {
            let weight = (graph.cost(graph.link(state)) + turn.cost()).weight;
            input.add_edge(state as usize, turn.to as usize, weight as usize);
        }
    }
    input.freeze();
    seconds(|| fast_paths::prepare(&input))
}

/// Both sides run on one thread and start from coordinates.
fn queries(case: &str, router: &Router, osrm: &Osrm, file: &Path) {
    let pairs = random_pairs(router.graph(), 1000);
    write_pairs(file, &pairs);
    let peer = |mode| osrm.ask(mode, file).trim().parse::<f64>().unwrap();
    let locate = |point| router.locate(point, 1000.0).unwrap();
    let routes = seconds(|| {
        let mut searcher = router.searcher();
        let routes = pairs
            .iter()
            .filter_map(|&[from, to]| searcher.route(&locate(from), &locate(to)));
        routes
            .map(|route| route.points(router.graph()).len())
            .sum::<usize>()
    });
    print_times(
        &format!("{case} 1,000 routes"),
        routes,
        "OSRM",
        peer("routes"),
    );
    let one_thread = rayon::ThreadPoolBuilder::new()
        .num_threads(1)
        .build()
        .unwrap();
    let table = seconds(|| {
        let [from, to] = [0, 1].map(|end| {
            pairs
                .iter()
                .map(|pair| locate(pair[end]))
                .collect::<Vec<_>>()
        });
        one_thread.install(|| router.table(&from, &to))
    });
    print_times(
        &format!("{case} 1,000 x 1,000 table"),
        table,
        "OSRM",
        peer("table"),
    );
}

/// The maps are kept between runs, as making them takes longer than importing them.
fn large() {
    for copies in [10, 100] {
        let map = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("malta-{copies}.osm.pbf"));
        if !map.exists() {
            let folder = TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
            tiled::write(
                &data("osm/malta.osm.pbf"),
                copies,
                &folder.path().join("map"),
            )
            .unwrap();
            fs::rename(folder.path().join("map"), &map).unwrap();
        }
        let (project, mib) = (
            Project::new(&map),
            map.metadata().unwrap().len() as f64 / 1_048_576.0,
        );
        let profiles = ["car", "foot"]
            .into_iter()
            .filter(|it| wanted(&format!("large/{it}")));
        for node in profiles.flat_map(|it| [format!("streets/{it}"), format!("contract/{it}")]) {
            let Cost { seconds, peak_mib } = project.build(1, &format!("data/{node}"), &node);
            println!(
                "large {mib:.0} MiB {node}: {seconds:.2} s, {:.1} MiB/s; {peak_mib:.0} MiB, {:.2}x the PBF",
                mib / seconds,
                peak_mib / mib
            );
        }
    }
}
