//! Walks across pedestrian areas.

use std::f64::consts::TAU;
use std::fmt::Write;

use super::*;
use crate::streets::sketch::tags;

const SQUARE: &str = "highway=pedestrian area=yes";
const ROWS: [&str; 7] = [
    " a         b",
    "",
    "     efg",
    "sw p     q xt",
    "",
    "     h i",
    " d         c",
];

fn steps([right, down]: [f64; 2]) -> f64 {
    (right * STEP[0]).hypot(down * STEP[1])
}

fn with_paths() -> Sketch {
    drawn(&ROWS).way("sw", FOOTWAY).way("xt", FOOTWAY)
}

#[test]
fn a_square_is_crossed_straight() {
    for area in [
        SQUARE,
        "public_transport=platform",
        "highway=footway area=yes",
    ] {
        let project = built(with_paths().way("abxcdwa", area));
        for (from, to, metres) in [
            ("s", "t", steps([12.0, 0.0])),
            ("e", "t", steps([6.0, 1.0]) + STEP[0]),
            ("h", "g", steps([2.0, 3.0])),
        ] {
            assert_near(
                project.walk("default", from, to).get("distance"),
                metres,
                0.2,
            );
        }
    }
}

#[test]
fn a_pedestrian_street_that_is_a_loop_is_no_square() {
    let project = built(with_paths().way("abxcdwa", "highway=pedestrian"));
    let around = 12.0 * STEP[0] + 6.0 * STEP[1];
    assert_near(
        project.walk("default", "s", "t").get("distance"),
        around,
        0.2,
    );
}

#[test]
fn holes_are_walked_around() {
    let sketch = with_paths()
        .way("wabx", "")
        .way("wdcx", "")
        .way("efgihe", "");
    let project = built(sketch.multipolygon("wabx wdcx", "efgihe", "highway=pedestrian"));
    let around = |reach| 2.0 * steps([reach, 1.0]) + 2.0 * STEP[0];
    assert_near(
        project.walk("default", "s", "t").get("distance"),
        around(4.0) + 2.0 * STEP[0],
        0.2,
    );
    assert_near(
        project.walk("default", "p", "q").get("distance"),
        around(2.0),
        0.2,
    );
}

#[test]
fn a_walk_bends_around_a_corner_that_sticks_in() {
    let project = built(with_paths().way("abxcigehdwa", SQUARE));
    let around = 2.0 * steps([4.0, 1.0]) + 4.0 * STEP[0];
    assert_near(
        project.walk("default", "t", "s").get("distance"),
        around,
        0.2,
    );
}

/// A round square of 400 m with a jagged border, and a path outward from some of its corners.
fn jagged(corners: usize, exits: usize) -> String {
    let (mut nodes, mut ways, mut ring) = (String::new(), String::new(), String::new());
    for corner in 0..corners {
        let (north, east) = (TAU * corner as f64 / corners as f64).sin_cos();
        let radius = if corner % 2 == 0 { 0.0018 } else { 0.00179 };
        for (id, radius) in [(corner + 1, radius), (corners + corner + 1, 0.002)] {
            let (lat, lon) = (north * radius, east * radius);
            writeln!(nodes, "<node id='{id}' lat='{lat:.7}' lon='{lon:.7}'/>").unwrap();
        }
        let (id, outer, path) = (corner + 1, corners + corner + 1, tags(FOOTWAY));
        write!(ring, "<nd ref='{id}'/>").unwrap();
        if corner % (corners / exits) == 0 {
            writeln!(
                ways,
                "<way id='{outer}'><nd ref='{id}'/><nd ref='{outer}'/>{path}</way>"
            )
            .unwrap();
        }
    }
    format!(
        "<osm>{nodes}{ways}<way id='1'>{ring}<nd ref='1'/>{}</way></osm>",
        tags(SQUARE)
    )
}

#[test]
fn a_square_with_2000_corners_gets_a_linear_number_of_lines() {
    for (exits, detour) in [(4, 0.2), (2000, 40.0)] {
        let project = built(drawn(&[]));
        project
            .space
            .write("map.osm", jagged(2000, exits))
            .build(&["ppr"]);
        let edges = project.space.read_json("data/ppr/report.json")["edges"].as_u64();
        assert!(edges.unwrap() < 2000 * 32, "{edges:?}");
        let walk = project
            .space
            .run(&["query", "walk", "0,0.002", "0,-0.002"])
            .success();
        assert_near(Walk(walk.json()).get("distance"), 40.0 * STEP[0], detour);
    }
}
