//! `mimport:shards`: what reruns, and how the tree changes.

use mimport::maps::geo::Point;
use xxhash_rust::xxh3::Xxh3;

use super::{Drawing, centre, names_in, row, shards_in, tile};
use crate::support::{Space, repository};

fn project(map: &Drawing, rest: &str) -> Space {
    let space = Space::with_config(&format!(
        "include = ['mimport:shards']\ninputs.osm = 'map.osm'\n{rest}"
    ));
    space.write("map.osm", map.xml());
    space
}

const SLIPPY: &str = "rules.shards.with.sharding = 'slippy@10'\n";

/// A road through twelve shards, one way from each into the next. The node 6 is moved north.
fn road(moved: i32) -> Drawing {
    (0..12).fold(Drawing::default(), |map, east| {
        let (id, at) = (east.into(), centre(tile(east, 0)));
        let lat = at.lat + moved * i32::from(east == 6);
        map.node(id, Point { lat, ..at })
            .way(id, &[id, id + 1], "highway=primary")
    })
}

#[test]
fn moving_one_node_reruns_only_the_shards_near_it() {
    let count = "[rules.size]\neach = '@complete'\nin = '@complete/{item}'\nout = 'n'\nrun = 'wc -c < {in} > {out}'";
    let space = project(&road(0), &format!("{SLIPPY}{count}"));
    assert_eq!(space.build(&[]).len(), 25);
    space.write("map.osm", road(100).xml());
    let near = |rule: &str| [4, 5, 6, 7, 8].map(|east| format!("{rule}/{}", tile(east, 0)));
    let expected = [&near("complete")[..], &["shards".into()], &near("size")].concat();
    assert_eq!(space.build(&[]), expected);

    // A shard that appears far away changes the tree, and no other shard.
    space.write("map.osm", road(100).node(99, centre(tile(90, 9))).xml());
    assert_eq!(
        space.build(&[]),
        ["complete/10-640-344", "shards", "size/10-640-344"]
    );
}

#[test]
fn a_completed_shard_is_stale_when_one_that_it_missed_appears() {
    let (cut, space) = (row().cut(), Space::new());
    space.write(
        "import.toml",
        "[rules.a]\nstep = 'complete'\nin = 'some/10-550-335.osm.pbf'",
    );
    let add = |name: &str| {
        space
            .copy(&cut.path(name), &format!("some/{name}"))
            .build(&[])
    };
    let ways = || {
        names_in(&space.path("data/a/10-550-335.osm.pbf"))
            .split_once(" w")
            .unwrap()
            .1
            .to_owned()
    };
    space.copy(&cut.path("tree.txt"), "some/tree.txt");
    assert_eq!(
        (add("10-550-335.osm.pbf").len(), ways()),
        (1, "12 w50".into())
    );
    assert_eq!(add("10-552-335.osm.pbf").len(), 0);
    assert_eq!(
        (add("10-551-335.osm.pbf").len(), ways()),
        (1, "12 w23 w50".into())
    );
}

#[test]
fn options_choose_what_is_followed_and_kept() {
    let map = row().way(6, &[6], "").relation(1, "w12 w23", "type=route");
    let space = map.cut();
    let complete = |options: &[&str]| {
        let mut args = vec![
            "step",
            "complete",
            "--in",
            "10-550-335.osm.pbf",
            "--out",
            "out",
        ];
        args.extend(options.iter().flat_map(|option| ["--with", option]));
        space.run(&args).success();
        let names = names_in(&space.path("out/10-550-335.osm.pbf"));
        Vec::from_iter(names.split(' ').filter(|name| name.starts_with('w'))).join(" ")
    };
    assert_eq!(complete(&[]), "w6 w12 w23 w50");
    assert_eq!(complete(&["follow=['natural=water']"]), "w6 w12 w50");
    assert_eq!(complete(&["follow=['type=route']"]), "w12 w23 w34 w50");
    assert_eq!(complete(&["follow=[]"]), "w12 w50");
    assert_eq!(
        complete(&["keep=['highway']", "indefinite=true"]),
        "w12 w23 w34"
    );
    assert_eq!(
        complete(&["indefinite=true", "max_distance=1000"]),
        "w6 w12 w23 w50"
    );
    assert_eq!(complete(&["keep=['shop']"]), "");
}

