//! A large map, made of copies of a real one side by side, each joined to its neighbours.

use std::io::{BufWriter, Result, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use mimport::maps::osm::{Block, ObjectType, Source, Tags};

/// Ids of one copy are this far from those of the next.
const ID_STEP: i64 = 1 << 36;
const COLUMNS: i64 = 10;
/// The roads between two neighbouring copies. They set how hard the map is to cut in two.
const BRIDGES: usize = 30;

/// Writes `copies` of the map as sorted PBF without metadata, by piping OPL text to osmium.
pub fn write(map: &Path, copies: i64, path: &Path) -> Result<()> {
    let blocks = Source::open(&[map])
        .unwrap()
        .map_blocks(Block::clone)
        .unwrap();
    let mut osmium = Command::new("osmium");
    osmium
        .args(["cat", "-F", "opl", "-f", "pbf,add_metadata=false", "-o"])
        .arg(path);
    let mut osmium = osmium.stdin(Stdio::piped()).spawn()?;
    let mut out = BufWriter::with_capacity(1 << 20, osmium.stdin.take().unwrap());
    let all = || (0..copies).flat_map(|copy| blocks.iter().map(move |block| (copy, block)));
    for (copy, block) in all() {
        for node in block.nodes() {
            let lon = i64::from(node.point.lon) + copy % COLUMNS * 10_000_000;
            let lat = i64::from(node.point.lat) + copy / COLUMNS * 10_000_000;
            write!(out, "n{} x{lon}e-7 y{lat}e-7", node.id + copy * ID_STEP)?;
            write_tags(&mut out, node.tags)?;
        }
    }
    for (copy, block) in all() {
        for way in block.ways() {
            let nodes: Vec<String> = way
                .nodes
                .iter()
                .map(|id| format!("n{}", id + copy * ID_STEP))
                .collect();
            write!(out, "w{} N{}", way.id + copy * ID_STEP, nodes.join(","))?;
            write_tags(&mut out, way.tags)?;
        }
    }
    let main_roads = blocks.iter().flat_map(Block::ways);
    let main_roads: Vec<_> = main_roads
        .filter(|way| way.tags.is("highway", "secondary"))
        .collect();
    let mut id = copies * ID_STEP;
    for copy in 0..copies {
        let east = (copy % COLUMNS + 1 < COLUMNS).then_some(copy + 1);
        for other in east
            .into_iter()
            .chain([copy + COLUMNS])
            .filter(|&other| other < copies)
        {
            for way in main_roads
                .iter()
                .step_by(main_roads.len().div_ceil(BRIDGES))
            {
                let [from, to] = [copy, other].map(|copy| way.nodes[0] + copy * ID_STEP);
                id += 1;
                writeln!(out, "w{id} Nn{from},n{to} Thighway=secondary")?;
            }
        }
    }
    for (copy, block) in all() {
        for relation in block.relations() {
            let members = relation.members().map(|member| {
                let letter = match member.object_type {
                    ObjectType::Node => 'n',
                    ObjectType::Way => 'w',
                    ObjectType::Relation => 'r',
                };
                format!(
                    "{letter}{}@{}",
                    member.id + copy * ID_STEP,
                    escaped(member.role)
                )
            });
            let members: Vec<String> = members.collect();
            write!(
                out,
                "r{} M{}",
                relation.id + copy * ID_STEP,
                members.join(",")
            )?;
            write_tags(&mut out, relation.tags)?;
        }
    }
    drop(out.into_inner()?);
    assert!(osmium.wait()?.success());
    Ok(())
}

fn write_tags(out: &mut impl Write, tags: Tags) -> Result<()> {
    let tags = tags
        .iter()
        .map(|(key, value)| format!("{}={}", escaped(key), escaped(value)));
    writeln!(out, " T{}", tags.collect::<Vec<_>>().join(","))
}

fn escaped(text: &str) -> String {
    let mut escaped = String::new();
    for letter in text.chars() {
        match letter {
            ..=' ' | ',' | '=' | '@' | '%' => escaped += &format!("%{:x}%", letter as u32),
            _ => escaped.push(letter),
        }
    }
    escaped
}
