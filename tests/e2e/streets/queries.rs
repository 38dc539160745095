//! `query route` and `query table`: arguments, snapping and output.

use std::process::Stdio;

use serde_json::json;

use super::sketch::{Project, Sketch, assert_about, seconds_at};

/// A one-way from a to b, a street on to c, and an island.
fn project() -> Project {
    let sketch = Sketch::new(&["a b c", "", "", "x y"]).streets("bc xy");
    sketch
        .way("ab", "highway=residential oneway=yes")
        .built("car")
}

#[test]
fn a_route_is_a_geojson_line_between_the_snapped_points() {
    let run = project()
        .space
        .run(&["query", "route", "0.0005,0.001", "-0.0005,0.003"]);
    let json = run.success().json();
    let line =
        json!({"type": "LineString", "coordinates": [[0.001, 0.0], [0.002, 0.0], [0.003, 0.0]]});
    assert_eq!(
        (&json["type"], &json["geometry"]),
        (&json!("Feature"), &line)
    );
    let number = |name: &str| json["properties"][name].as_f64().unwrap();
    assert_about(number("duration"), seconds_at(25.0, 2.0));
    assert_about(number("distance"), 222.6);
    assert_eq!(json["properties"]["snapped"], json!([55.3, 55.3]));
}

#[test]
fn a_route_to_the_same_point_is_empty() {
    let project = project();
    assert_eq!(project.seconds("car", "ab", "ab"), 0.0);
    assert_eq!(project.path("car", "b", "b"), "bb");
}

#[test]
fn no_route_is_made_up() {
    let project = project();
    assert_eq!(project.path("car", "c", "a"), "");
    assert_eq!(project.path("car", "a", "x"), "");
    let far = ["query", "route", "0.02,0", "0,0.004"];
    project
        .space
        .run(&far)
        .exits(1)
        .says("0.02,0 is too far from any street");
    project
        .space
        .run(&[&far[..], &["--radius", "3000"]].concat())
        .success();
}

#[test]
fn a_point_on_a_scrap_of_street_moves_to_the_network_beside_it() {
    let mut map = String::from("<osm>");
    let mut way = |id: i32, lat: f64| {
        for node in [id, id + 1] {
            map += &format!(
                "<node id='{node}' lat='{lat}' lon='{}'/>",
                f64::from(node % 1000) / 1000.0
            );
        }
        map += &format!("<way id='{id}'><nd ref='{id}'/><nd ref='{}'/>", id + 1);
        map += "<tag k='highway' v='primary'/></way>";
    };
    (0..600).for_each(|id| way(id, 0.0));
    way(1000, 0.001);
    way(2000, 0.005);
    let space = Sketch::default().project().space;
    space
        .write("map.osm", map + "</osm>")
        .build(&["contract/car"]);
    let run = space.run(&["query", "route", "0.001,0", "0,0.1"]).success();
    assert_eq!(run.json()["properties"]["snapped"], json!([110.6, 0.0]));
    space
        .run(&["query", "route", "0.005,0", "0,0.1"])
        .exits(1)
        .says("no route");
    let table = space
        .run(&["query", "table", "0.001,0", "0,0.1", "0.005,0"])
        .success()
        .json();
    assert_eq!(
        table["durations"][0],
        json!([0.0, run.json()["properties"]["duration"], null])
    );
}

#[test]
fn bad_arguments_are_bad_usage() {
    let space = project().space;
    for args in [
        &["0,0"][..],
        &["0,0", "91,0"],
        &["0,0", "here"],
        &["0,0", "0,0", "--pairs", "a"],
    ] {
        space.run(&[&["query", "route"], args].concat()).exits(2);
    }
    let unbuilt = space.run(&["query", "route", "--profile", "bike", "0,0", "0,0"]);
    assert_ne!(unbuilt.says("contract/bike").code, Some(0));
}

#[test]
fn pairs_keep_their_columns_and_gain_the_results() {
    let space = project().space;
    let expected = "id,from_lat,from_lon,to_lat,to_lon,duration,distance\n\
                    \"a, b\",0,0,0,0.002,32.06,222.6\nback,0,0.002,0,0,,\nfar,5,5,0,0,,\n";
    let saved = "\u{feff}Trips\r\n\r\nid;From_Lat;FROM LON;to_lat;to_lon;Duration\r\n\
                 a, b;0;0;0;0,002;1\r\n;;;;\r\nback; 0;0,002;0;0;2\r\nfar;5;5;0;0;3";
    for text in [expected, saved] {
        let run = space
            .write("pairs", text)
            .run(&["query", "route", "--pairs", "pairs"]);
        assert_eq!(run.success().says("5,5 is too far").stdout, expected);
    }
    for (text, message) in [
        ("from_lat,from_lon,to_lat\n0,0,0", "no column `to_lon`"),
        (
            "from_lat,from_lon,to_lat,to_lon\n0,0,0,0,002",
            "line 2: the row has 5 cells",
        ),
        (
            "from_lat,from_lon,to_lat,to_lon\n0,0,0,0\n0,x,0,0",
            "pairs, line 3",
        ),
    ] {
        space
            .write("pairs", text)
            .run(&["query", "route", "--pairs", "pairs"])
            .exits(1)
            .says(message);
    }
}

#[test]
fn a_reader_that_leaves_early_is_no_error() {
    let space = project().space;
    space.write(
        "pairs",
        "from_lat,from_lon,to_lat,to_lon\n".to_owned() + &"0,0,0,0\n".repeat(20_000),
    );
    let mut command = space.command(&["query", "route", "--pairs", "pairs"]);
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    assert!(child.wait().unwrap().success());
}

#[test]
fn a_table_has_a_row_for_each_source() {
    let space = project().space;
    space
        .run(&["query", "table", "0,0", "0,0.002", "--profile", "car"])
        .success();
    let run = space
        .run(&["query", "table", "0,0", "0,0.002", "-5,5"])
        .success();
    let expected = json!({
        "durations": [[0.0, 32.06, null], [null, 0.0, null], [null, null, null]],
        "distances": [[0.0, 222.6, null], [null, 0.0, null], [null, null, null]],
    });
    assert_eq!(run.says("-5,5 is too far").json(), expected);

    space
        .write("from.csv", "Lat;Lon\n0;0")
        .write("to.csv", "longitude,latitude\n0.002,0\n0.004,0");
    let run = space.run(&["query", "table", "--from", "from.csv", "--to", "to.csv"]);
    assert_eq!(run.success().json()["durations"], json!([[32.06, 64.12]]));
}

#[test]
fn pairs_that_are_not_utf8_get_a_warning() {
    let space = project().space;
    space.write(
        "p.csv",
        b"id,from_lat,from_lon,to_lat,to_lon\nZ\xfcrich,0,0,0,0.002\n",
    );
    let run = space.run(&["query", "route", "--pairs", "p.csv"]);
    run.success().says("p.csv, line 2 is not UTF-8");
}
