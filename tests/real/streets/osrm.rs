//! Durations beside those of OSRM's stock profiles. OSRM is slow to prepare, so only some maps
//! are compared unless `MIMPORT_ALL_MAPS` is set. `--nocapture` shows the figures.

use libtest_mimic::Trial;

use super::shared::{Osrm, output, random_pairs, write_pairs};
use super::{MAPS, map, project, router};
use crate::needs::{Need, trial};

const QUICK_MAPS: [&str; 2] = ["osm/aachen", "osm/monaco"];
const PAIRS: usize = 1000;

pub fn trials() -> Vec<Trial> {
    let needs = [
        Need::Data,
        Need::Program("osrm-extract"),
        Need::Succeeds("python -c 'import osrm'"),
    ];
    let wants_all = std::env::var_os("MIMPORT_ALL_MAPS").is_some();
    let maps = MAPS
        .into_iter()
        .filter(|name| wants_all || QUICK_MAPS.contains(name));
    let trial = |name| {
        trial(
            &format!("streets::agrees_with_osrm::{name}"),
            &needs,
            move || compare(name),
        )
    };
    maps.map(trial).collect()
}

fn compare(name: &str) {
    for profile in ["car", "bike", "foot"] {
        let space = project(&map(name));
        space.build(&[&format!("contract/{profile}")]);
        write_pairs(
            &space.path("pairs.csv"),
            &random_pairs(router(&space, profile).graph(), PAIRS),
        );
        let ours = space
            .run(&[
                "query",
                "route",
                "--profile",
                profile,
                "--pairs",
                "pairs.csv",
            ])
            .success();
        let ours = ours
            .stdout
            .lines()
            .skip(1)
            .map(|row| row.split(',').nth(4).unwrap());

        let osrm = Osrm::new(&map(name), profile, space.root());
        for program in ["extract", "partition", "customize"] {
            output(&mut osrm.program(program));
        }
        let (mut errors, mut one_sided) = (Vec::new(), 0);
        for (ours, theirs) in ours.zip(osrm.ask("answers", &space.path("pairs.csv")).lines()) {
            match (ours.parse::<f64>(), theirs.parse::<f64>()) {
                (Ok(ours), Ok(theirs)) => errors.push((ours - theirs).abs() / theirs.max(0.1)),
                (ours, theirs) => one_sided += usize::from(ours.is_ok() != theirs.is_ok()),
            }
        }
        errors.sort_by(f64::total_cmp);
        let (median, close) = (
            errors[errors.len() / 2],
            errors.partition_point(|&error| error <= 0.1),
        );
        let figures = format!(
            "{name} {profile}: median error {:.2}%, {close} of {PAIRS} within 10%, {one_sided} one-sided",
            100.0 * median
        );
        println!("{figures}");
        assert!(
            median <= 0.02 && 10 * close >= 9 * PAIRS && 100 * one_sided < PAIRS,
            "{figures}"
        );
    }
}
