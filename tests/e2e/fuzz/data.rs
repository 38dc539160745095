//! Maps, timetables, profiles and the files around them.

use std::fs;

use mimport::formats::events::Events;
use mimport::formats::kinds;
use mimport::maps::contract::Speeds;
use mimport::maps::osm::Source;
use mimport::maps::profile::Profile;
use mimport::maps::{streets, walking};
use mimport::transit::{self, Options};
use proptest::prelude::*;
use proptest::strategy::Union;
use serde_json::json;

use super::damage::damaged;
use super::fuzz;
use crate::pbf::{blob, field};
use crate::support::{Space, repository};
use crate::town::{town_feed, town_zip, zip};

const DIGITS: &str = "[0-9]|[0-9]{1,3}|9{1,20}|[-.,: \n\"é]|NaN|1e308";
const BYTES: &str = r"[\x00-\x12\x7f]|\x{10ffff}{1,3}";

fn read(path: &str) -> Vec<u8> {
    fs::read(repository(path)).unwrap()
}

fn car() -> Profile {
    Profile::load("car", None, &mut |_| Ok(())).unwrap()
}

/// Makes both graphs of a map.
fn imports_map(space: &Space, map: &[u8], profile: &Profile) -> bool {
    let path = space.write("map", map).path("map");
    kinds::identify_file(&path).unwrap();
    Source::open(&[path]).is_ok_and(|source| {
        streets::build(&source, profile, space.root(), &|_| {}).is_ok()
            & walking::build(&source, None, space.root(), &|_| {}).is_ok()
    })
}

/// Loads a feed, and exports it.
fn imports_feed(space: &Space, feed: &[u8], options: &Options) -> bool {
    let (path, folder) = (space.write("f.zip", feed).path("f.zip"), space.path("out"));
    kinds::identify_file(&path).unwrap();
    fs::create_dir_all(&folder).unwrap();
    let events = Events::default();
    transit::import(&path, options, &folder, &events).is_ok() && {
        let zip = space.path("export.zip");
        transit::export::export(&folder, None, None, &Default::default(), &zip, &events).is_ok()
    }
}

#[test]
fn osm_xml() {
    let (space, car) = (Space::new(), car());
    let map = damaged(
        read("examples/town/town.osm"),
        "[0-9]|[0-9]|9{1,20}|[-.<>/&\"é]",
    );
    fuzz(200, map, |map| imports_map(&space, &map, &car));
}

#[test]
fn osm_pbf() {
    let strings = ["", "highway", "primary", "type", "restriction", "from"];
    let strings = strings.map(|text| field(1, text.as_bytes())).concat();
    let dense = [
        field(1, &[2, 2, 2]),
        field(8, &[0, 100, 100]),
        field(9, &[0, 100, 0]),
        field(10, &[0, 1, 2, 0, 0]),
    ];
    let node = [1 << 3, 8, 8 << 3, 20, 9 << 3, 120];
    let way = [
        vec![1 << 3, 1],
        field(2, &[1]),
        field(3, &[2]),
        field(8, &[2, 2, 2, 2]),
    ];
    let relation = [
        vec![1 << 3, 1],
        field(2, &[3]),
        field(3, &[4]),
        field(8, &[5]),
        field(9, &[2]),
        field(10, &[1]),
    ];
    let groups = [
        field(2, &dense.concat()),
        field(1, &node),
        field(3, &way.concat()),
        field(4, &relation.concat()),
    ];
    let block = [
        field(1, &strings),
        groups.map(|group| field(2, &group)).concat(),
    ]
    .concat();
    let file = |block: Vec<u8>| {
        [
            blob("OSMHeader", &field(4, b"DenseNodes")),
            blob("OSMData", &block),
        ]
        .concat()
    };
    let (space, car) = (Space::new(), car());
    assert!(imports_map(&space, &file(block.clone()), &car));
    let maps = prop_oneof![
        damaged(block.clone(), BYTES).prop_map(file),
        damaged(file(block), BYTES)
    ];
    fuzz(1500, maps, |map| imports_map(&space, &map, &car));
}

#[test]
fn gtfs_tables() {
    let (space, good) = (Space::new(), town_feed());
    let files = good
        .iter()
        .map(|(name, bytes)| (Just(name.clone()), damaged(bytes.clone(), DIGITS)));
    fuzz(200, Union::new(files), |(name, bytes)| {
        let mut files = good.clone();
        files.insert(name, bytes);
        imports_feed(&space, &zip(&files), &Options::default())
    });
}

#[test]
fn zips() {
    let space = Space::new();
    fuzz(300, damaged(town_zip(), BYTES), |zip| {
        imports_feed(&space, &zip, &Options::default())
    });
}

#[test]
fn areas() {
    let poly =
        "title\n1\n 7.5 46.5\n 9 46.5\n 9 48\nEND\n!2\n 8.5 47\n 8.6 47\n 8.6 47.1\nEND\nEND\n";
    let geojson = r#"{"features": [{"type": "MultiPolygon", "coordinates": [[[[7, 46], [9, 46], [9, 48]]]]}]}"#;
    let (space, feed) = (Space::new(), town_zip());
    let options = serde_json::from_value(json!({"area": space.path("area")})).unwrap();
    let areas = prop_oneof![damaged(poly, DIGITS), damaged(geojson, DIGITS)];
    fuzz(200, areas, |area| {
        imports_feed(space.write("area", area), &feed, &options)
    });
}

#[test]
fn street_profiles() {
    let space = Space::new();
    let map = Source::open(&[repository("examples/town/town.osm")]).unwrap();
    let profiles = ["car", "bus", "bike"].map(|name| read(&format!("rules/profiles/{name}.toml")));
    let profiles = profiles.map(|text| damaged(text, "[a-z0-9]|[0-9]{1,3}|[-_ !*é]"));
    fuzz(200, Union::new(profiles), |text| {
        let folder = space.write("own.toml", text).root();
        Profile::load("own", Some(folder), &mut |_| Ok(())).is_ok_and(|profile| {
            profile.check_spelling(&map).is_ok()
                & streets::build(&map, &profile, folder, &|_| {}).is_ok()
        })
    });
}

#[test]
fn speed_files() {
    let space = Space::new();
    let rows = "Speeds\n\nfrom;to;speed\n1;2;30,5\n2;3;0;\n3;4;50;1.5;\"a;b\"\n";
    fuzz(1000, damaged(rows, DIGITS), |rows| {
        Speeds::default()
            .read(&space.write("s.csv", rows).path("s.csv"))
            .is_ok()
    });
}
