//! Shapes and the whole transit pack beside OSRM, and `path` on ten times the stop sequences.
//!
//! Needs `MIMPORT_TEST_DATA`, and OSRM's programs and Python package on `PATH`.

#[allow(dead_code)]
#[path = "streets/shared.rs"]
mod shared;
mod support;

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::Command;

use mimport::transit::schedule::Schedule;
use shared::Osrm;
use support::{Cost, data, measure, median, mimport, print_ratio, wanted};

const MILAN_MAP: &str = "cities/milan/milan.osm.pbf";
/// For `export` alone, with new shapes for every trip.
const SHAPES_ONLY: &str =
    "[rules.export]\nwith.shapes = 'replace'\n[rules.transfers]\nskip = true\n";

fn main() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path();
    if wanted("shapes") {
        configure(folder, "milan", SHAPES_ONLY);
        let ours = median(5, || from_nothing(folder, &["export"]));
        print_ratio(
            "Milan, map and feed to shapes",
            ours,
            "OSRM car",
            osrm(&["car"]),
        );
    }
    if wanted("pack") {
        configure(folder, "milan", "");
        let ours = median(3, || from_nothing(folder, &[]));
        let peer = osrm(&["car", "bike", "foot"]);
        print_ratio(
            "Milan, the whole pack",
            ours,
            "OSRM car, bicycle and foot",
            peer,
        );
    }
    if wanted("accuracy") {
        accuracy(folder);
    }
    if wanted("growth") {
        growth(folder);
    }
}

fn configure(folder: &Path, city: &str, rules: &str) {
    let city = data(&format!("cities/{city}"));
    let config = format!("include = ['mimport:transit']\ndiscover = [{city:?}]\n{rules}");
    fs::write(folder.join("import.toml"), config).unwrap();
}

fn from_nothing(folder: &Path, nodes: &[&str]) -> Cost {
    _ = fs::remove_dir_all(folder.join("data"));
    measure(mimport(folder, &["build"]).args(nodes))
}

fn osrm(profiles: &[&str]) -> Cost {
    let (mut seconds, mut peak_mib) = (0.0, 0f64);
    for profile in profiles {
        let scratch = tempfile::tempdir().unwrap();
        let osrm = Osrm::new(&data(MILAN_MAP), profile, scratch.path());
        for cost in ["extract", "contract"].map(|name| measure(&osrm.program(name))) {
            (seconds, peak_mib) = (seconds + cost.seconds, peak_mib.max(cost.peak_mib));
        }
    }
    Cost { seconds, peak_mib }
}

/// New shapes for each city, scored against the operator's by the judge beside the test data.
fn accuracy(folder: &Path) {
    let cities = [
        "milan",
        "helsinki",
        "sao-paulo",
        "cobb-county",
        "addison-county",
    ];
    for (city, feed) in [("porto-alegre", "eptc")]
        .into_iter()
        .chain(cities.map(|it| (it, it)))
    {
        configure(folder, city, SHAPES_ONLY);
        from_nothing(folder, &[&format!("export/{feed}.gtfs")]);
        for narrowing in [None, Some("--on-ways")] {
            println!("{city} {}", narrowing.unwrap_or_default());
            let mut judge = Command::new("python");
            judge
                .arg(data("../peers/score_shapes.py"))
                .arg(data(&format!("cities/{city}/{feed}.gtfs.zip")));
            judge.arg(folder.join(format!("data/export/{feed}.gtfs/gtfs.zip")));
            judge
                .arg("--osm")
                .arg(data(&format!("cities/{city}/{city}.osm.pbf")))
                .args(narrowing);
            assert!(judge.status().unwrap().success());
        }
    }
}

/// Porto Alegre's buses, 1, 10 and 100 times. Each copy has its own stops, a little apart from
/// the others', so that copies share no work.
fn growth(folder: &Path) {
    configure(folder, "porto-alegre", "");
    from_nothing(folder, &["schedule", "streets/bus"]);
    let map = data("cities/porto-alegre/porto-alegre.osm.pbf");
    let mut before = None;
    for copies in [1, 10, 100] {
        let copy = folder.join(copies.to_string());
        let sequences = multiply(folder, &copy, copies);
        measure(&mimport(&copy, &["build", "schedule"]));
        let mut command = mimport(&copy, &["step", "path", "--out", "path"]);
        command.args(["--in", "streets=../data/streets/bus"]);
        command.args(["--in", "sequences=data/schedule/sequences.raw"]);
        command.args(["--in", &format!("osm={}", map.display())]);
        let Cost { seconds, peak_mib } = median(if copies < 100 { 3 } else { 1 }, || {
            _ = fs::remove_dir_all(copy.join("path"));
            measure(&command)
        });
        let growth = before
            .replace(seconds)
            .map(|it| format!("; {:.1}x the time", seconds / it));
        let growth = growth.unwrap_or_default();
        println!("path, {sequences} sequences: {seconds:.3} s, {peak_mib:.1} MiB{growth}");
    }
}

/// Writes a project with one trip per stop sequence and copy, and gives their number.
fn multiply(from: &Path, to: &Path, copies: usize) -> usize {
    let schedule = Schedule::open(&from.join("data/schedule/schedule.raw")).unwrap();
    let feed = schedule
        .feed(schedule.find_feed("eptc.gtfs").unwrap())
        .unwrap();
    let stops_of = |trip| feed.calls(trip).iter().map(|call| call.stop).collect();
    let mut sequences: Vec<Vec<u32>> = feed.trips.iter().map(stops_of).collect();
    sequences.sort();
    sequences.dedup();
    let mut stops = String::from("stop_id,stop_name,stop_lat,stop_lon\n");
    let mut trips = String::from("route_id,service_id,trip_id\n");
    let mut times = String::from("trip_id,stop_id,stop_sequence,arrival_time,departure_time\n");
    for copy in 0..copies {
        for (index, stop) in feed.stops.iter().enumerate() {
            let (lat, lon) = stop.position.degrees().unwrap();
            let lat = lat + copy as f64 * 2e-7;
            writeln!(stops, "{copy}-{index},Stop,{lat},{lon}").unwrap();
        }
        for (index, sequence) in sequences.iter().enumerate() {
            writeln!(trips, "r,s,{copy}-{index}").unwrap();
            for (call, stop) in sequence.iter().enumerate() {
                writeln!(times, "{copy}-{index},{copy}-{stop},{call},8:00:00,8:00:00").unwrap();
            }
        }
    }
    fs::create_dir_all(to.join("feed")).unwrap();
    for (file, text) in [
        (
            "import.toml",
            "include = ['mimport:transit']\ninputs.timetables = ['feed']",
        ),
        (
            "feed/agency.txt",
            "agency_name,agency_url,agency_timezone\nA,https://example.org,UTC",
        ),
        (
            "feed/calendar_dates.txt",
            "service_id,date,exception_type\ns,20300506,1",
        ),
        (
            "feed/routes.txt",
            "route_id,route_short_name,route_type\nr,1,3",
        ),
        ("feed/stops.txt", &stops),
        ("feed/trips.txt", &trips),
        ("feed/stop_times.txt", &times),
    ] {
        fs::write(to.join(file), text).unwrap();
    }
    copies * sequences.len()
}
