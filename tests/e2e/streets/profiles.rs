//! How the bundled profiles read tags, and users' own profiles.

use super::sketch::{CONFIG, Sketch, assert_about, seconds_at, tags};
use crate::support::Space;

const PROFILES: [&str; 4] = ["car", "bus", "bike", "foot"];

/// Tags, and km/h with and against the way for car, bus, bike and foot; 0 where it is closed.
#[rustfmt::skip]
const WAYS: &[(&str, [[f64; 2]; 4])] = &[
    ("highway=primary", [[65., 65.], [65., 65.], [15., 15.], [5., 5.]]),
    ("highway=motorway", [[90., 0.], [90., 0.], [0., 0.], [0., 0.]]),
    ("highway=motorway oneway=no maxspeed=none", [[112., 112.], [100., 100.], [0., 0.], [0., 0.]]),
    ("highway=residential oneway=yes", [[25., 0.], [25., 0.], [15., 4.], [5., 5.]]),
    ("highway=residential oneway=-1 oneway:bicycle=no", [[0., 25.], [0., 25.], [15., 15.], [5., 5.]]),
    ("highway=residential oneway=yes oneway:psv=no", [[25., 0.], [25., 25.], [15., 4.], [5., 5.]]),
    ("highway=residential oneway=yes busway=opposite_lane cycleway=opposite", [[25., 0.], [25., 25.], [15., 15.], [5., 5.]]),
    ("highway=residential oneway=yes oneway:bicycle=maybe", [[25., 0.], [25., 0.], [15., 4.], [5., 5.]]),
    ("highway=residential oneway=reversible", [[0., 0.], [0., 0.], [15., 15.], [5., 5.]]),
    ("highway=tertiary junction=roundabout", [[40., 0.], [40., 0.], [15., 0.], [5., 5.]]),
    ("highway=residential maxspeed=50 maxspeed:backward=10", [[40., 8.], [40., 8.], [15., 10.], [5., 5.]]),
    ("highway=residential maxspeed=25mph", [[32.18, 32.18], [32.18, 32.18], [15., 15.], [5., 5.]]),
    ("highway=primary maxspeed=500", [[65., 65.], [65., 65.], [15., 15.], [5., 5.]]),
    ("highway=primary maxspeed=CH:rural", [[64., 64.], [64., 64.], [15., 15.], [5., 5.]]),
    ("highway=primary source:maxspeed=xx:urban", [[40., 40.], [40., 40.], [15., 15.], [5., 5.]]),
    ("highway=primary surface=gravel", [[40., 40.], [40., 40.], [6., 6.], [3.75, 3.75]]),
    ("highway=primary smoothness=impassable", [[0., 0.], [0., 0.], [15., 15.], [5., 5.]]),
    ("highway=primary access=no psv=yes foot=yes", [[0., 0.], [65., 65.], [0., 0.], [5., 5.]]),
    ("highway=primary motor_vehicle=agricultural;yes", [[65., 65.], [65., 65.], [15., 15.], [5., 5.]]),
    ("highway=primary motor_vehicle:backward=no", [[65., 0.], [65., 0.], [15., 15.], [5., 5.]]),
    ("highway=primary maxheight=2,5", [[65., 65.], [0., 0.], [15., 15.], [5., 5.]]),
    ("highway=primary maxweight=1.5", [[0., 0.], [65., 65.], [15., 15.], [5., 5.]]),
    ("highway=busway", [[0., 0.], [40., 40.], [0., 0.], [0., 0.]]),
    ("highway=footway", [[0., 0.], [0., 0.], [4., 4.], [5., 5.]]),
    ("highway=footway bicycle=yes", [[0., 0.], [0., 0.], [15., 15.], [5., 5.]]),
    ("highway=cycleway bicycle=dismount foot=yes", [[0., 0.], [0., 0.], [4., 4.], [5., 5.]]),
    ("highway=steps conveying=backward", [[0., 0.], [0., 0.], [2., 2.], [0., 5.]]),
    ("highway=track motorcar=yes", [[10., 10.], [0., 0.], [12., 12.], [5., 5.]]),
    ("highway=construction", [[0., 0.], [0., 0.], [0., 0.], [0., 0.]]),
    ("building=yes access=yes", [[0., 0.], [0., 0.], [0., 0.], [0., 0.]]),
];

