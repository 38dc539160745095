//! Vehicles on rails, cables and water.

use super::{BUS, RAIL, Sketch, TRAM, course, courses};

#[test]
fn each_mode_keeps_to_its_own_ways() {
    let modes = [
        (TRAM, 'c', "railway=tram"),
        (1, 'd', "railway=subway"),
        (RAIL, 'e', "railway=rail"),
        (BUS, 'f', "highway=primary"),
        (4, 'g', "route=ferry motor_vehicle=no"),
        (6, 'h', "aerialway=gondola"),
        (7, 'i', "railway=funicular"),
        (12, 'j', "railway=monorail"),
    ];
    let map = Sketch::new(&["", " a                  b", "       cdefghij"]);
    let map = modes.iter().fold(map, |map, (_, via, tags)| {
        map.way(&format!("a{via}b"), tags)
    });
    let expected = modes.map(|(_, via, _)| format!("a{via}b"));
    assert_eq!(courses(map, &modes.map(|mode| (mode.0, "a b"))), expected);
}

#[test]
fn a_way_that_only_passes_between_two_stops_is_no_course() {
    for (mode, tags) in [(4, "waterway=river"), (TRAM, "railway=rail")] {
        let map = Sketch::new(&["", "   c", " a   b", "   d"]).way("ab", tags);
        let project = super::project(map, &[(mode, "c d")]);
        project.space.build(&["path"]);
        let properties = &super::query(&project, 0)["properties"];
        assert_eq!(properties["stops"][1]["straight"], "no_route");
        assert!(properties["distance"].as_f64() > Some(220.0));
    }
}

/// Two branches that meet at `b`, both facing `c`.
fn switch() -> Sketch {
    let map = Sketch::new(&[
        "",
        " a                   b         c",
        "",
        "",
        "",
        "",
        "",
        " d",
    ]);
    map.way("abc", "railway=rail").way("db", "railway=rail")
}

#[test]
fn trains_reverse_at_stops_and_nowhere_else() {
    let trips = [(RAIL, "a c d"), (RAIL, "a d")];
    assert_eq!(courses(switch(), &trips), ["abcbd", "ad no_route"]);
}

#[test]
fn tracks_that_cross_are_not_joined() {
    let map = Sketch::new(&["", "     c", "", "", " a   x   b", "", "", "     d"]);
    let map = map.way("axb", "railway=tram").way("cxd", "railway=tram");
    assert_eq!(
        courses(map, &[(TRAM, "a b"), (TRAM, "a d")]),
        ["axb", "ad no_route"]
    );
}

#[test]
fn trams_take_the_track_of_their_direction() {
    let map = Sketch::new(&["", " a b c d", " e f g h"]).shift("efgh", 0.000_96);
    let map = map.way("dcba", "railway=tram oneway=yes");
    let map = map.way("efgh", "railway=tram oneway=yes");
    assert_eq!(
        courses(map, &[(TRAM, "ab cd"), (TRAM, "cd ab")]),
        ["fg", "cb"]
    );
}

#[test]
fn related_tracks_serve_where_the_mode_has_none() {
    let map = |tags| Sketch::new(&["", " a     c", "    b"]).way("abc", tags);
    assert_eq!(course(map("railway=subway"), RAIL, "a c"), "abc");
    assert_eq!(course(map("waterway=river"), 4, "a c"), "abc");
    let abandoned = map("railway=abandoned").streets("ab");
    assert_eq!(course(abandoned, RAIL, "a c"), "ac no_way_nearby");
}

#[test]
fn a_ferry_changes_between_routes_that_end_at_different_piers() {
    let map = Sketch::new(&["", " a         cd         f", "      b          e"]);
    let map = map.way("abc", "route=ferry").way("def", "route=ferry");
    assert_eq!(course(map, 4, "a cd f"), "abcdef");
}
