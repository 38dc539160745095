//! Sidewalks, and where streets are crossed.

use super::*;

/// A street with `p` and `q` on either side, a side street beside them, and a node `x` 67 m on.
fn street(class: &str, node: &str) -> Project {
    let sketch = drawn(&["      n", "", "    p", "a     j   x      b", "    q"]);
    built(
        sketch
            .way("ajxb", class)
            .way("jn", "highway=residential")
            .node('x', node),
    )
}

#[test]
fn a_main_road_is_crossed_at_the_lights() {
    for class in ["highway=primary", "highway=secondary"] {
        for node in [
            "highway=crossing crossing=traffic_signals",
            "highway=traffic_signals",
        ] {
            let walk = street(class, node).walk("default", "p", "q");
            let points = walk.points();
            let across = points
                .windows(2)
                .find(|it| it[0][0] < 3.0 && it[1][0] > 3.0);
            assert_near(across.unwrap()[0][1], 10.0, 0.01);
            // The side street lies on the way there.
            assert_eq!(walk.get("crossings"), 2.0);
        }
    }
}

#[test]
fn a_quiet_street_or_one_without_lights_is_crossed_on_the_spot() {
    for (class, node, wait) in [
        ("highway=residential", "crossing=traffic_signals", 3.0),
        ("highway=primary", "", 30.0),
    ] {
        let walk = street(class, node).walk("default", "p", "q");
        assert_near(walk.get("distance"), 2.0 * STEP[1], 0.2);
        assert_near(walk.get("duration"), 2.0 * STEP[1] * 0.72 + wait, 0.3);
        assert_eq!(walk.get("crossings"), 1.0);
    }
}

#[test]
fn the_wait_depends_on_the_kind_of_crossing_and_on_what_is_crossed() {
    for (crossed, node, way, wait) in [
        ("highway=primary", "crossing=traffic_signals", "", 30.0),
        ("highway=primary", "crossing=zebra", "", 10.0),
        (
            "highway=primary",
            "crossing=unmarked crossing:island=yes",
            "",
            20.0,
        ),
        (
            "highway=primary",
            "highway=crossing",
            "footway=crossing crossing=marked",
            10.0,
        ),
        ("highway=primary oneway=yes", "crossing=marked", "", 5.0),
        ("highway=secondary", "highway=crossing", "", 18.0),
        (
            "highway=tertiary",
            "crossing=marked crossing:signals=yes",
            "",
            20.0,
        ),
        ("highway=residential", "", "", 3.0),
        ("railway=rail", "railway=crossing", "", 15.0),
        ("railway=tram", "", "", 3.0),
    ] {
        let sketch = drawn(&["   p", "", "a  x  b", "", "   q"])
            .way("axb", crossed)
            .node('x', node);
        let walk = built(sketch.way("pxq", &format!("{FOOTWAY} {way}"))).walk("default", "p", "q");
        assert_near(walk.get("duration"), 4.0 * STEP[1] * 0.72 + wait, 0.3);
        assert_eq!(walk.get("crossings"), 1.0, "{crossed}; {node}");
    }
}

#[test]
fn sidewalks_run_on_the_sides_that_have_one() {
    for (tags, from, to, row) in [
        ("", "p", "q", 0.68),
        ("", "r", "s", 1.32),
        ("sidewalk=left", "r", "s", 0.68),
        ("sidewalk=right", "p", "q", 1.32),
        ("sidewalk=both sidewalk:left=no", "p", "q", 1.32),
    ] {
        let sketch = drawn(&["      p   q", "a b     c     d e", "      r   s"]);
        let walk = built(sketch.way("abcde", &format!("highway=primary {tags}")))
            .walk("default", from, to);
        let points = walk.points();
        points[1..points.len() - 1]
            .iter()
            .for_each(|point| assert_near(point[0], row, 0.01));
        assert_eq!(walk.get("crossings"), 0.0);
    }
}

#[test]
fn a_street_without_sidewalks_is_a_last_resort() {
    let sketch = drawn(&["ab                  cd", "", " e                  f"]);
    let sketch = sketch
        .way("ab", FOOTWAY)
        .way("cd", FOOTWAY)
        .way("bc", "highway=primary sidewalk=no");
    let metres = |sketch| built(sketch).walk("default", "a", "d").get("distance");
    assert_near(metres(sketch.clone()), 21.0 * STEP[0], 0.5);
    assert_near(
        metres(sketch.way("befc", FOOTWAY)),
        21.0 * STEP[0] + 4.0 * STEP[1],
        0.5,
    );
}

#[test]
fn nobody_walks_down_the_middle_of_a_divided_road() {
    let rows = [
        "a b                                       c d",
        "",
        "e f                                       g h",
    ];
    let sketch = drawn(&rows).way("dcba", "highway=tertiary oneway=yes");
    let sketch = sketch.way("efgh", "highway=tertiary oneway=yes");
    let across = "highway=footway footway=crossing crossing=marked";
    let walk = built(sketch.way("bf", across).way("cg", across)).walk("default", "bf", "cg");
    let points = walk.points();
    let along = points
        .windows(2)
        .find(|it| it[1][1] - it[0][1] > 30.0)
        .unwrap();
    assert!(!(0.0..2.0).contains(&along[0][0]), "{points:?}");
}

#[test]
fn a_tram_in_the_street_is_not_crossed_by_walking_along_it() {
    let sketch = drawn(&[" p     q", "a b c d e", " r     s"]).way("abcde", "highway=secondary");
    let project = built(sketch.way("abcde", "railway=tram"));
    for (from, to, crossings) in [("p", "q", 0.0), ("r", "s", 0.0), ("p", "s", 1.0)] {
        assert_eq!(
            project.walk("default", from, to).get("crossings"),
            crossings
        );
    }
}
