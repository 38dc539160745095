//! `mimport query match`: the route that probes are matched to.

use mimport::maps::geo::Plane;
use mimport::traffic::Fix;

use super::trip::{Dice, START, csv};
use super::{avenue, built, drive, points};
use crate::streets::sketch::{Project, Sketch};

/// Blocks of 222 m, with a fast road along the top.
fn grid() -> Sketch {
    let sketch = Sketch::new(&["y a b c d z", "", "  e f g h", "", "  i j k l", "", "    m"]);
    sketch
        .way("yabcdz", "highway=primary")
        .streets("efgh ijkl aei bfjm cgk dhl")
}

/// The nodes of each line, less those at which every test's trip starts and ends.
#[track_caller]
fn route(project: &Project, fixes: Vec<Fix>, args: &[&str]) -> String {
    let space = project.space.write("probes.csv", csv(&[fixes]));
    let json = space
        .run(&[&["query", "match", "probes.csv"], args].concat())
        .success()
        .json();
    let lines = json["features"].as_array().unwrap().iter();
    let lines = lines.map(|it| project.nodes_on(it).replace(['y', 'z'], ""));
    lines.collect::<Vec<_>>().join(" ")
}

#[test]
fn detours_loops_and_dead_ends_are_followed() {
    let project = built(grid());
    for nodes in ["abcd", "aeijkgcd", "abcgfbcgfbcd", "abfjmjkgcd"] {
        let trip = drive(&project, &format!("y{nodes}z"), 30.0);
        for (interval, noise) in [(1, 5.0), (10, 10.0), (20, 15.0)] {
            let fixes = trip.probes(interval, noise, &mut Dice(1));
            // The turn at the dead end may be seen a little before it.
            let found = route(&project, fixes, &[]).replace("jmj", "jj");
            assert_eq!(found, nodes.replace("jmj", "jj"), "every {interval} s");
        }
    }
}

#[test]
fn a_turn_in_mid_street_is_followed() {
    let project = built(grid());
    let trip = drive(&project, "yab", 30.0).drive(
        [
            project.point("bbbc").parse().unwrap(),
            project.point("bccc").parse().unwrap(),
        ],
        30.0,
    );
    let fixes = trip
        .drive(points(&project, "bay"), 30.0)
        .probes(2, 5.0, &mut Dice(1));
    assert_eq!(route(&project, fixes, &[]), "abba");
}

#[test]
fn standing_still_adds_nothing() {
    let project = built(grid());
    let trip = drive(&project, "yab", 30.0)
        .wait(900.0)
        .drive(points(&project, "cdz"), 30.0);
    for (interval, noise) in [(1, 5.0), (1, 15.0), (10, 10.0), (30, 20.0)] {
        let fixes = trip.probes(interval, noise, &mut Dice(2));
        assert_eq!(route(&project, fixes, &[]), "abcd", "every {interval} s");
    }
}

#[test]
fn outliers_are_passed_over_and_short_gaps_bridged() {
    let project = built(grid());
    let trip = drive(&project, "yabcdz", 30.0);
    for (interval, wrong) in [(1, 60..63), (1, 70..71), (10, 6..7), (10, 5..7)] {
        // On the next street, between streets, and far away.
        for south in [221.0, 110.0, 900_000.0] {
            let mut fixes = trip.probes(interval, 5.0, &mut Dice(3));
            for fix in &mut fixes[wrong.clone()] {
                fix.point = Plane::around(fix.point).point([0.0, -south]);
            }
            assert_eq!(route(&project, fixes, &[]), "abcd", "{wrong:?} {south}");
        }
    }
    let mut fixes = trip.exact();
    fixes.drain(35..100);
    assert_eq!(route(&project, fixes.clone(), &[]), "abcd");
    assert_eq!(route(&project, fixes, &["--inactivity", "60"]), "a d");
}

#[test]
fn the_line_breaks_where_the_vehicle_leaves_the_map() {
    let project = built(grid());
    let away = ["0.004,0.004", "0.004,0.006"].map(|it| it.parse().unwrap());
    let trip = drive(&project, "yab", 30.0)
        .drive(away, 30.0)
        .drive(points(&project, "cdz"), 30.0);
    for interval in [1, 10] {
        let found = route(&project, trip.probes(interval, 3.0, &mut Dice(4)), &[]);
        assert_eq!(found.replace(['b', 'c'], ""), "a d");
    }
}

#[test]
fn no_way_round_is_invented_where_the_map_forbids_the_drive() {
    let sketch = Sketch::new(&["y a bc d z", "", "", "", "    ef"]);
    let project = built(
        sketch
            .streets("yab cdz befc")
            .way("bc", "highway=pedestrian"),
    );
    for interval in [1, 15] {
        let fixes = drive(&project, "yabcdz", 30.0).probes(interval, 5.0, &mut Dice(5));
        assert_eq!(route(&project, fixes, &[]).replace(['b', 'c'], ""), "a d");
    }
}

#[test]
fn the_mode_decides_which_ways_are_open() {
    let sketch = Sketch::new(&["y a      b z"]).streets("ya bz");
    for (tags, open) in [
        ("highway=motorway", "auto bus"),
        ("highway=busway", "bus"),
        ("highway=cycleway", "bicycle"),
        ("highway=cycleway moped=yes", "motor_scooter bicycle"),
    ] {
        let project = built(sketch.clone().way("ab", tags));
        let profiles = "vars.profiles=['car', 'bus', 'motor_scooter', 'bike']";
        project.space.build(&["streets", "--set", profiles]);
        let fixes = drive(&project, "yabz", 20.0).exact();
        let modes = ["auto", "bus", "motor_scooter", "bicycle"].into_iter();
        let through =
            modes.filter(|mode| route(&project, fixes.clone(), &["--mode", mode]) == "ab");
        assert_eq!(Vec::from_iter(through).join(" "), open, "{tags}");
    }
}

#[test]
fn the_query_names_vehicles_takes_parameters_and_says_what_is_wrong() {
    let project = built(avenue());
    let run = |args: &[&str]| {
        project
            .space
            .run(&[&["query", "match", "p.csv"], args].concat())
    };
    run(&[]).exits(1).says("p.csv");
    let on_road = drive(&project, "abc", 36.0).exact();
    let mut beside = on_road[..20].to_vec();
    beside.iter_mut().for_each(|fix| fix.point.lat += 8000);
    project.space.write("p.csv", csv(&[on_road, beside]));
    let json = run(&[]).success().says("1 of 2 traces").json();
    let expected = serde_json::json!({
        "vehicle": "v0", "start_time": START, "end_time": START + 66.0, "probes": 67,
        "distance": json["features"][0]["properties"]["distance"],
    });
    assert_eq!(json["features"][0]["properties"], expected);
    assert!((expected["distance"].as_f64().unwrap() - 660.0).abs() < 1.0);
    let wider = run(&["--with", "search_radius=100"]).success().json();
    assert_eq!(wider["features"][1]["properties"]["vehicle"], "v1");
    run(&["--with", "beta=0"]).exits(2).says("from 0.1 to 50");
    run(&["--with", "sigma=4"]).exits(2).says("sigma_z");
    run(&["--mode", "bus"])
        .exits(2)
        .says("mimport build streets/bus");
}
