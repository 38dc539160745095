//! What a shard holds.

use std::collections::BTreeSet;
use std::process::Command;

use mimport::maps::geo::Point;
use mimport::maps::osm::Source;
use mimport::maps::shards::{Shard, Slippy};

use super::{Drawing, centre, merged, names_in, objects, objects_in, point, row, shards_in, tile};
use crate::support::{BINARY, Run, Space};

fn held(space: &Space, shard: Shard) -> String {
    names_in(&space.path(&shard.file_name()))
}

#[test]
fn a_way_is_whole_in_every_shard_that_it_touches_even_without_a_node_there() {
    let map = Drawing::default()
        .node(1, centre(tile(0, 0)))
        .node(2, centre(tile(2, 0)));
    let space = map.node(3, centre(tile(2, 0))).way(9, &[1, 2], "").cut();
    let found = [0, 1, 2].map(|east| held(&space, tile(east, 0)));
    assert_eq!(found, ["n1 n2 w9", "n1 n2 w9", "n1 n2 n3 w9"]);
    assert_eq!(shards_in(&space, ".").len(), 3);
    let listed = &space.read_json("shards.geojson")["features"][2]["properties"];
    assert_eq!(
        (&listed["shard"], &listed["nodes"]),
        (&"10-552-335".into(), &3.into())
    );
}

#[test]
fn a_relation_is_with_its_members_and_so_are_those_above_it_even_in_a_loop() {
    let map = row()
        .relation(1, "r2", "")
        .relation(2, "w34 r1 w999", "")
        .relation(3, "n2", "");
    let space = map.cut();
    assert_eq!(held(&space, tile(0, 0)), "n1 n2 n5 n6 n7 w12 w50");
    assert_eq!(held(&space, tile(1, 0)), "n1 n2 n3 w12 w23 r3");
    assert_eq!(held(&space, tile(3, 0)), "n3 n4 w34 r1 r2");
}

#[test]
fn what_has_no_position_is_with_the_first_node() {
    let map = Drawing::default()
        .node(1, centre(tile(5, 0)))
        .node(2, centre(tile(0, 0)));
    let map = map.way(1, &[8, 9], "").way(2, &[], "").way(3, &[9, 2], "");
    let space = map
        .relation(1, "n9", "")
        .relation(2, "r1 n2", "")
        .relation(3, "", "")
        .cut();
    assert_eq!(held(&space, tile(5, 0)), "n1 w1 w2 r1 r2 r3");
    assert_eq!(held(&space, tile(0, 0)), "n2 w3 r2");
}

#[test]
fn unsorted_and_negative_ids_come_out_in_osmiums_order() {
    let ids = [70_000, -2, i64::MAX, 0, 1, i64::MIN + 1, -1];
    let map = Drawing::default().way(5, &[1, -2], "").way(-5, &[0, 1], "");
    let map = ids
        .into_iter()
        .fold(map, |map, id| map.node(id, centre(tile(0, 0))));
    let expected = format!(
        "n0 n-1 n-2 n{} n1 n70000 n{} w-5 w5",
        i64::MIN + 1,
        i64::MAX
    );
    assert_eq!(held(&map.cut(), tile(0, 0)), expected);
}

#[test]
fn a_way_over_the_antimeridian_or_near_a_pole_takes_the_short_way() {
    let places = ["10,179.9", "10,-179.9", "90,0.1", "86,0.1", "-90,180"];
    let map = (1..)
        .zip(places)
        .fold(Drawing::default(), |map, (id, at)| map.node(id, point(at)));
    let space = map.way(1, &[1, 2], "").way(2, &[3, 4], "").cut();
    let shards = Vec::from_iter(shards_in(&space, ".").keys().map(Shard::to_string));
    assert_eq!(
        shards,
        ["10-0-483", "10-512-0", "10-1023-483", "10-1023-1023"]
    );
}

#[test]
fn tags_metadata_and_positions_on_ways_are_kept() {
    let xml = r#"<osm>
      <node id="1" lat="1" lon="1" version="3" timestamp="2020-01-02T03:04:05Z" changeset="9876543210" uid="7" user="Zoë">
        <tag k="" v=""/><tag k="name" v="a&#10;b"/></node>
      <node id="2" lat="1" lon="1.0000001"/>
      <node id="3" lat="2" lon="2" version="1" timestamp="1969-01-01T00:00:00Z"/>
      <way id="1" version="2" user="Zoë"><nd ref="1"/><nd ref="1"/><nd ref="2"/></way>
      <way id="2"><nd ref="8" lat="3" lon="3"/><nd ref="9"/></way>
      <relation id="1" uid="5"><member type="way" ref="2" role=""/><tag k="a" v="a"/></relation>
    </osm>"#;
    let space = Space::new();
    space.write("map.osm", xml);
    let args = [
        "step",
        "shards",
        "--in",
        "map.osm",
        "--with",
        "sharding=slippy@10",
        "--out",
        "out",
    ];
    space.run(&args).success();
    let source = objects_in(&space.path("map.osm"));
    assert!(
        source[0]
            .1
            .contains("timestamp: 1577934245, changeset: 9876543210, uid: 7, user: \"Zoë\"")
    );
    assert_eq!(merged(&space, "out"), BTreeSet::from_iter(source));
    assert_eq!(shards_in(&space, "out").len(), 3);
}

