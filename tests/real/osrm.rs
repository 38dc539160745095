//! The OSRM pack with the real OSRM, on a real city.

use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use libtest_mimic::Trial;

use crate::needs::{Need, data, program, trial};
use crate::support::{Run, Space, eventually};

const NEEDS: &[Need] = &[
    Need::Data,
    Need::Program("osrm-extract"),
    Need::Program("osrm-routed"),
    Need::Program("curl"),
];

pub fn trials() -> Vec<Trial> {
    vec![trial(
        "osrm::a_city_gives_a_schedule_and_a_graph_that_osrm_routes_on",
        NEEDS,
        city,
    )]
}

fn stock_profiles() -> PathBuf {
    let program = program("osrm-extract").unwrap().canonicalize().unwrap();
    let candidates = ["../share/profiles", "../share/osrm/profiles"]
        .map(|path| program.parent().unwrap().join(path));
    candidates
        .into_iter()
        .find(|folder| folder.is_dir())
        .expect("OSRM's profiles lie beside its programs")
}

fn city() {
    let space = Space::new();
    let profiles = stock_profiles();
    space
        .copy(&data("cities/cobb-county"), "city")
        .copy(&profiles.join("car.lua"), "lua/car.lua")
        .copy(&profiles.join("lib"), "lua/lib");
    let build = || space.build(&["osrm-contract", "schedule", "--from", "city", "lua"]);
    let osrm = ["osrm-contract/car", "osrm-extract/car"];
    assert_eq!(
        build(),
        [&["feed/cobb-county.gtfs"][..], &osrm, &["schedule"]].concat()
    );
    assert!(build().is_empty());
    assert!(route_length(&space) > 100.0);

    space.run(&["clean", "osrm-contract"]).success();
    space
        .run(&["plan", "--explain"])
        .prints("fresh       osrm-extract/car")
        .prints("no-stamp data/osrm-contract/car.finished");
    assert_eq!(build(), ["osrm-contract/car"]);

    space.write(
        "lua/lib/set.lua",
        space.read("lua/lib/set.lua") + "\n-- edited\n",
    );
    space
        .run(&["plan", "--explain"])
        .prints("input-changed lua/lib/set.lua");
    space.copy(
        &crate::support::repository("examples/town/town.osm"),
        "city/cobb-county.osm.pbf",
    );
    assert_eq!(build(), osrm);
}

/// Between the first two of the schedule's stations.
fn route_length(space: &Space) -> f64 {
    let stations = space.read_json("data/schedule/stations.geojson");
    let stations = stations["features"].as_array().unwrap();
    let ends = [&stations[0], &stations[1]]
        .map(|station| &station["geometry"]["coordinates"])
        .map(|at| format!("{},{}", at[0], at[1]));
    let address = TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap();
    let mut server = Command::new("osrm-routed");
    server
        .args(["--ip", "127.0.0.1", "--port", &address.port().to_string()])
        .arg(space.path("data/osrm-contract/car/map.osrm"));
    let mut server = server.stdout(Stdio::null()).spawn().unwrap();
    eventually("OSRM listens", || TcpStream::connect(address).is_ok());
    let url = format!("http://{address}/route/v1/driving/{}", ends.join(";"));
    let answer = Run::of(Command::new("curl").args(["-s", "--noproxy", "*", &url]));
    server.kill().unwrap();
    server.wait().unwrap();
    answer.json()["routes"][0]["distance"].as_f64().unwrap()
}
