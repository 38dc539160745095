//! The courses of trips, on small maps that each show one rule.

mod buses;
mod export;
mod pack;
mod tracks;

use std::collections::BTreeSet;

use serde_json::Value;

use crate::streets::sketch::{Project, Sketch};

const CONFIG: &str =
    "include = ['mimport:transit']\n[inputs]\nosm = 'map.osm'\ntimetables = ['feed']\n";
const TRAM: u32 = 0;
const RAIL: u32 = 2;
const BUS: u32 = 3;

/// `LAT,LON` of a stop: a node or the middle of several, 5.5 m farther north, south, west or east
/// for each `^`, `_`, `<` or `>`.
fn position(project: &Project, stop: &str) -> String {
    let point = project.point(stop.trim_end_matches(['^', '_', '<', '>']));
    let (lat, lon) = point.split_once(',').unwrap();
    let moved = |degrees: &str, up: char, down: char| {
        let steps = stop.matches(up).count() as f64 - stop.matches(down).count() as f64;
        degrees.parse::<f64>().unwrap() + steps * 0.000_05
    };
    format!("{:.7},{:.7}", moved(lat, '^', '_'), moved(lon, '>', '<'))
}

/// A project, not built yet, whose trips `0`, `1` and so on each have a route type and stops. Each
/// is the only trip of the line `L0`, `L1` and so on.
fn project(map: Sketch, trips: &[(u32, &str)]) -> Project {
    let project = map.project();
    let stops: BTreeSet<&str> = trips.iter().flat_map(|it| it.1.split(' ')).collect();
    let row = |stop: &&str| format!("{stop},Stop {stop},{}\n", position(&project, stop));
    let stops: String = stops.iter().map(row).collect();
    let mut routes = String::from("route_id,route_short_name,route_type\n");
    let mut rows = String::from("route_id,service_id,trip_id\n");
    let mut times = String::from("trip_id,stop_id,stop_sequence,arrival_time,departure_time\n");
    for (trip, (route_type, stops)) in trips.iter().enumerate() {
        routes += &format!("{trip},L{trip},{route_type}\n");
        rows += &format!("{trip},s,{trip}\n");
        for (call, stop) in stops.split(' ').enumerate() {
            times += &format!("{trip},{stop},{call},08:{call:02}:00,08:{call:02}:00\n");
        }
    }
    let agency = "agency_name,agency_url,agency_timezone\nA,https://example.org,UTC\n";
    let dates = "service_id,date,exception_type\ns,20300506,1\n";
    (project.space.write("import.toml", CONFIG))
        .write("feed/agency.txt", agency)
        .write("feed/calendar_dates.txt", dates)
        .write(
            "feed/stops.txt",
            format!("stop_id,stop_name,stop_lat,stop_lon\n{stops}"),
        )
        .write("feed/routes.txt", routes)
        .write("feed/trips.txt", rows)
        .write("feed/stop_times.txt", times);
    project
}

#[track_caller]
fn query(project: &Project, trip: usize) -> Value {
    let run = project.space.run(&["query", "path", &trip.to_string()]);
    run.success().json()
}

/// For each trip, the nodes that it passes, and then the cause of each straight hop.
#[track_caller]
fn courses(map: Sketch, trips: &[(u32, &str)]) -> Vec<String> {
    let project = project(map, trips);
    project.space.build(&["path"]);
    let course = |trip| {
        let feature = query(&project, trip);
        let stops = feature["properties"]["stops"].as_array().unwrap().iter();
        let gaps = stops.filter_map(|stop| stop["straight"].as_str());
        gaps.fold(project.nodes_on(&feature), |text, gap| text + " " + gap)
    };
    (0..trips.len()).map(course).collect()
}

#[track_caller]
fn course(map: Sketch, route_type: u32, stops: &str) -> String {
    courses(map, &[(route_type, stops)]).remove(0)
}
