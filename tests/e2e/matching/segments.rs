//! How roads are cut into segments, and how these are named.

use serde_json::json;

use super::{avenue, built, segments_of};
use crate::streets::sketch::Sketch;

const ONE_WAY: &str = "highway=primary oneway=yes";

/// The nodes of all segments, sorted.
fn cut(sketch: Sketch) -> String {
    let mut all = Vec::from_iter(segments_of(&built(sketch)).into_iter().map(|it| it.0));
    all.sort();
    all.join(" ")
}

#[test]
fn ways_merge_up_to_junctions_and_local_roads_interrupt_only_each_other() {
    let sketch = Sketch::new(&["abcde", "  fg", " hi"])
        .way("ab", ONE_WAY)
        .way("bcde", &format!("{ONE_WAY} bridge=yes"))
        .way("dg", "highway=secondary oneway=-1")
        .streets("cfi")
        .way("fh", "highway=residential oneway=yes");
    assert_eq!(cut(sketch.clone()), "abcd cf de fc fh fi gd if");
    let all = segments_of(&built(sketch));
    let of = |nodes: &str| &all.iter().find(|it| it.0 == nodes).unwrap().1;
    assert_eq!(of("abcd")["way_ids"], json!([1, 2]));
    assert_eq!(of("abcd")["length"], 334);
    // A segment is in the tile where it starts, and `g` is south of the equator.
    for (nodes, level, tile) in [
        ("abcd", 0, 22 * 90 + 45),
        ("gd", 1, 89 * 360 + 180),
        ("cf", 2, 360 * 1440 + 720),
    ] {
        let id = of(nodes)["segment_id"].as_u64().unwrap();
        assert_eq!((id & 7, id >> 3 & 0x3f_ffff, id >> 46), (level, tile, 0));
        assert_eq!(
            (&of(nodes)["level"], &of(nodes)["tile"]),
            (&json!(level), &json!(tile))
        );
    }
}

#[test]
fn only_roads_for_motor_vehicles_have_segments() {
    let sketch = Sketch::new(&["ab cd ef gh ij kl mn", "op", " q"])
        .way("ab", "highway=service")
        .way("cd", "highway=cycleway")
        .way("ef", "route=ferry motor_vehicle=yes")
        .way("gh", "highway=residential access=no")
        .way("ij", "highway=residential access=no bus=yes oneway=yes")
        .way("kl", "highway=residential service=driveway")
        .way("mn", "highway=motorway")
        .streets("opqo");
    assert_eq!(cut(sketch), "ij mn");
    assert_eq!(cut(Sketch::new(&["ab"]).scaled(0.04).streets("ab")), "");
}

#[test]
fn the_insides_of_junctions_have_none() {
    let roundabout = Sketch::new(&["  c", "ab de", "  f"])
        .way("ab", ONE_WAY)
        .way("bfdcb", "highway=primary junction=roundabout")
        .way("de", ONE_WAY);
    assert_eq!(cut(roundabout), "ab de");
    let slip_road = |tags: &str| {
        let sketch = Sketch::new(&["abc", "  d", "  e"]).way("abcde", ONE_WAY);
        sketch.way("bd", &format!("highway=primary_link oneway=yes {tags}"))
    };
    assert_eq!(cut(slip_road("")), "ab bcd de");
    assert_eq!(cut(slip_road("destination=Town")), "ab bcd bd de");
    assert_eq!(
        cut(slip_road("").node('b', "highway=motorway_junction")),
        "ab bcd bd de"
    );
    assert_eq!(cut(slip_road("").scaled(2.0)), "ab bcd bd de");
    let divided = |scale| {
        let sketch = Sketch::new(&["  g", "a b c", "d e f", "  h"]).scaled(scale);
        sketch
            .way("cba", ONE_WAY)
            .way("def", ONE_WAY)
            .way("gbeh", "highway=secondary")
    };
    assert_eq!(cut(divided(0.25)), "ba bg cb de ef eh gb he");
    assert_eq!(cut(divided(0.5)), "ba be bg cb de eb ef eh gb he");
}

#[test]
fn no_segment_reaches_a_kilometre() {
    let sketch = Sketch::new(&["a   b   c   d                    e"]);
    let ways = ["ab", "bc", "cd", "de"].into_iter();
    let all = segments_of(&built(ways.fold(sketch, |it, way| it.way(way, ONE_WAY))));
    let mut all = Vec::from_iter(all.iter().map(|it| format!("{} {}", it.0, it.1["length"])));
    all.sort();
    assert_eq!(all, [" 779", "abc 891", "cd 445", "d 779", "e 779"]);
}

#[test]
fn a_ring_is_one_segment_each_way_with_ids_of_its_own() {
    let ring = Sketch::new(&["ab", "dc"]).way("abcda", "highway=secondary");
    let all = segments_of(&built(ring));
    assert_eq!(all.len(), 2);
    assert_ne!(all[0].1["segment_id"], all[1].1["segment_id"]);
}

#[test]
fn an_id_changes_only_with_the_ends_of_its_segment() {
    let before = segments_of(&built(avenue()));
    let changed = avenue().shift("d", 0.0001).way("hm", "highway=tertiary");
    let after = segments_of(&built(changed));
    let is_kept = |(nodes, old): &&(String, serde_json::Value)| {
        let mut after = after.iter();
        after.any(|new| new.0 == *nodes && new.1["segment_id"] == old["segment_id"])
    };
    let mut lost = Vec::from_iter(before.iter().filter(|it| !is_kept(it)).map(|it| &it.0));
    lost.sort();
    assert_eq!(lost, ["bh", "hb"]);
}
