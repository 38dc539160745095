//! The OSM reader, on maps that are awkward or faulty.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;

use super::sketch::{CONFIG, Sketch, assert_about, seconds_at};
use crate::pbf::{blob, field, number};
use crate::support::{Run, Space};

fn street() -> Sketch {
    Sketch::new(&["abcde"])
        .node('c', "highway=stop")
        .streets("abc cde")
}

fn graph_of(files: &[&[u8]]) -> Result<Vec<u8>, Run> {
    let space = Space::new();
    let names: Vec<String> = (0..files.len())
        .map(|index| format!("map{index}"))
        .collect();
    let mut args = vec!["step", "streets", "--with", "profile=car", "--out", "out"];
    for (name, content) in names.iter().zip(files) {
        space.write(name, content);
        args.extend(["--in", name]);
    }
    let run = space.run(&args);
    let graph = std::fs::read(space.path("out/streets.bin")).ok();
    graph.filter(|_| run.code == Some(0)).ok_or(run)
}

#[test]
fn order_encoding_and_overlap_make_no_difference() {
    let xml = street().xml();
    let expected = graph_of(&[xml.as_bytes()]).unwrap();
    let lines: Vec<&str> = xml.lines().filter(|line| !line.ends_with("osm>")).collect();
    let document = |lines: &[&str]| format!("<osm>{}</osm>", lines.concat()).into_bytes();
    let reversed: Vec<&str> = lines.iter().rev().copied().collect();
    let utf16 = format!("\u{feff}{xml}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect::<Vec<_>>();
    let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
    gzip.write_all(xml.as_bytes()).unwrap();
    let edited = xml.replace("<osm>", "<osm><way id='-1' action='delete'><nd ref='97'/><nd ref='101'/><tag k='highway' v='primary'/></way>");
    for file in [
        document(&reversed),
        utf16,
        gzip.finish().unwrap(),
        edited.into_bytes(),
    ] {
        assert!(graph_of(&[&file]).unwrap() == expected);
    }

    // Each extract has some of the nodes, and the second has clipped the first way.
    let west = document(&[&lines[..4], &lines[5..]].concat());
    let clipped = lines[5].replace("<nd ref='97'/>", "");
    let east = document(&[&lines[1..5], &[&clipped, lines[6]]].concat());
    assert!(graph_of(&[&west, &east]).unwrap() == expected);
    assert!(graph_of(&[&east, &west]).unwrap() == expected);
}

#[test]
fn ways_ahead_of_many_nodes_are_found() {
    let xml = street().xml();
    let filler: String = (1000..60_000)
        .map(|id| format!("<node id='{id}' lat='1' lon='1'/>"))
        .collect();
    let late = xml.replace("</osm>", &format!("{filler}</osm>"));
    assert!(graph_of(&[late.as_bytes()]).unwrap() == graph_of(&[xml.as_bytes()]).unwrap());
}

#[test]
fn a_gap_at_the_border_is_never_bridged() {
    let project = Sketch::new(&["ab cd"]).streets("abXcdY a aa").built("car");
    assert_eq!(project.path("car", "a", "b"), "ab");
    assert_eq!(project.path("car", "c", "d"), "cd");
    assert_eq!(project.path("car", "a", "d"), "");
}

#[test]
fn routes_cross_the_antimeridian() {
    let way = |id, a, b| {
        format!("<way id='{id}'><nd ref='{a}'/><nd ref='{b}'/><tag k='highway' v='primary'/></way>")
    };
    let lons = (1..).zip([179.99, 180.0, -180.0, -179.99]);
    let nodes: String = lons
        .map(|(id, lon)| format!("<node id='{id}' lat='0' lon='{lon}'/>"))
        .collect();
    for ways in [way(1, 1, 4), way(1, 1, 2) + &way(2, 3, 4)] {
        let space = Space::with_config(CONFIG);
        space
            .write("map.osm", format!("<osm>{nodes}{ways}</osm>"))
            .build(&["contract/car"]);
        let json = space
            .run(&["query", "route", "0.001,179.995", "0.001,-179.995"])
            .success()
            .json();
        assert_about(
            json["properties"]["duration"].as_f64().unwrap(),
            seconds_at(65.0, 10.0),
        );
        space
            .run(&["query", "route", "0,0", "0,179.995"])
            .exits(1)
            .says("too far");
    }
}

#[test]
fn every_truncation_is_an_error() {
    let xml = Sketch::new(&["ab"]).streets("ab").xml();
    for end in (1..xml.len() - 1).step_by(7) {
        graph_of(&[&xml.as_bytes()[..end]])
            .unwrap_err()
            .exits(1)
            .says("truncated");
    }
}

#[test]
fn what_is_not_a_map_of_one_date_is_refused() {
    for (text, message) in [
        ("", "map0: the file is empty"),
        ("stop_id,stop_name", "neither an OSM PBF file nor OSM XML"),
        ("<html></html>", "starts with <html>"),
        ("<osmChange></osmChange>", "file of changes"),
        ("<osm><node id='1' visible='false'/></osm>", "history file"),
        (
            "<osm><way id='1' version='1'/><way id='1' version='2'/></osm>",
            "history file",
        ),
        (
            "<osm>\n\n<node id='1' lat='x' lon='0'/></osm>",
            "map0: line 3: lat=\"x\"",
        ),
        (
            "<osm><node id='1' lat='95' lon='0'/></osm>",
            "not on the earth",
        ),
        (
            "<osm><remark>runtime error: Query timed out</remark></osm>",
            "incomplete",
        ),
        (
            &Sketch::default().streets("ab").xml(),
            "none of its streets' nodes",
        ),
    ] {
        graph_of(&[text.as_bytes()])
            .unwrap_err()
            .exits(1)
            .says(message);
    }
}

#[test]
fn a_newer_version_counts_even_if_the_profile_has_no_use_for_it() {
    let map = |version: u32, access: &str, except: &str| {
        let sketch = Sketch::new(&["abc", " d"]).streets("ab bc");
        let xml = sketch
            .way("bd", &format!("highway=residential access={access}"))
            .restriction(
                "ab b bc",
                &format!("restriction=no_straight_on except={except}"),
            )
            .xml();
        let (start, rest) = xml.split_once("<relation").unwrap();
        let start = start.replace("<way ", &format!("<way version='{version}' "));
        format!(
            "{start}<relation id='1' version='{version}'>{}",
            rest.split_once('>').unwrap().1
        )
    };
    let (open, closed) = (("yes", "psv"), ("no", "motorcar"));
    for (old, new) in [(open, closed), (closed, open)] {
        let (old, new) = (map(2, old.0, old.1), map(3, new.0, new.1));
        let (old, new) = (old.as_bytes(), new.as_bytes());
        let expected = graph_of(&[new]).unwrap();
        assert!(graph_of(&[old, new]).unwrap() == expected);
        assert!(graph_of(&[new, old]).unwrap() == expected);
    }
}

#[test]
fn a_pbf_file_that_ends_ahead_of_its_ways_is_truncated() {
    let block = |group: &[u8]| {
        blob(
            "OSMData",
            &[field(1, &field(1, b"")), field(2, group)].concat(),
        )
    };
    let nodes = |count: usize| {
        let node = |id| {
            field(
                1,
                &[vec![1 << 3], number(2 * id), vec![8 << 3, 0, 9 << 3, 0]].concat(),
            )
        };
        block(&(1000..1000 + count).flat_map(node).collect::<Vec<_>>())
    };
    let header = blob("OSMHeader", b"");
    let located = blob("OSMHeader", &field(5, b"LocationsOnWays"));
    let relation = block(&field(4, &[1 << 3, 1]));
    let other = street().xml();
    graph_of(&[other.as_bytes(), &[header.clone(), nodes(5)].concat()]).unwrap();
    for file in [
        [located, nodes(5)].concat(),
        [header.clone(), nodes(2000), relation].concat(),
        header,
    ] {
        let run = graph_of(&[other.as_bytes(), &file]).unwrap_err();
        run.exits(1).says("map1: ").says("truncated");
    }
}