#[test]
fn tags_give_speeds_and_directions() {
    let (mut map, mut pairs) = (
        String::from("<osm>"),
        String::from("from_lat,from_lon,to_lat,to_lon\n"),
    );
    for (id, (text, _)) in (1..).zip(WAYS) {
        let lat = f64::from(id) / 20.0;
        map += &format!(
            "<node id='{id}' lat='{lat}' lon='0'/><node id='-{id}' lat='{lat}' lon='0.01'/>"
        );
        map += &format!(
            "<way id='-{id}'><nd ref='{id}'/><nd ref='-{id}'/>{}</way>",
            tags(text)
        );
        pairs += &format!("{lat},0,{lat},0.01\n{lat},0.01,{lat},0\n");
    }
    let space = Space::with_config(CONFIG);
    space
        .write("map.osm", map + "</osm>")
        .write("pairs.csv", pairs)
        .build(&[]);
    for (index, profile) in PROFILES.into_iter().enumerate() {
        let run = space
            .run(&[
                "query",
                "route",
                "--profile",
                profile,
                "--pairs",
                "pairs.csv",
            ])
            .success();
        let rows: Vec<&str> = run.stdout.lines().skip(1).collect();
        assert_eq!(rows.len(), 2 * WAYS.len());
        for ((text, expected), rows) in WAYS.iter().zip(rows.chunks(2)) {
            for (row, expected) in rows.iter().zip(expected[index]) {
                let seconds = row.split(',').nth(4).unwrap().parse::<f64>();
                let speed = seconds.map_or(0.0, |seconds| seconds_at(1.0, 10.0) / seconds);
                assert!(
                    (speed - expected).abs() < 0.1,
                    "{profile}, {text}: {speed}, not {expected}"
                );
            }
        }
    }
}

#[test]
fn barriers_stop_those_whom_they_are_meant_for() {
    for (barrier, passing) in [
        ("barrier=bollard", "bike foot"),
        ("barrier=bollard bollard=rising", "car bus bike foot"),
        ("barrier=bus_trap", "bus bike foot"),
        ("barrier=height_restrictor maxheight=2.2", "car bike foot"),
        ("barrier=fence", ""),
        ("barrier=fence foot=yes", "foot"),
        ("barrier=gate access=no", ""),
    ] {
        let project = Sketch::new(&["abc"])
            .streets("abc")
            .node('b', barrier)
            .project();
        project.space.build(&[]);
        let found = PROFILES
            .into_iter()
            .filter(|it| project.path(it, "a", "c") == "abc");
        assert_eq!(found.collect::<Vec<_>>().join(" "), passing, "{barrier}");
    }
}

#[test]
fn signals_and_gates_cost_time() {
    let sketch = Sketch::new(&["abcd"])
        .streets("abcd")
        .node('c', "barrier=gate");
    let signal = "highway=traffic_signals traffic_signals:direction=forward";
    let project = sketch.node('b', signal).built("car");
    assert_about(
        project.seconds("car", "a", "d"),
        seconds_at(25.0, 3.0) + 62.0,
    );
    assert_about(
        project.seconds("car", "d", "a"),
        seconds_at(25.0, 3.0) + 60.0,
    );
}

#[test]
fn turning_across_traffic_costs_more_on_whichever_side_it_drives() {
    let crossing = Sketch::new(&[" n  pq", "wxe sr", " z"]).streets("wx xe nx xz");
    for (roundabout, is_left_dearer) in [("psrqp", true), ("pqrsp", false)] {
        let sketch = crossing
            .clone()
            .way(roundabout, "highway=primary junction=roundabout");
        let project = sketch.built("car");
        let [left, right] = ["w", "e"].map(|to| project.seconds("car", "z", to));
        assert_about((left - right).abs(), 5.39 + 1.93 - 2.11);
        assert_eq!(left > right, is_left_dearer);
    }
}

#[test]
fn a_ferry_takes_its_stated_time_and_is_no_place_to_start() {
    let sketch = Sketch::new(&["ab c de"]).streets("ab de");
    let project = sketch.way("bcd", "route=ferry duration=00:20").built("car");
    assert_about(
        project.seconds("car", "a", "e"),
        1200.0 + seconds_at(25.0, 2.0),
    );
    assert_eq!(project.path("car", "bc", "a"), "ba");
}

