//! Street graphs of real maps.

mod lawful;
mod osrm;
mod reading;
#[path = "../../../benches/streets/shared.rs"]
pub mod shared;

use std::fs;
use std::path::{Path, PathBuf};

use libtest_mimic::Trial;
use mimport::maps::routing::Router;

use crate::needs::{Need, data, trial};
use crate::support::Space;

const MAPS: [&str; 14] = [
    "osm/aachen",
    "osm/andorra",
    "osm/baltimore-unsorted",
    "osm/liechtenstein",
    "osm/malta",
    "osm/monaco",
    "cities/addison-county/addison-county",
    "cities/cobb-county/cobb-county",
    "cities/heidelberg/heidelberg",
    "cities/helsinki/helsinki",
    "cities/milan/milan",
    "cities/porto-alegre/porto-alegre",
    "cities/sao-paulo/sao-paulo",
    "traces/porto-centre",
];
const PROFILES: [&str; 4] = ["car", "bus", "bike", "foot"];

pub fn trials() -> Vec<Trial> {
    let mut trials = reading::trials();
    trials.extend(osrm::trials());
    for name in MAPS {
        let test = move || routes_are_best_and_lawful(&map(name));
        trials.push(trial(
            &format!("streets::routes_are_best_and_lawful::{name}"),
            &[Need::Data],
            test,
        ));
    }
    trials.push(trial(
        "streets::threads_do_not_change_the_bytes",
        &[Need::Data],
        threads_do_not_change_the_bytes,
    ));
    trials
}

fn map(name: &str) -> PathBuf {
    data(&format!("{name}.osm.pbf"))
}

fn project(map: &Path) -> Space {
    Space::with_config(&format!(
        "include = ['mimport:streets']\ninputs.osm = {map:?}"
    ))
}

fn router(space: &Space, profile: &str) -> Router {
    Router::open(&space.path(&format!("data/contract/{profile}"))).unwrap()
}

fn routes_are_best_and_lawful(map: &Path) {
    let space = project(map);
    space.build(&[]);
    for profile in PROFILES {
        let router = router(&space, profile);
        let pairs = shared::random_pairs(router.graph(), 30);
        let [sources, targets] = [0, 1].map(|end| {
            let places = pairs
                .iter()
                .map(|pair| router.locate(pair[end], 1.0).unwrap());
            places.collect::<Vec<_>>()
        });
        let (table, mut searcher) = (router.table(&sources, &targets), router.searcher());
        for (index, (from, row)) in sources.iter().zip(table.chunks(targets.len())).enumerate() {
            assert_eq!(
                Some(row[index].weight),
                router.plain_weight(from, &targets[index])
            );
            for (to, &cell) in targets.iter().zip(row) {
                assert_eq!(searcher.cost(from, to), Some(cell));
            }
        }
    }
    lawful::check_cars(map, &router(&space, "car"));
}

fn threads_do_not_change_the_bytes() {
    let (space, map) = (Space::new(), map("osm/malta"));
    for profile in ["profile=car", "profile=foot"] {
        let [one, many] = ["1", "7"].map(|threads| {
            let streets = [
                "step",
                "streets",
                "--in",
                map.to_str().unwrap(),
                "--with",
                profile,
            ];
            for step in [&streets[..], &["step", "contract", "--in", threads]] {
                space
                    .run(&[step, &["-j", threads, "--out", threads]].concat())
                    .success();
            }
            ["streets.bin", "hierarchy.bin"]
                .map(|file| fs::read(space.path(threads).join(file)).unwrap())
        });
        assert!(one == many);
    }
}
