//! What the benchmark and the tests share: the judges that come with the test data, and the error
//! of travel times against the true drives.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs;
use std::path::Path;
use std::process::Command;

use mimport::maps::geo::Point;
use mimport::traffic::observations::Observations;
use mimport::traffic::probes::Vehicle;
use serde_json::Value;

/// The project in which the judges' `probes.csv` is matched, on all levels.
pub fn config(map: &Path) -> String {
    format!(
        "include = ['mimport:traffic']\nvars.profiles = ['car']\n\
         inputs = {{ osm = {map:?}, probes = 'probes.csv' }}\n\
         rules.matches.with = {{ report_levels = '0,1,2', transition_levels = '0,1,2' }}"
    )
}

/// The day on which the judges' vehicles drive.
pub const DAY: &str = "2026-01-05";

/// Runs a judge in `folder`, and gives what it prints.
pub fn run(script: &Path, folder: &Path, map: Option<&Path>, args: &str) -> String {
    let words = args.split(' ').map(|word| match map {
        Some(map) if word == "MAP" => map.as_os_str(),
        _ => OsStr::new(word),
    });
    let output = Command::new("python")
        .arg(script)
        .args(words)
        .current_dir(folder)
        .output();
    let output = output.unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

/// The number that follows `label`.
pub fn figure(text: &str, label: &str) -> f64 {
    let after = text.split_once(label).expect(text).1;
    after.split([' ', ',']).next().unwrap().parse().unwrap()
}

/// The median relative error of the observations whose pair the vehicle truly drove, and their share.
pub fn time_error(folder: &Path) -> (f64, f64) {
    let read = |file: &str| fs::read_to_string(folder.join(file)).unwrap();
    let point = |lon: &Value, lat: &Value| Point::from_degrees(lat.as_f64()?, lon.as_f64()?);
    let segments: Value = serde_json::from_str(&read("data/segments/segments.geojson")).unwrap();
    let starts = segments["features"].as_array().unwrap().iter().map(|it| {
        let start = &it["geometry"]["coordinates"][0];
        (
            it["id"].as_u64().unwrap(),
            point(&start[0], &start[1]).unwrap(),
        )
    });
    let starts: HashMap<u64, Point> = starts.collect();
    let mut drives = HashMap::<Vehicle, Vec<(Point, f64)>>::new();
    for line in read("truth.jsonl").lines() {
        let drive: Value = serde_json::from_str(line).unwrap();
        let nodes = drive["nodes"].as_array().unwrap().iter();
        let nodes = nodes.map(|it| {
            (
                point(&it["lon"], &it["lat"]).unwrap(),
                it["time"].as_f64().unwrap(),
            )
        });
        drives.insert(
            Vehicle::named(drive["vehicle"].as_str().unwrap()),
            nodes.collect(),
        );
    }
    let observations = Observations::open(&folder.join("data/matches").join(DAY)).unwrap();
    let paired = observations
        .iter()
        .filter(|it| starts.contains_key(&it.observation.next.0));
    let errors = Vec::from_iter(paired.map(|it| {
        let passes = |segment: u64| {
            let mut nodes = drives[&it.vehicle].iter();
            Some(
                nodes
                    .find(|node| node.0.distance(starts[&segment]) < 0.3)?
                    .1,
            )
        };
        let it = it.observation;
        let truth = passes(it.next.0)? - passes(it.segment.0)?;
        Some(((it.t1 - it.t0) as f64 / 1000.0 / truth - 1.0).abs())
    }));
    let mut known = Vec::from_iter(errors.iter().flatten().copied());
    known.sort_by(f64::total_cmp);
    (
        known[known.len() / 2],
        known.len() as f64 / errors.len() as f64,
    )
}
