//! Which ways a walker and a wheelchair take.

use super::*;

/// A short way from `a` to `d` with these tags, and a long one around it.
fn short_cut(way: &str, node: &str) -> Project {
    let sketch = drawn(&["ab x cd", "", "", "", "", "", "", "", " e   f"]);
    let sketch = sketch
        .way("ab", FOOTWAY)
        .way("cd", FOOTWAY)
        .way("befc", FOOTWAY);
    built(sketch.way("bxc", way).node('x', node))
}

fn takes(project: &Project, profile: &str) -> bool {
    project.walk(profile, "a", "d").get("distance") < 100.0
}

#[test]
fn a_wheelchair_takes_the_ramp_and_never_the_steps() {
    let project = short_cut("highway=steps step_count=20 incline=up", "");
    let (up, down) = (
        project.walk("default", "a", "d"),
        project.walk("default", "d", "a"),
    );
    assert_eq!((up.get("steps"), down.get("steps")), (20.0, 20.0));
    assert_near(up.get("duration") - down.get("duration"), 20.0 * 0.2, 0.2);
    let rolled = project.walk("wheelchair", "a", "d");
    assert_eq!(rolled.get("steps"), 0.0);
    assert_near(rolled.get("distance"), 6.0 * STEP[0] + 16.0 * STEP[1], 0.3);

    let only_steps = drawn(&["a   b c   d"])
        .way("ab", FOOTWAY)
        .way("bc", "highway=steps");
    let project = built(only_steps.way("cd", FOOTWAY));
    assert!(project.can_walk("default", "a", "d") && !project.can_walk("wheelchair", "a", "d"));
}

#[test]
fn a_ramp_beside_steps_is_for_wheelchairs() {
    let project = short_cut("highway=steps step_count=6 ramp:wheelchair=yes", "");
    assert_eq!(project.walk("default", "a", "d").get("steps"), 6.0);
    assert!(takes(&project, "wheelchair"));
    assert_eq!(project.walk("wheelchair", "a", "d").get("steps"), 0.0);
}

#[test]
fn tags_open_and_close_ways() {
    for (way, node, walker, wheelchair) in [
        ("highway=path", "", true, true),
        ("highway=service", "", true, true),
        ("railway=platform", "", true, true),
        ("highway=footway access=private", "", false, false),
        ("highway=footway access=no foot=yes", "", true, true),
        ("highway=steps railway=platform", "", true, false),
        ("highway=footway step_count=3", "", true, false),
        ("highway=footway step_count=0", "", true, true),
        ("highway=footway", "highway=steps", true, false),
        ("highway=footway", "entrance=yes step_count=2", true, false),
        (
            "highway=footway",
            "entrance=yes step_count=2 ramp:wheelchair=yes",
            true,
            true,
        ),
        ("highway=path sac_scale=mountain_hiking", "", true, false),
        ("highway=cycleway", "", false, false),
        ("highway=cycleway foot=designated", "", true, true),
        ("highway=motorway", "", false, false),
        ("highway=trunk", "", false, false),
        ("highway=trunk sidewalk=both", "", true, true),
        ("highway=primary foot=no", "", false, false),
        ("highway=residential oneway=-1", "", true, true),
        ("highway=footway wheelchair=no", "", true, false),
        ("highway=footway incline=-6%", "", true, true),
        ("highway=footway incline=5°", "", true, false),
        ("highway=footway width=0.5", "", true, false),
        ("highway=footway smoothness=horrible", "", true, false),
        ("highway=steps conveying=yes", "", true, false),
        (FOOTWAY, "barrier=gate", true, true),
        (FOOTWAY, "barrier=gate access=private", false, false),
        (FOOTWAY, "barrier=bollard access=no", true, true),
        (FOOTWAY, "barrier=wall", false, false),
        (FOOTWAY, "barrier=gate locked=yes", false, false),
        (FOOTWAY, "barrier=kerb kerb:height=0.12", true, false),
        (FOOTWAY, "barrier=kerb kerb:height=0.03", true, true),
        ("highway=footway incline=1:5", "", true, false),
        ("highway=footway incline=1:20", "", true, true),
        ("highway=footway incline=steep", "", true, false),
        (FOOTWAY, "barrier=stile", true, false),
        (FOOTWAY, "barrier=kerb kerb=raised", true, false),
        (FOOTWAY, "barrier=cycle_barrier opening=0.6", true, false),
        (FOOTWAY, "entrance=main wheelchair=no", true, false),
        (
            "highway=residential",
            "barrier=gate access=private",
            false,
            false,
        ),
    ] {
        let project = short_cut(way, node);
        let found = [takes(&project, "default"), takes(&project, "wheelchair")];
        assert_eq!(found, [walker, wheelchair], "{way}; {node}");
    }
}

#[test]
fn a_lift_and_a_door_cost_their_wait_once() {
    let seconds = |way, node, profile| short_cut(way, node).walk(profile, "a", "d").get("duration");
    for (way, node, profile, wait) in [
        (FOOTWAY, "highway=elevator", "default", 45.0),
        (FOOTWAY, "highway=elevator", "wheelchair", 60.0),
        ("highway=elevator", "barrier=gate", "default", 47.0),
        (FOOTWAY, "entrance=yes", "wheelchair", 10.0),
    ] {
        assert_near(
            seconds(way, node, profile) - seconds(FOOTWAY, "", profile),
            wait,
            0.2,
        );
    }
}

#[test]
fn an_escalator_runs_one_way_and_has_no_steps_to_climb() {
    let project = short_cut("highway=steps conveying=backward", "");
    assert!(!takes(&project, "default"));
    let back = project.walk("default", "d", "a");
    assert!(back.get("distance") < 100.0 && back.get("steps") == 0.0);
}

#[test]
fn a_wheelchair_does_not_reach_a_platform_from_the_path_beside_it() {
    for (link, platform) in [("highway=steps", ""), (FOOTWAY, "wheelchair=no")] {
        let sketch = drawn(&["a  b   c", "   d s e"])
            .way("abc", FOOTWAY)
            .way("bd", link);
        let project = built(sketch.way("dse", &format!("railway=platform {platform}")));
        assert!(project.can_walk("default", "a", "s") && !project.can_walk("wheelchair", "a", "s"));
    }
}

#[test]
fn a_platform_that_no_path_leads_to_is_linked_to_the_nearest_street() {
    let street = format!("a{}b", " ".repeat(100));
    let sketch = drawn(&[&street, "", "", "c s d"]).way("ab", "highway=residential");
    assert!(built(sketch.way("csd", "railway=platform")).can_walk("default", "s", "b"));
}

#[test]
fn a_point_above_a_tunnel_starts_on_the_surface() {
    let sketch = drawn(&["a   x   b", "c   p   d"])
        .way("axb", FOOTWAY)
        .way("ac", "highway=steps");
    let project = built(sketch.way("cd", "highway=footway tunnel=yes"));
    assert_near(
        project.walk("default", "p", "x").get("distance"),
        STEP[1],
        0.2,
    );
}
