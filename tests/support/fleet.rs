//! A grid of roads, vehicles that wander over it, and the tiles that come of them.

// Each test binary uses its own part of this module.
#![allow(dead_code)]

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use crate::support::Space;

/// 2024-03-04 08:00 UTC.
pub const MORNING: i64 = 1_709_539_200;
pub const HOUR: i64 = 3600;
pub const DAY: i64 = 24 * HOUR;
pub const CONFIG: &str =
    "include = ['mimport:traffic']\nvars.profiles = ['car']\ninputs.osm = 'map.osm'\n";
const SIDE: i64 = 6;
/// Seconds from one junction to the next, about 300 m on.
const BLOCK: i64 = 30;

/// The grid lies across the corner of four map tiles.
fn junction([row, column]: [i64; 2]) -> [f64; 2] {
    [46.9925 + row as f64 * 0.003, 7.99 + column as f64 * 0.004]
}

fn map() -> String {
    let mut text = String::from("<osm version='0.6'>\n");
    for node in 0..SIDE * SIDE {
        let [lat, lon] = junction([node / SIDE, node % SIDE]);
        writeln!(text, "<node id='{}' lat='{lat}' lon='{lon}'/>", node + 1).unwrap();
    }
    for way in 0..2 * SIDE {
        let (first, step) = if way < SIDE {
            (way * SIDE, 1)
        } else {
            (way - SIDE, SIDE)
        };
        write!(text, "<way id='{}'>", way + 1).unwrap();
        (0..SIDE).for_each(|it| write!(text, "<nd ref='{}'/>", first + it * step + 1).unwrap());
        text += "<tag k='highway' v='secondary'/></way>\n";
    }
    text + "</osm>\n"
}

/// A project on the grid whose `import.toml` ends with `rest`.
pub fn project(rest: &str) -> Space {
    let space = Space::with_config(&format!("{CONFIG}{rest}"));
    space.write("map.osm", map());
    space
}

/// A project that has built the tiles of these probes.
pub fn built(probes: &[Probe], rest: &str) -> Space {
    let space = project(&format!("inputs.probes = 'probes.csv'\n{rest}"));
    space
        .write("probes.csv", csv(probes))
        .build(&["tiles", "segments", "streets"]);
    space
}

#[derive(Clone, Debug)]
pub struct Probe {
    pub vehicle: String,
    pub time: i64,
    pub lat: f64,
    pub lon: f64,
}

impl Probe {
    pub fn json(&self) -> String {
        let Self {
            vehicle,
            time,
            lat,
            lon,
        } = self;
        format!(
            r#"{{"vehicle":"{vehicle}","time":{time},"lat":{lat:.6},"lon":{lon:.6},"accuracy":5}}"#
        )
    }
}

pub fn csv(probes: &[Probe]) -> String {
    "vehicle,time,lat,lon,accuracy\n".to_owned()
        + &lines(probes, |it| {
            format!("{},{},{:.6},{:.6},5", it.vehicle, it.time, it.lat, it.lon)
        })
}

pub fn lines(probes: &[Probe], line: impl Fn(&Probe) -> String) -> String {
    probes.iter().map(|probe| line(probe) + "\n").collect()
}

/// A number below `limit` that depends on nothing but `seed`.
pub fn chance(seed: impl std::fmt::Debug, limit: i64) -> i64 {
    (xxhash_rust::xxh3::xxh3_64(format!("{seed:?}").as_bytes()) % limit as u64) as i64
}

/// A probe every 5 s, up to 5 m off, on the way past these junctions.
pub fn drive(vehicle: &str, start: i64, route: &[[i64; 2]]) -> Vec<Probe> {
    let probe = |second: i64| {
        let [from, to] = [0, 1].map(|it| junction(route[(second / BLOCK) as usize + it]));
        let share = (second % BLOCK) as f64 / BLOCK as f64;
        let [lat, lon] = [0, 1].map(|axis| {
            let noise = (chance((vehicle, second, axis), 91) - 45) as f64 * 1e-6;
            from[axis] + (to[axis] - from[axis]) * share + noise
        });
        Probe {
            vehicle: vehicle.to_owned(),
            time: start + second,
            lat,
            lon,
        }
    };
    (7..(route.len() as i64 - 1) * BLOCK)
        .step_by(5)
        .map(probe)
        .collect()
}

/// Round the block in the middle of the grid.
pub fn circling(vehicle: &str, start: i64, laps: usize) -> Vec<Probe> {
    drive(
        vehicle,
        start,
        &[[2, 2], [2, 3], [3, 3], [3, 2]].repeat(laps),
    )
}

/// Vehicles that set off within `spread` seconds and never turn back, sorted by time.
pub fn fleet(vehicles: i64, start: i64, spread: i64, blocks: usize) -> Vec<Probe> {
    let mut probes = Vec::new();
    for number in 0..vehicles {
        let mut route = vec![[0, 1].map(|axis| chance((number, axis), SIDE))];
        while route.len() <= blocks {
            let [row, column] = route[route.len() - 1];
            let mut next = vec![
                [row - 1, column],
                [row + 1, column],
                [row, column - 1],
                [row, column + 1],
            ];
            next.retain(|it| {
                it.iter().all(|it| (0..SIDE).contains(it)) && Some(it) != route.iter().nth_back(1)
            });
            route.push(next[chance((number, route.len()), next.len() as i64) as usize]);
        }
        probes.extend(drive(
            &format!("van-{number}"),
            start + number * spread / vehicles,
            &route,
        ));
    }
    probes.sort_by_key(|probe| probe.time);
    probes
}

/// The rows of tiles, sorted, each after the folder of its tile.
pub fn rows(tiles: &BTreeMap<String, Vec<u8>>) -> Vec<String> {
    let mut rows = Vec::new();
    for (path, bytes) in tiles.iter().filter(|(path, _)| !path.contains("/.")) {
        let (folder, _) = path.rsplit_once('/').unwrap();
        let lines = str::from_utf8(bytes).unwrap().lines().skip(1);
        rows.extend(lines.map(|line| format!("{folder},{line}")));
    }
    rows.sort();
    rows
}

/// The share of all rows that both have.
pub fn agreement(a: &[String], b: &[String]) -> f64 {
    let (sets, most) = ([a, b].map(BTreeSet::from_iter), a.len().max(b.len()));
    let doubled = (a.len() - sets[0].len()).min(b.len() - sets[1].len());
    (sets[0].intersection(&sets[1]).count() + doubled) as f64 / most as f64
}