#[test]
fn of_overlapping_maps_only_the_newest_version_is_anywhere() {
    let map = |version: u32, east: i32, nodes: &[i64]| {
        let [lon, lat] = centre(tile(east, 0)).coordinates();
        let attributes = format!(r#"id="1" version="{version}" lat="{lat}" lon="{lon}""#);
        let map = Drawing::default().object("node", &attributes, "", "");
        map.node(2, centre(tile(0, 0))).way(1, nodes, "").xml()
    };
    let space = Space::new();
    space
        .write("new.osm", map(2, 0, &[2]))
        .write("old.osm", map(1, 4, &[1, 2]));
    for (out, first, second) in [("a", "new.osm", "old.osm"), ("b", "old.osm", "new.osm")] {
        let args = [
            "step",
            "shards",
            "--with",
            "sharding=slippy@10",
            "--out",
            out,
        ];
        space
            .run(&[&args[..], &["--in", first, "--in", second]].concat())
            .success();
    }
    assert_eq!(space.tree("a"), space.tree("b"));
    assert_eq!(
        Vec::from_iter(shards_in(&space, "a").into_keys()),
        [tile(0, 0)]
    );
    assert!(
        merged(&space, "a")
            .iter()
            .any(|it| it.0 == "w1" && it.1.contains("[1, 2]"))
    );
}

/// Untagged nodes without ways are what a cut-off file looks like, too.
#[test]
fn many_blocks_in_any_order_give_the_same_bytes_and_a_cut_off_shard_is_seen() {
    let draw = |stride: i64| {
        let ids = (0..90_001).map(|index| index * stride % 90_001 + 1);
        let at = |id: i64| Point {
            lat: 1000 + id as i32,
            lon: (id % 2 * 2 - 1) as i32,
        };
        ids.fold(Drawing::default(), |map, id| map.node(id, at(id)))
            .xml()
    };
    let space = Space::new();
    for (out, stride, threads) in [("a", 1, "3"), ("b", 4099, "1")] {
        space.write("map.osm", draw(stride));
        space
            .run(&[
                "step", "shards", "--in", "map.osm", "--out", out, "-j", threads,
            ])
            .success();
    }
    assert!(space.tree("a") == space.tree("b"));
    let bytes = shards_in(&space, "a").pop_first().unwrap().1;
    assert_eq!(
        objects(&Source::from_bytes("whole", bytes.clone()).unwrap()).len(),
        45_000
    );
    let last_block = bytes.windows(7).rposition(|it| it == b"OSMData").unwrap() - 6;
    let error = Source::from_bytes("part", bytes[..last_block].to_vec())
        .err()
        .unwrap();
    assert!(format!("{error:#}").contains("truncated"));
}

#[test]
fn a_shards_bytes_do_not_depend_on_the_rest_of_the_map() {
    let more = row()
        .node(0, centre(tile(3, 0)))
        .way(1, &[0, 4], "name=First highway=track");
    let (before, after) = (shards_in(&row().cut(), "."), shards_in(&more.cut(), "."));
    let changed = before.keys().filter(|shard| before[shard] != after[shard]);
    assert_eq!(Vec::from_iter(changed), [&tile(3, 0)]);
}

#[test]
fn thousands_of_shards_need_few_file_handles() {
    let at = |id: i32| centre(tile(id % 50, id / 50));
    let map = (0..2000).fold(Drawing::default(), |map, id| map.node(id.into(), at(id)));
    let space = Space::new();
    space.write("map.osm", map.xml());
    let script = r#"ulimit -n 32; exec "$0" step shards --in map.osm --with sharding=slippy@10 --out out -j 4"#;
    let mut command = Command::new("bash");
    Run::of(
        command
            .args(["-c", script, BINARY])
            .current_dir(space.root()),
    )
    .success();
    assert_eq!(space.read_json("out/report.json")["shards"], 2000);
    assert_eq!(space.tree("out").len(), 2003);
}

#[test]
fn the_written_tree_gives_the_same_shards_again() {
    let first = row().cut_by(&Slippy::new(12).unwrap());
    let tree = mimport::maps::shards::Folder::new(first.root())
        .sharding()
        .unwrap();
    assert_eq!(row().cut_by(&tree).tree("."), first.tree("."));
}
