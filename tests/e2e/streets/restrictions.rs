//! Turn restrictions, via a node and via ways.

use super::sketch::Sketch;

/// A crossing with a loop to its north-east, by which any banned turn can be made up for.
fn crossing() -> Sketch {
    Sketch::new(&[" nl", "wxe", " s"]).streets("sx wx xn xe nle")
}

#[test]
fn a_banned_turn_is_driven_around_by_those_whom_it_binds() {
    let sketch = crossing().restriction("sx x wx", "restriction=no_left_turn except=psv;bicycle");
    let project = sketch.project();
    project.space.build(&[]);
    assert_eq!(project.path("car", "s", "w"), "sxnlexw");
    assert_eq!(project.path("car", "w", "s"), "wxs");
    for exempt in ["bus", "bike", "foot"] {
        assert_eq!(project.path(exempt, "s", "w"), "sxw");
    }
}

#[test]
fn a_prescribed_turn_bans_all_others() {
    let project = crossing()
        .restriction("sx x xe", "restriction=only_right_turn")
        .built("car");
    assert_eq!(project.path("car", "s", "n"), "sxeln");
    assert_eq!(project.path("car", "s", "w"), "sxelnxw");
}

#[test]
fn restrictions_for_others_and_broken_ones_change_nothing() {
    let sketch = crossing()
        .restriction("sx x wx", "restriction:hgv=no_left_turn")
        .restriction("sx x wx", "restriction=no_left_turn_on_red")
        .restriction("sx x missing", "restriction=only_straight_on")
        .restriction("sx l wx", "restriction=no_left_turn")
        .restriction("sx nle wx", "restriction=no_left_turn")
        .restriction("sx wx", "restriction=no_left_turn");
    assert_eq!(sketch.built("car").path("car", "s", "w"), "sxw");
}

fn ladder() -> Sketch {
    Sketch::new(&[" p q  ", "ab cde", " f g h"]).streets("ab bc cd de pb cq fb cg gh eh")
}

#[test]
fn a_restriction_via_ways_bans_only_the_whole_sequence() {
    let project = ladder()
        .restriction("ab bc cd de", "restriction=no_straight_on")
        .built("car");
    assert_eq!(project.path("car", "a", "e"), "abcghe");
    assert_eq!(project.path("car", "p", "e"), "pbcde");
    assert_eq!(project.path("car", "a", "cd"), "abc");
    assert_eq!(project.path("car", "bc", "e"), "cde");
}

#[test]
fn restrictions_via_ways_may_overlap() {
    let sketch = ladder()
        .restriction("ab bc cd de", "restriction=no_straight_on")
        .restriction("bc cg gh", "restriction=no_left_turn")
        .restriction("pb bc cg", "restriction=only_right_turn");
    let project = sketch.built("car");
    for (from, banned) in [
        ("a", &["abcde", "bcgh"][..]),
        ("p", &["pbf", "pbcd", "pbcq", "bcgh"]),
    ] {
        let path = project.path("car", from, "h");
        assert!(
            path.ends_with('h') && banned.iter().all(|it| !path.contains(it)),
            "{path}"
        );
    }
}

#[test]
fn a_target_behind_on_a_one_way_is_reached_round_the_block() {
    let sketch = Sketch::new(&["abcd", "f  e"]).way("abcdefa", "highway=residential oneway=yes");
    let project = sketch.built("car");
    assert_eq!(project.path("car", "b", "c"), "bc");
    assert_eq!(project.path("car", "c", "b"), "cdefab");
}

#[test]
fn the_name_tells_which_side_of_a_way_through_the_junction_is_meant() {
    for (streets, members, name, expected) in [
        ("sx wxe xn nle", "sx x wxe", "no_left_turn", "sxnlexw"),
        ("sx wxe xn nle", "sx x wxe", "no_right_turn", "sxw"),
        ("sxn wx xe nle", "sxn x wx", "no_left_turn", "sxnlexw"),
        ("sxn wx xe nle", "sxn x wx", "no_right_turn", "sxw"),
        ("sx wx xnlex", "sx x xnlex", "only_straight_on", "sxnlexw"),
        ("sx wx xnlex", "sx x xnlex", "only_right_turn", "sxelnxw"),
    ] {
        let sketch = Sketch::new(&[" nl", "wxe", " s"]).streets(streets);
        let sketch = sketch.restriction(members, &format!("restriction={name}"));
        assert_eq!(
            sketch.built("car").path("car", "s", "w"),
            expected,
            "{members} {name}"
        );
    }
}
