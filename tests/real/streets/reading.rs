//! The reader on PBF files in all their forms.

use std::fs;
use std::path::Path;
use std::process::Command;

use libtest_mimic::Trial;
use mimport::maps::osm::{Block, Source};

use super::map;
use super::shared::output;
use crate::needs::{Need, data, trial};
use crate::support::{Run, Space};

pub fn trials() -> Vec<Trial> {
    let with_osmium = [Need::Data, Need::Program("osmium")];
    vec![
        trial(
            "streets::all_encodings_give_one_graph",
            &[Need::Data],
            all_encodings_give_one_graph,
        ),
        trial(
            "streets::rewritten_maps_give_one_graph",
            &with_osmium,
            rewritten_maps_give_one_graph,
        ),
        trial(
            "streets::a_cut_or_history_file_is_refused",
            &with_osmium,
            a_cut_or_history_file_is_refused,
        ),
        trial(
            "streets::a_damaged_file_causes_no_panic",
            &[Need::Data],
            a_damaged_file_causes_no_panic,
        ),
    ]
}

fn streets(space: &Space, maps: &[&Path]) -> Run {
    let mut command = space.command(&["step", "streets", "--with", "profile=car", "--out", "out"]);
    for map in maps {
        command.arg("--in").arg(map);
    }
    Run::of(&mut command)
}

fn graph(maps: &[&Path]) -> Vec<u8> {
    let space = Space::new();
    streets(&space, maps).success();
    fs::read(space.path("out/streets.bin")).unwrap()
}

fn osmium(space: &Space, args: &str, map: &Path) {
    output(
        Command::new("osmium")
            .args(args.split(' '))
            .arg(map)
            .current_dir(space.root()),
    );
}

fn all_encodings_give_one_graph() {
    let graph = |encoding| graph(&[&map(&format!("osm/encodings/monaco-{encoding}"))]);
    let expected = graph("zlib");
    assert!(expected.len() > 100_000);
    for encoding in ["lz4", "raw", "nondense", "locations-on-ways"] {
        assert!(graph(encoding) == expected, "{encoding}");
    }
}

fn rewritten_maps_give_one_graph() {
    let (space, unsorted) = (Space::new(), map("osm/baltimore-unsorted"));
    let (expected, sorted) = (graph(&[&unsorted]), space.path("sorted.pbf"));
    osmium(&space, "sort -o sorted.pbf", &unsorted);
    osmium(&space, "cat -f osm -o xml", &unsorted);
    osmium(&space, "cat -t node -o nodes.pbf", &sorted);
    osmium(&space, "cat -t way -t relation -o ways.pbf", &sorted);
    osmium(
        &space,
        "cat -o backward.pbf ways.pbf",
        &space.path("nodes.pbf"),
    );
    osmium(
        &space,
        "extract -b -180,-90,-76.58,90 -s simple -o west.pbf",
        &sorted,
    );
    osmium(&space, "extract -b -76.59,-90,0,90 -o east.pbf", &sorted);
    for names in [
        &["sorted.pbf"][..],
        &["xml"],
        &["backward.pbf"],
        &["west.pbf", "east.pbf"],
    ] {
        let paths: Vec<_> = names.iter().map(|name| space.path(name)).collect();
        assert!(
            graph(&paths.iter().map(|it| &**it).collect::<Vec<_>>()) == expected,
            "{names:?}"
        );
    }
    assert!(
        ["west.pbf", "east.pbf"]
            .iter()
            .all(|half| graph(&[&space.path(half)]).len() < expected.len())
    );
}

fn a_cut_or_history_file_is_refused() {
    let space = Space::new();
    streets(&space, &[&data("osm/encodings/tiny-history.osh.pbf")])
        .exits(1)
        .says("history file");

    osmium(&space, "cat -o whole.pbf", &map("osm/andorra"));
    let whole = fs::read(space.path("whole.pbf")).unwrap();
    let starts = memchr::memmem::find_iter(&whole, b"\x0a\x07OSMData").map(|header| header - 4);
    let starts: Vec<usize> = starts.collect();
    // A cut just before the last block, which holds the relations, leaves a whole map without them.
    let between = &starts[..starts.len() - 1];
    let inside = [
        1,
        3,
        10,
        starts[1] + 2,
        starts[1] + 9,
        whole.len() / 2,
        whole.len() - 1,
    ];
    for &end in between
        .iter()
        .step_by(9)
        .chain(&between[between.len() - 2..])
        .chain(&inside)
    {
        space.write("cut", &whole[..end]);
        streets(&space, &[Path::new("cut")])
            .exits(1)
            .says("cut: ")
            .says("truncated");
    }
}

fn a_damaged_file_causes_no_panic() {
    let space = Space::new();
    for name in ["raw-dense", "raw-nondense", "zlib-dense"] {
        let whole = fs::read(map(&format!("osm/encodings/tiny-{name}"))).unwrap();
        let mut refused = 0;
        for (position, change) in (0..whole.len()).flat_map(|it| [(it, 0x04), (it, 0xff)]) {
            let mut damaged = whole.clone();
            damaged[position] ^= change;
            let file = format!("{position}-{change}");
            let source = Source::open(&[space.write(&file, damaged).path(&file)]);
            let tags = |block: &Block| block.ways().flat_map(|way| way.tags.iter()).count();
            refused += usize::from(source.and_then(|source| source.map_blocks(tags)).is_err());
        }
        assert!(refused > whole.len() / 2);
    }
}
