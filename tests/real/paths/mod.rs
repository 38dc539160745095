//! Paths in real cities.

mod agreement;

use std::fs;

use libtest_mimic::Trial;

use crate::needs::{Need, data, trial};
use crate::support::Space;
use crate::timetable::assert_shapes_fit;

/// City, feed, and the percentage of hops that must be within 50 m of the operator's shape.
const FLOORS: [(&str, &str, f64); 3] = [
    ("porto-alegre", "eptc.gtfs", 96.0),
    ("helsinki", "helsinki.gtfs", 91.0),
    ("milan", "milan.gtfs", 96.0),
];
const CITIES: [&str; 7] = [
    "addison-county",
    "cobb-county",
    "heidelberg",
    "helsinki",
    "milan",
    "porto-alegre",
    "sao-paulo",
];

pub fn trials() -> Vec<Trial> {
    let city = |city: &'static str| trial(&format!("paths::{city}"), &[Need::Data], || check(city));
    CITIES.map(city).into()
}

fn check(city: &str) {
    let (space, folder) = (Space::new(), data(&format!("cities/{city}")));
    let from = folder.to_str().unwrap();
    let replace = "rules.export.with.shapes=replace";
    let run = space
        .run(&["build", "--json", "--from", from, "--set", replace])
        .success();
    assert_eq!(run.nodes("waiting"), [""; 0]);
    assert!(run.nodes("ran").contains(&"path".into()));
    for export in fs::read_dir(space.path("data/export")).unwrap() {
        let zip = export.unwrap().path().join("gtfs.zip");
        assert!(!zip.exists() || assert_shapes_fit(&zip, 510.0) > 0);
    }
    for (_, feed, floor) in FLOORS.into_iter().filter(|it| it.0 == city) {
        let distances = agreement::hop_distances(&space.path("data"), feed);
        let near = distances.iter().filter(|&&metres| metres <= 50.0).count();
        let share = 100.0 * near as f64 / distances.len() as f64;
        println!(
            "{feed}: {share:.1}% of {} hops are within 50 m",
            distances.len()
        );
        assert!(share >= floor && distances.len() > 500);
    }
}
