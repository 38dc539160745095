//! Shards of real maps, judged by osmium and OSRM. Only small maps are cut unless
//! `MIMPORT_ALL_MAPS` is set.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use libtest_mimic::Trial;

use crate::needs::{Need, data, trial};
use crate::support::{Run, Space, repository};

const OSMIUM: &[Need] = &[Need::Data, Need::Program("osmium")];

/// With every kind of metadata, order and encoding, and with missing nodes and repeated relations.
const MAPS: [&str; 8] = [
    "osm/baltimore-unsorted",
    "osm/encodings/monaco-locations-on-ways",
    "cities/cobb-county/cobb-county",
    "osm/malta",
    "osm/andorra",
    "osm/encodings/monaco-nondense",
    "cities/milan/milan",
    "cities/helsinki/helsinki",
];

pub fn trials() -> Vec<Trial> {
    let count = std::env::var_os("MIMPORT_ALL_MAPS").map_or(3, |_| MAPS.len());
    let merges = MAPS.into_iter().take(count).map(|map| {
        let name = format!("shards::merged_again_they_are_the_source::{map}");
        trial(&name, OSMIUM, move || merged_again(map))
    });
    let python = [
        Need::Data,
        Need::Program("osmium"),
        Need::Program("python3"),
    ];
    let osrm = [Need::Data, Need::Program("osrm-extract")];
    let others = [
        trial(
            "shards::dead_ends_are_those_of_the_whole_map",
            &python,
            dead_ends,
        ),
        trial(
            "shards::a_road_that_is_clipped_is_no_dead_end",
            &python[1..],
            clipped,
        ),
        trial(
            "shards::nodes_without_a_position_are_kept",
            &OSMIUM[1..],
            without_position,
        ),
        trial("shards::osrm_reads_a_completed_shard", &osrm, osrm_reads),
    ];
    merges.chain(others).collect()
}

fn shell(space: &Space, script: &str) -> String {
    let mut command = Command::new("bash");
    command.args(["-euo", "pipefail", "-c", script]);
    Run::of(command.current_dir(space.root())).success().stdout
}

fn project(map: &Path, with: &str) -> Space {
    let space = Space::with_config(&format!(
        "include = ['mimport:shards']\ninputs.osm = 'map.osm.pbf'\nrules.shards.with.{with}"
    ));
    space.copy(map, "map.osm.pbf");
    space
}

/// `osmium merge` refuses files that are not sorted.
const COMPARE: &str = "osmium sort map.osm.pbf -f opl,locations_on_ways=true | uniq > source.opl
    osmium merge data/shards/*.osm.pbf -f opl,locations_on_ways=true | cmp - source.opl";

fn merged_again(map: &str) {
    let limit = if map.ends_with("on-ways") { 500 } else { 8000 };
    let space = project(
        &data(&format!("{map}.osm.pbf")),
        &format!("max_nodes = {limit}"),
    );
    space.build(&["shards"]);
    assert!(space.read_json("data/shards/report.json")["shards"].as_u64() > Some(2));
    shell(&space, COMPARE);
}

fn without_position() {
    let space = project(
        &repository("examples/town/town.osm"),
        "sharding = 'slippy@4'",
    );
    space.write(
        "map.opl",
        "n-1 x100 y1\nn1 Ta=b\nn2 x1 y1\nw1 Nn2,n1\nr1 Mn1@\n",
    );
    shell(&space, "osmium cat -O map.opl -o map.osm.pbf");
    assert_eq!(
        space.build(&[]),
        ["complete/4-12-7", "complete/4-8-7", "shards"]
    );
    shell(&space, COMPARE);
    shell(&space, "osmium check-refs data/shards/4-8-7.osm.pbf");
}

fn dead_ends() {
    let space = Space::new();
    space.copy(&repository("examples/shards"), ".");
    space.copy(&data("cities/sao-paulo/sao-paulo.osm.pbf"), "map.osm.pbf");
    let config = space.read("import.toml") + "\n[rules.shards.with]\nmax_nodes = 5000\n";
    let found = |config: &str| {
        space.write("import.toml", config).build(&[]);
        let lines = space.read("data/merged/dead-ends.csv");
        BTreeSet::from_iter(lines.lines().skip(1).map(String::from))
    };
    let whole = shell(&space, "python3 dead_ends.py map.osm.pbf map.osm.pbf");
    let whole = BTreeSet::from_iter(whole.lines().map(String::from));
    assert!(whole.len() > 100);
    assert_eq!(found(&config), whole);
    let without_neighbours = found(&config.replace("keep = [\"highway\"]", "follow = []"));
    assert!(without_neighbours.is_superset(&whole) && without_neighbours.len() > whole.len() + 50);
}

fn clipped() {
    let space = Space::new();
    space.copy(&repository("examples/shards"), ".");
    let config = space.read("import.toml") + "\n[rules.shards.with]\nsharding = 'slippy@4'\n";
    let map = "n1 x1 y1\nn3 x100 y1\nw1 Thighway=path Nn1,n2\nw2 Thighway=path Nn2,n3\n";
    space.write("import.toml", config).write("map.opl", map);
    shell(&space, "osmium cat map.opl -o map.osm.pbf");
    space.build(&[]);
    assert_eq!(
        space.read("data/merged/dead-ends.csv"),
        "way,node\n1,1\n2,3\n"
    );
}

fn osrm_reads() {
    let space = project(
        &data("osm/encodings/monaco-zlib.osm.pbf"),
        "sharding = 'slippy@13'",
    );
    space.build(&["complete/13-4264-2987"]);
    let profile = "api_version = 4
        return {
          setup = function() return { properties = { weight_name = 'duration' } } end,
          process_way = function(_, way, result)
            if way:get_value_by_key('highway') then
              result.forward_mode, result.forward_speed = mode.driving, 30
            end
          end,
        }";
    space.write("roads.lua", profile);
    for file in ["shards/13-4264-2987", "complete/13-4264-2987/13-4264-2987"] {
        space.copy(&space.path(&format!("data/{file}.osm.pbf")), "part.osm.pbf");
        shell(
            &space,
            "rm -f part.osrm*; osrm-extract -p roads.lua part.osm.pbf; test -s part.osrm.ebg",
        );
    }
}