#[test]
fn a_street_for_residents_is_no_shortcut() {
    let sketch = Sketch::new(&["sabct", "", " d e"]).streets("sa adec ct");
    let project = sketch
        .way("abc", "highway=residential access=destination")
        .built("car");
    assert_eq!(project.path("car", "s", "t"), "sadect");
    assert_about(project.seconds("car", "s", "b"), seconds_at(25.0, 2.0));
}

#[test]
fn a_profile_of_the_user_extends_another_and_is_an_input() {
    let project = Sketch::new(&["ab"]).way("ab", "highway=primary").project();
    let space = &project.space;
    space.write(
        "import.toml",
        format!("{CONFIG}[vars]\nprofiles = ['car', 'van']"),
    );
    space.write(
        "profiles/van.toml",
        "\u{feff}extends = 'base.toml'\r\nvehicle.height = 2.8\r\n",
    );
    space.write(
        "profiles/base.toml",
        "extends = 'car'\nspeeds.highway.primary = 50",
    );
    space.build(&[]);
    assert_about(project.seconds("van", "a", "b"), seconds_at(50.0, 1.0));

    space.write("profiles/base.toml", "extends = 'car'\nvehicle.speed = 30");
    assert_eq!(space.build(&[]), ["contract/van", "streets/van"]);
    assert_about(project.seconds("van", "a", "b"), seconds_at(30.0, 1.0));

    space.write(
        "profiles/car.toml",
        "extends = 'car'\nspeeds.highway.primary = 20",
    );
    space.build(&[]);
    assert_about(project.seconds("car", "a", "b"), seconds_at(20.0, 1.0));
    assert_about(project.seconds("van", "a", "b"), seconds_at(20.0, 1.0));
}

#[test]
fn a_faulty_profile_is_named_with_its_line() {
    let space = Sketch::new(&["ab"]).streets("ab").project().space;
    space.write("import.toml", format!("{CONFIG}[vars]\nprofiles = ['van']"));
    space
        .run(&["build"])
        .exits(1)
        .says("write profiles/van.toml");
    for (text, message) in [
        (
            "extends = 'car'\n[vehicle]\nhieght = 3",
            "unknown field `hieght`",
        ),
        ("extends = 'car'\n[vehicle]\nheight = -3", "line 3"),
        ("extends = 'van.toml'", "in a circle"),
        ("extends = 'van'", "in a circle"),
        ("extends = 'cra'", "no profile `cra`"),
        ("", "uses no ways"),
    ] {
        space.write("profiles/van.toml", text);
        space.run(&["build"]).exits(1).says(message);
    }
}

#[test]
fn an_access_tag_does_not_raise_a_low_bar() {
    let bar = "barrier=height_restrictor maxheight=2.2 access=yes";
    let project = Sketch::new(&["abc"])
        .node('b', bar)
        .streets("abc")
        .project();
    project.space.build(&["contract/car", "contract/bus"]);
    assert_eq!(project.path("car", "a", "c"), "abc");
    assert_eq!(project.path("bus", "a", "c"), "");
}

#[test]
fn a_misspelt_tag_is_never_ignored_in_silence() {
    let sketch = Sketch::new(&["abc"]).streets("ab");
    let space = sketch.way("bc", "highway=tertiery").project().space;
    space.write("import.toml", format!("{CONFIG}[vars]\nprofiles = ['van']"));
    let build = |text: &str| {
        space.write("profiles/van.toml", format!("extends = 'car'\n{text}"));
        space.run(&["build", "streets"])
    };
    for (text, meant) in [
        ("speeds.highway.residental = 9", "write `residential`"),
        (
            "speeds.highway.'Living Street' = 9",
            "write `living_street`",
        ),
        ("speeds.higway.primary = 9", "write `highway`"),
        ("avoid.surface = ['*', '!ashpalt']", "write `asphalt`"),
        ("access.denied = ['privte']", "write `private`"),
        ("maxspeed.zones.'DE:rural' = 90", "write `de:rural`"),
    ] {
        build(text).exits(1).says("profiles/van.toml").says(meant);
    }
    for text in ["speeds.highway.tertiery = 9", "caps.surface.stones = 9"] {
        build(text).success().says("looks misspelt");
    }
    for text in [
        "speeds.highway = { residental = 9, residential = 9 }",
        "caps = { tracktype.grade6 = 5, surface.salt = 9, ford.deep = 1, my_key.my_value = 1 }",
    ] {
        let run = build(text).success();
        assert!(!run.stderr.contains("misspelt"), "{run:?}");
    }
}
