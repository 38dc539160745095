//! Buses on streets.

use super::{BUS, Sketch, course, courses};

fn block() -> Sketch {
    Sketch::new(&["", " a b c d", "", "   e f"])
}

#[test]
fn buses_of_all_kinds_follow_the_streets() {
    let map = block()
        .streets("ab be ef fc cd")
        .way("bc", "highway=footway");
    let trips = [BUS, 11, 200, 700, 1501].map(|route_type| (route_type, "ab_ cd_"));
    assert_eq!(courses(map, &trips), ["befc"; 5]);
}

#[test]
fn one_way_streets_bind_unless_buses_are_exempt() {
    for (tags, expected) in [("", "befc"), ("oneway:bus=no", "bc")] {
        let tags = format!("highway=residential oneway=yes {tags}");
        let map = block().streets("ab befc cd").way("cb", &tags);
        assert_eq!(course(map, BUS, "ab_ cd_"), expected);
    }
}

#[test]
fn turn_restrictions_bind_unless_buses_are_exempt() {
    for (except, expected) in [("", "befc"), ("except=psv", "bc")] {
        let tags = format!("restriction=no_straight_on {except}");
        let map = block()
            .streets("ab bc befc cd")
            .restriction("ab b bc", &tags);
        assert_eq!(course(map, BUS, "ab_ cd_"), expected);
    }
}

#[test]
fn a_restriction_via_a_way_holds_across_a_stop_on_it() {
    let map = Sketch::new(&["", " a b c d g", "     e f"]).streets("ab bc cd cefd dg");
    let map = map.restriction("ab bc cd", "restriction=no_straight_on");
    assert_eq!(course(map, BUS, "ab_ bc_ dg_"), "bcefd");
}

#[test]
fn the_sequence_picks_the_carriageway_that_the_nearest_stop_would_miss() {
    let map = Sketch::new(&["", " a b c d e", " f g h i j"]).shift("fghij", 0.000_85);
    let map = map.way("edcba", "highway=primary oneway=yes");
    let map = map
        .way("fghij", "highway=primary oneway=yes")
        .streets("af ej");
    // The second stop is in the middle strip, and nearer to the wrong side.
    assert_eq!(course(map, BUS, "fg_ bc_ ij_"), "ghi");
}

#[test]
fn the_side_of_the_stop_tells_which_way_round_a_loop_goes() {
    let map = || Sketch::new(&["", " a b c", "", "   e f"]).streets("ab bcfeb");
    assert_eq!(course(map(), BUS, "ab_ cf> ab^"), "befcb");
    assert_eq!(course(map(), BUS, "ab_ cf< ab^"), "bcfeb");
}

#[test]
fn a_timetable_that_keeps_left_is_recognised() {
    let map = Sketch::new(&["", " g h i j a b c", "", "           e f"]).streets("ghijab bcfeb");
    let stops = "gh^ hi^ ij^ ja^ ab^ cf> ab_ ja_ ij_ hi_ gh_";
    assert_eq!(course(map, BUS, stops), "hijabcfebajih");
}

#[test]
fn stops_that_are_slightly_out_of_order_cause_no_loop() {
    let map = block()
        .way("abcd", "highway=primary oneway=yes")
        .streets("befc");
    assert_eq!(course(map, BUS, "ab_ bc_>>> bc_<<< cd_"), "bc");
}

#[test]
fn swapped_stops_cause_no_loop_but_a_stop_round_the_block_does() {
    let map = || {
        Sketch::new(&["", " a b c d g h", "", "   e     f"])
            .way("abcdgh", "highway=primary oneway=yes")
            .streets("befg")
    };
    assert_eq!(
        course(map(), BUS, "ab_ cd_>>>>>>>>> cd_<<<<<<<<< gh_"),
        "bcdg"
    );
    assert_eq!(course(map(), BUS, "ab_ cd_ ef^ bc_ gh_"), "bcdgfebcdg");
}

#[test]
fn a_route_relation_outweighs_a_shorter_way_for_its_own_line_only() {
    let map = Sketch::new(&["", " a b     c d", "   e     f"]).streets("ab bc befc cd");
    let map = map.route("ab befc cd", "route=bus ref=l0");
    let map = map.route("ab bc cd", "route=bus ref=other");
    assert_eq!(courses(map, &[(BUS, "ab_ cd_"); 2]), ["befc", "bc"]);
}

#[test]
fn a_stop_of_the_same_name_on_the_map_picks_the_street() {
    let map = |name: &str| {
        let map = Sketch::new(&["", " a b m c d", "     n"]).shift("n", 0.001_05);
        let tags = format!("public_transport=stop_position name={name}");
        map.streets("ab bmc bnc cd").node('n', &tags)
    };
    assert_eq!(course(map("M"), BUS, "ab_ m_ cd_"), "bnc");
    assert_eq!(course(map("Elsewhere"), BUS, "ab_ m_ cd_"), "bmc");
}

#[test]
fn closed_streets_are_used_only_with_evidence() {
    let map = |tags: &str| block().streets("ab befc cd").way("bc", tags);
    for (tags, is_in_relation, expected) in [
        ("highway=primary access=no", false, "befc"),
        ("highway=residential motor_vehicle=no", false, "befc"),
        ("highway=primary motor_vehicle=no bus=no", true, "befc"),
        ("highway=primary motor_vehicle=no oneway=-1", true, "befc"),
        ("highway=primary motor_vehicle=no", false, "bc"),
        ("highway=service access=no", true, "bc"),
    ] {
        let members = if is_in_relation { "ab bc cd" } else { "ab" };
        let map = map(tags).route(members, "route=bus ref=L0");
        assert_eq!(course(map, BUS, "ab_ cd_"), expected, "{tags}");
    }
}

#[test]
fn a_pedestrian_zone_is_crossed_by_the_lines_whose_relation_does() {
    let map = |tags: &str| block().streets("ab befc cd").way("bc", tags);
    let line = |tags: &str| map(tags).route("ab bc cd", "route=bus ref=L0");
    assert_eq!(course(map("highway=pedestrian"), BUS, "ab_ cd_"), "befc");
    assert_eq!(course(line("highway=pedestrian"), BUS, "ab_ cd_"), "bc");
    assert_eq!(
        course(line("highway=pedestrian bus=no"), BUS, "ab_ cd_"),
        "befc"
    );
}

#[test]
fn hairpins_are_followed() {
    let map = Sketch::new(&["", " a      b", " d      c", " e      f", " h      g"]);
    let map = map.way("abcdefgh", "highway=tertiary");
    assert_eq!(course(map, BUS, "a h"), "abcdefgh");
}
