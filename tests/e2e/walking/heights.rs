//! Ascent and descent from elevation tiles.

use std::io::{Cursor, Write};

use super::*;

const CONFIG: &str = "include = ['mimport:transit']\n[inputs]\nosm = 'map.osm'\ndem = 'dem/*'\n";

/// The tile south-east of 0°, 0°, with a height for each arc second to the east.
fn tile(side: usize, height: impl Fn(usize) -> i16) -> Vec<u8> {
    let row = (0..side).flat_map(|column| height(column * 3600 / (side - 1)).to_be_bytes());
    row.collect::<Vec<u8>>().repeat(side)
}

fn zipped(name: &str, bytes: &[u8]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    zip.start_file(name, zip::write::SimpleFileOptions::default())
        .unwrap();
    zip.write_all(bytes).unwrap();
    zip.finish().unwrap().into_inner()
}

/// A path of 18 arc seconds to the east, and a tile.
fn slope(way: &str, name: &str, bytes: &[u8]) -> Project {
    let project = Sketch::new(&["", "a    b"]).way("ab", way).project();
    project
        .space
        .write("import.toml", CONFIG)
        .write(&format!("dem/{name}"), bytes);
    project
}

fn climb(project: &Project, from: &str, to: &str) -> [f64; 2] {
    project.space.build(&["ppr"]);
    let walk = project.walk("default", from, to);
    [walk.get("ascent"), walk.get("descent")]
}

#[test]
fn uphill_takes_longer_than_downhill_with_any_kind_of_tile() {
    let rising = |second| 2 * second as i16 - 10;
    for (name, bytes) in [
        ("S01E000.hgt", tile(1201, rising)),
        ("s01e000.HGT", tile(3601, rising)),
        ("any.zip", zipped("tiles/S01E000.hgt", &tile(1201, rising))),
    ] {
        let project = slope(FOOTWAY, name, &bytes);
        assert_eq!(climb(&project, "a", "b"), [36.0, 0.0]);
        assert_eq!(climb(&project, "b", "ab"), [0.0, 18.0]);
        let seconds = |from, to| project.walk("default", from, to).get("duration");
        assert_near(seconds("a", "b") - seconds("b", "a"), 36.0 * 4.0, 0.2);
    }
}

#[test]
fn a_path_follows_a_valley_and_a_bridge_does_not() {
    let valley = tile(
        1201,
        |second| if second == 9 || second == 12 { 80 } else { 100 },
    );
    assert_eq!(
        climb(&slope(FOOTWAY, "S01E000.hgt", &valley), "a", "b"),
        [20.0; 2]
    );
    let bridge = slope("highway=footway bridge=yes", "S01E000.hgt", &valley);
    assert_eq!(climb(&bridge, "a", "b"), [0.0; 2]);
}

#[test]
fn voids_are_passed_over() {
    let holed = tile(1201, |second| {
        if (6..=12).contains(&second) {
            i16::MIN
        } else {
            second as i16
        }
    });
    assert_eq!(
        climb(&slope(FOOTWAY, "S01E000.hgt", &holed), "a", "b"),
        [18.0, 0.0]
    );
}

#[test]
fn a_map_outside_the_tiles_is_level_and_says_so() {
    let project = slope(FOOTWAY, "N47E008.hgt", &tile(1201, |second| second as i16));
    project
        .space
        .run(&["build", "ppr"])
        .success()
        .says("1 of 1 edges count as level");
    assert_eq!(climb(&project, "a", "b"), [0.0; 2]);
}

#[test]
fn adding_tiles_later_makes_the_graph_stale() {
    let project = built(Sketch::new(&["", "a    b"]).way("ab", FOOTWAY));
    assert_eq!(climb(&project, "a", "b"), [0.0; 2]);
    project.space.write("import.toml", CONFIG);
    project
        .space
        .write("dem/S01E000.hgt", tile(1201, |second| second as i16));
    let plan = project.space.run(&["plan", "--json", "ppr"]).success();
    assert_eq!(plan.nodes("stale"), ["ppr"]);
    assert_eq!(climb(&project, "a", "b"), [18.0, 0.0]);
}

#[test]
fn a_bad_tile_is_an_error_that_names_it() {
    let good = tile(1201, |second| second as i16);
    let mut garbled = zipped("S01E000.hgt", &good);
    garbled[2000] ^= 0x55;
    for (name, bytes, message) in [
        ("S01E000.hgt", &good[..1000], "this one has 1000"),
        ("alps.hgt", &good[..], "named after its corner"),
        ("alps.tif", &good[..1000], "expected SRTM tiles"),
        (
            "other.zip",
            &zipped("readme.txt", b"")[..],
            "holds no SRTM tile",
        ),
        ("garbled.zip", &garbled[..], "garbled.zip"),
    ] {
        let run = slope(FOOTWAY, name, bytes).space.run(&["build", "ppr"]);
        run.exits(1).says(name).says(message);
    }
}
