//! The arguments and the output of `query walk`, and users' own profiles.

use super::*;
use crate::support::Space;

fn stairs() -> Project {
    let sketch = drawn(&["a    b c"]).way("ab", FOOTWAY);
    built(sketch.way("bc", "highway=steps step_count=10"))
}

#[test]
fn pairs_get_all_results_and_empty_cells_without_a_route() {
    let project = stairs();
    let pairs = "name;FROM_LAT;from_lon;to_lat;to_lon\r\nup;0;0;0;0,0007\r\n\r\nfar;0;0;5;5\r\nsame;0;0;0;0\r\n";
    project.space.write("pairs.csv", pairs);
    let run = project
        .space
        .run(&["query", "walk", "--pairs", "pairs.csv"])
        .success();
    assert_eq!(
        run.says("5,5 is too far from any street").stdout,
        "name,from_lat,from_lon,to_lat,to_lon,duration,distance,ascent,descent,steps,crossings\n\
         up,0,0,0,0.0007,60.2,78,0,0,10,0\nfar,0,0,5,5,,,,,,\nsame,0,0,0,0,0,0,0,0,0,0\n"
    );
}

#[test]
fn a_far_point_and_an_unknown_profile_get_a_message() {
    let project = stairs();
    project
        .space
        .run(&["query", "walk", "0,0", "-0.1,0"])
        .exits(1)
        .says("too far");
    project
        .space
        .run(&["query", "walk", "0,0", "-0.1,0", "--radius", "20000"])
        .success();
    project
        .ask_walk("pram", "a", "b")
        .exits(2)
        .says("one of default, wheelchair");
}

#[test]
fn own_profiles_apply_without_a_build_and_from_any_folder() {
    let project = stairs();
    let space = &project.space;
    space.write(
        "walking/slow.toml",
        "\u{feff}extends = 'default'\r\nspeed = 2.5\r\n",
    );
    let seconds = |profile| project.walk(profile, "a", "b").get("duration");
    assert_near(seconds("slow"), 2.0 * seconds("default"), 0.2);
    assert_eq!(seconds("walking/slow.toml"), seconds("slow"));
    let args = ["query", "walk", "--profile", "slow", "0,0", "0,0.0005"];
    Run::of(space.command(&args).current_dir(space.path("data"))).success();

    for (text, message) in [
        ("extends = 'default'\nsped = 3", "line 2"),
        ("extends = 'default'\navoid = ['stairs']", "`steps`"),
        ("extends = 'default'\nclimb.up = -1", "from 0 to"),
        ("avoid = ['steps']", "needs a `speed`"),
    ] {
        space.write("walking/slow.toml", text);
        project.ask_walk("slow", "a", "b").exits(2).says(message);
    }
}

#[test]
fn a_walk_crosses_the_antimeridian() {
    let space = Space::with_config("include = ['mimport:transit']\ninputs.osm = 'map.osm'");
    let map = "<osm><node id='1' lat='0' lon='179.999'/><node id='2' lat='0' lon='-180'/>\
        <node id='3' lat='0' lon='-179.999'/><way id='1'><nd ref='1'/><nd ref='2'/><nd ref='3'/>\
        <tag k='highway' v='residential'/></way></osm>";
    space.write("map.osm", map).build(&["ppr"]);
    let walk = space
        .run(&["query", "walk", "0,179.999", "0,-179.999"])
        .success();
    // Each end is 2.5 m from the sidewalk.
    assert_near(Walk(walk.json()).get("distance"), 20.0 * STEP[0] + 5.0, 0.3);
}