#[test]
fn the_tree_stays_while_it_is_roughly_balanced() {
    let spread = |count: i32| {
        let (from, to) = (centre(tile(0, 0)), centre(tile(40, 30)));
        let at = |id: i32| from.toward(to, f64::from(id) * 0.618 % 1.0);
        (0..count).fold(Drawing::default(), |map, id| map.node(id.into(), at(id)))
    };
    let space = project(&spread(400), "rules.shards.with.max_nodes = 100");
    let tree = |count: i32| {
        space
            .write("map.osm", spread(count).xml())
            .build(&["shards"]);
        space.read("data/shards/tree.txt")
    };
    let largest = || {
        let shards = space.read_json("data/shards/shards.geojson");
        let shards = shards["features"].as_array().unwrap().iter();
        shards
            .map(|it| it["properties"]["nodes"].as_u64().unwrap())
            .max()
            .unwrap()
    };
    let first = tree(400);
    assert!(largest() <= 100);
    assert_eq!([tree(700), tree(250), tree(700)], [first.as_str(); 3]);
    assert!(largest() > 100);

    // The tree alone makes the same shards anywhere.
    let other = project(
        &spread(700),
        "rules.shards.with.sharding = 'dynamic@kept.txt'",
    );
    other.write("kept.txt", &first).build(&["shards"]);
    assert_eq!(
        shards_in(&other, "data/shards"),
        shards_in(&space, "data/shards")
    );
    assert_eq!(
        other.write("kept.txt", "0-0-0").build(&["shards"]),
        ["shards"]
    );

    space.run(&["clean", "shards"]).success();
    let fresh = tree(700);
    assert!(fresh != first && largest() <= 100);
    let forgetful = project(
        &spread(400),
        "rules.shards.with = { max_nodes = 100, last = '' }",
    );
    forgetful.build(&["shards"]);
    forgetful
        .write("map.osm", spread(700).xml())
        .build(&["shards"]);
    assert_eq!(forgetful.read("data/shards/tree.txt"), fresh);
    assert!(tree(3000).len() > first.len() && largest() <= 200);
    assert_eq!(tree(40), "0-0-0\n");
}

#[test]
fn another_limit_starts_a_new_tree() {
    let space = project(
        &row(),
        "vars.limit = 9\nrules.shards.with.max_nodes = '{vars.limit}'",
    );
    space.build(&["shards"]);
    assert_eq!(space.read("data/shards/tree.txt"), "0-0-0\n");
    space.build(&["shards", "--set", "vars.limit=6"]);
    assert!(shards_in(&space, "data/shards").len() > 1);
}

#[test]
fn wrong_options_are_explained() {
    let with = |sharding: &str| {
        let space = project(
            &row(),
            &format!("rules.shards.with.sharding = '{sharding}'"),
        );
        space.write("bad.txt", "0-0-0+\n2-0-0").run(&["build"])
    };
    with("geohash@4").exits(2).says("`slippy@ZOOM`");
    with("slippy@19").exits(2).says("the highest zoom is 18");
    with("dynamic@bad.txt")
        .exits(1)
        .says("bad.txt")
        .says("line 2");
    with("dynamic@none.txt").exits(1).says("none.txt");
    with("dynamic@./data/shards/tree.txt")
        .exits(1)
        .says("copy it into the project");
}

#[test]
fn tags_in_osmiums_spelling_are_understood_or_corrected() {
    let with = |option: &str| project(&row(), &format!("{SLIPPY}rules.complete.with.{option}"));
    for (option, correction) in [
        ("keep = ['w/highway']", "write `highway`"),
        ("follow = ['wr/type=route']", "write `type=route`"),
        ("keep = ['highway,railway']", "list each key"),
        ("keep = ['highway!=path']", "list each key"),
        ("keep = []", "leave `keep` out"),
    ] {
        with(option).run(&["build"]).exits(2).says(correction);
    }
    let space = with("keep = ['highway=secondary, primary']");
    space.build(&[]);
    let path = space.path("data/complete/10-550-335/10-550-335.osm.pbf");
    assert_eq!(names_in(&path), "n1 n2 n3 w12 w23");
}

#[test]
fn the_highest_id_is_kept() {
    let at = centre(tile(0, 0));
    let space = project(&Drawing::default().node(-1, at).node(i64::MAX, at), SLIPPY);
    space.build(&[]);
    for file in ["shards/10-550-335", "complete/10-550-335/10-550-335"] {
        let path = space.path(&format!("data/{file}.osm.pbf"));
        assert_eq!(names_in(&path), "n-1 n9223372036854775807");
    }
}

/// If this fails, raise the version of the step whose hash differs, and then update the line.
#[test]
fn a_steps_bytes_change_only_with_its_version() {
    for threads in ["1", "3"] {
        let space = project(&row(), "rules.shards.with.max_nodes = 40");
        space
            .copy(&repository("examples/town/town.osm"), "map.osm")
            .build(&["-j", threads]);
        let steps = space.run(&["step", "--json"]).success().json();
        let found = ["shards", "complete"].map(|name| {
            let mut hash = Xxh3::new();
            let files = space.tree(&format!("data/{name}")).into_iter();
            files
                .filter(|it| !it.0.ends_with(".finished"))
                .for_each(|it| hash.update(&it.1));
            let mut steps = steps["steps"].as_array().unwrap().iter();
            let version = &steps.find(|step| step["name"] == name).unwrap()["version"];
            format!("{name} {version} {:016x}", hash.digest())
        });
        assert_eq!(
            found,
            ["shards 1 ff8abfcccd6c0758", "complete 2 2c8d108ece3e0f5f"]
        );
    }
}
