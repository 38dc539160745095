//! Car parks, and `query parking`.

use super::*;

fn properties(project: &Project, file: &str) -> Vec<Value> {
    let lots = project.space.read_json(file);
    let features = lots["features"].as_array().unwrap().iter();
    features.map(|it| it["properties"].clone()).collect()
}

#[test]
fn finds_public_lots_of_every_shape_without_a_timetable() {
    let sketch = drawn(&["n p a b  e   f", "          ij", "    d c  h k g"])
        .node(
            'n',
            "amenity=parking name=Dock capacity=~40 fee=Mo-Fr park_ride=train parking=underground",
        )
        .node('p', "amenity=parking access=customers")
        .way("abcda", "amenity=parking access=yes fee=no park_ride=no")
        .way("abc", "amenity=parking")
        .way("efg", "")
        .way("ehg", "")
        .way("ijki", "")
        .multipolygon("efg ehg", "ijki", "amenity=parking");
    let project = built(sketch);
    assert_eq!(project.space.build(&["parking"]), ["parking"]);
    let lots = properties(&project, "data/parking/parking.geojson");
    let expected = json!({
        "osm_type": "node", "osm_id": 110, "name": "Dock", "capacity": 40, "fee": true,
        "park_ride": true, "type": "underground", "stations": [],
    });
    assert_eq!(lots[0], expected);
    let summary = |lot: &Value| json!([lot["osm_type"], lot["fee"], lot["park_ride"]]);
    let others: Vec<Value> = lots[1..].iter().map(summary).collect();
    assert_eq!(
        others,
        [
            json!(["way", false, false]),
            json!(["relation", null, false])
        ]
    );
    let features = &project.space.read_json("data/parking/parking.geojson")["features"];
    assert_eq!(
        features[1]["geometry"]["coordinates"],
        json!([0.0005, -0.0001])
    );
    assert_eq!(
        features[2]["geometry"]["coordinates"],
        json!([0.0011, -0.0001])
    );
    assert_eq!(
        project.space.read_json("data/parking/report.json")["broken"],
        1
    );
}

#[test]
fn a_lot_that_the_border_of_the_map_cuts_is_kept() {
    let project = built(drawn(&["a b"]).way("abXYa", "amenity=parking"));
    project.space.build(&["parking"]);
    let features = &project.space.read_json("data/parking/parking.geojson")["features"];
    assert_eq!(features[0]["geometry"]["coordinates"], json!([0.0001, 0.0]));
}

#[test]
fn stations_have_a_time_each_way_for_each_profile_that_gets_there() {
    let sketch = Sketch::new(&["s l ab      z"])
        .node('l', "amenity=parking")
        .way("sla", FOOTWAY);
    let project = built(
        sketch
            .way("ab", "highway=steps step_count=100 incline=up")
            .way("bz", FOOTWAY),
    );
    project.write_places("sbz");
    let inputs = [
        "--in",
        "osm=map.osm",
        "--in",
        "ppr=data/ppr",
        "--in",
        "stations=places.geojson",
    ];
    project
        .space
        .run(&[&["step", "parking", "--out", "out"], &inputs[..]].concat())
        .success();
    let expected = json!([
        {"id": "b", "profile": "default", "to": 291, "from": 271},
        {"id": "s", "profile": "default", "to": 161, "from": 161},
        {"id": "s", "profile": "wheelchair", "to": 201, "from": 201},
    ]);
    assert_eq!(
        properties(&project, "out/parking.geojson")[0]["stations"],
        expected
    );
}

#[test]
fn lots_are_listed_by_distance_or_by_the_time_of_a_trip() {
    // `Near` is nearer to the goal `g`, but no path leads straight there.
    let sketch = Sketch::new(&["s   n   a", "    g f b"])
        .node('n', "amenity=parking name=Near")
        .node('f', "amenity=parking name=Far");
    let project = built(sketch.streets("snabf").way("fg", FOOTWAY));
    project.space.build(&["parking", "contract/car"]);
    let (start, goal) = (project.point("s"), project.point("g"));
    let ask = |args: &[&str]| project.space.run(&[&["query", "parking"], args].concat());
    let names = |lots: &Value| json!([lots[0]["name"], lots[1]["name"]]);

    let near = ask(&[&goal, "--json"]).success().json();
    assert_eq!(names(&near), json!(["Near", "Far"]));
    assert_near(near[0]["distance"].as_f64().unwrap(), 10.0 * STEP[1], 0.2);
    let trips = ask(&[&start, "--to", &goal, "--json"]).success().json();
    assert_eq!(names(&trips), json!(["Far", "Near"]));
    let seconds = |part: &str| trips[0][part].as_f64().unwrap();
    assert_near(seconds("drive"), project.seconds("car", "s", "f"), 0.11);
    assert_near(seconds("walk"), 20.0 * STEP[0] * 0.72, 0.2);
    assert_near(
        seconds("duration"),
        seconds("drive") + seconds("walk"),
        0.01,
    );

    let table = ask(&[&goal, "--limit", "1"]).success().stdout;
    assert_eq!(table, "Distance  Name  Position\n111 m     Near  0,0.004\n");
    ask(&["5,5"])
        .success()
        .says("no public car park within 2000 m");
    ask(&["5,5", "--to", &goal])
        .exits(1)
        .says("from any street");
    ask(&["north"]).exits(2);
}
