//! Makes the segments of a map, gives them ids, and writes them.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use foldhash::HashSet;
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use super::chains::{self, Piece};
use super::network::Network;
use super::{FILE, FORMAT, GEOJSON_FILE, Part, SegmentId};
use crate::formats::container::Writer;
use crate::maps::Progress;
use crate::maps::geo::Point;
use crate::maps::groups::Groups;
use crate::maps::osm::Source;

/// So many indexes in a row are taken only in a tile that is nearly full.
const MAX_ATTEMPTS: i64 = 1000;

/// Writes the segments of a map into `folder`, and tells how many there are.
pub fn build(source: &Source, folder: &Path, progress: Progress) -> Result<usize> {
    let network = Network::load(source, &|share| progress(0.5 * share))?;
    let is_internal = chains::internal_links(&network);
    let pieces = chains::segments(&network, &is_internal);
    let segments = name(&network, &pieces)?;
    progress(0.7);
    let (table, geojson) = rayon::join(
        || write_table(&network, &segments, &is_internal, &folder.join(FILE)),
        || write_geojson(&network, &segments, &folder.join(GEOJSON_FILE)),
    );
    table.and(geojson).map(|()| segments.len())
}

struct Segment<'a> {
    id: SegmentId,
    pieces: &'a [Piece],
}

impl Segment<'_> {
    fn length(&self) -> u32 {
        self.pieces.iter().map(|piece| piece.to - piece.from).sum()
    }
}

/// The segments, sorted by id. An index is a hash of the segment's end nodes rather than a serial
/// number, so that it outlasts changes elsewhere in the map.
fn name<'a>(network: &Network, pieces: &'a Groups<Piece>) -> Result<Vec<Segment<'a>>> {
    let id_of = |node: u32| network.map.node_ids[node as usize];
    let keyed = (0..pieces.len() as u32).into_par_iter().map(|segment| {
        let pieces = &pieces[segment];
        let (first, last) = (pieces[0], pieces[pieces.len() - 1]);
        let length = first.to - first.from;
        let ordinal = (first.from + length / 2) / length.max(1);
        let ends = [network.tail(first.link), network.head(last.link)].map(id_of);
        let second = id_of(network.nodes(first.link).nth(1).unwrap_or_default().0);
        ([ends[0], ends[1], ordinal.into()], second, segment)
    });
    let mut keyed: Vec<_> = keyed.collect();
    keyed.par_sort_unstable();
    let mut taken = HashSet::default();
    let segments = keyed.into_iter().map(|([a, b, ordinal], second, segment)| {
        let pieces = &pieces[segment];
        let level = network.road(pieces[0].link).level;
        let start = points(network, pieces[0]).next().unwrap_or_default();
        let mut ids = (0..MAX_ATTEMPTS).map(|attempt| {
            let words = [a, b, ordinal, attempt, second * attempt.signum()];
            let hash = xxh3_64(words.map(i64::to_le_bytes).as_flattened());
            SegmentId::new(level, start, hash as u32 % SegmentId::INDEXES)
        });
        let id = ids.find(|&id| taken.insert(id));
        let id = id.with_context(|| format!("the tile at {start} has too many segments"))?;
        Ok(Segment { id, pieces })
    });
    let mut segments: Vec<Segment> = segments.collect::<Result<_>>()?;
    segments.par_sort_unstable_by_key(|segment| segment.id);
    Ok(segments)
}

/// The line of a piece. Points may repeat.
fn points(network: &Network, piece: Piece) -> impl Iterator<Item = Point> {
    let [from, to] = [piece.from, piece.to].map(|it| it + network.start(piece.link));
    let hops = (network.nodes(piece.link)).zip(network.nodes(piece.link).skip(1));
    let hops = hops.filter(move |(a, b)| b.1 >= from && a.1 <= to);
    hops.flat_map(move |((a, start), (b, end))| {
        let [a, b] = [a, b].map(|node| network.map.points[node as usize]);
        let share = |at: u32| f64::from(at - start) / f64::from((end - start).max(1));
        [from.max(start), to.min(end)].map(|at| a.toward(b, share(at)))
    })
}

fn write_table(
    network: &Network,
    segments: &[Segment],
    is_internal: &[bool],
    path: &Path,
) -> Result<()> {
    let mut parts = Vec::new();
    let mut add = |segment: &Segment| {
        let (mut offset, length) = (0, segment.length());
        for &Piece { link, from, to } in segment.pieces.iter().filter(|it| it.from < it.to) {
            let part = Part {
                segment: segment.id,
                from: network.start(link) + from,
                to: network.start(link) + to,
                offset,
                length,
            };
            parts.push((2 * network.way(link) + link % 2, part));
            offset += to - from;
        }
    };
    segments.iter().for_each(&mut add);
    for link in network.links().filter(|&link| is_internal[link as usize]) {
        let (id, pieces) = (SegmentId::INVALID, &[Piece::whole(network, link)]);
        add(&Segment { id, pieces });
    }
    parts.par_sort_unstable_by_key(|(list, part)| (*list, part.from));
    let map = &network.map;
    let mut writer = Writer::create(path, FORMAT)?;
    writer.collect("ways", map.ways.iter().map(|way| way.0))?;
    let nodes = map.way_nodes.items.iter();
    writer.collect("nodes", nodes.map(|&node| map.node_ids[node as usize]))?;
    writer.section("nodes.starts", &map.way_nodes.starts)?;
    writer.section("offsets", &network.offsets)?;
    Groups::by_key(2 * map.ways.len(), parts.iter().copied()).write(&mut writer, "parts")?;
    writer.finish()
}

fn write_geojson(network: &Network, segments: &[Segment], path: &Path) -> Result<()> {
    let mut file = File::create(path)?;
    file.write_all(br#"{"type":"FeatureCollection","features":["#)?;
    // Every feature starts with a comma, which the first must lose.
    let mut unwanted = 1;
    for batch in segments.chunks(1 << 15) {
        let texts = batch.par_chunks(512).map(|segments| {
            let mut text = Vec::new();
            let mut segments = segments.iter();
            segments.try_for_each(|it| write_feature(network, it, &mut text))?;
            Ok(text)
        });
        for text in texts.collect::<Result<Vec<_>>>()? {
            file.write_all(&text[std::mem::take(&mut unwanted)..])?;
        }
    }
    Ok(file.write_all(b"\n]}\n")?)
}

fn write_feature(network: &Network, segment: &Segment, text: &mut Vec<u8>) -> Result<()> {
    let (id, pieces) = (segment.id, segment.pieces.iter());
    let ways = pieces.clone().map(|it| network.way(it.link) as usize);
    let mut ways: Vec<i64> = ways.map(|way| network.map.ways[way].0).collect();
    ways.dedup();
    let line = pieces.flat_map(|&piece| points(network, piece));
    let mut line: Vec<[f64; 2]> = line.map(Point::coordinates).collect();
    line.dedup();
    let (level, tile, length) = (id.level(), id.tile(), (segment.length() + 50) / 100);
    writeln!(text, ",")?;
    write!(
        text,
        r#"{{"type":"Feature","id":{id},"properties":{{"segment_id":{id},"#
    )?;
    write!(
        text,
        r#""level":{level},"tile":{tile},"length":{length},"way_ids":"#
    )?;
    serde_json::to_writer(&mut *text, &ways)?;
    text.extend(br#"},"geometry":{"type":"LineString","coordinates":"#);
    serde_json::to_writer(&mut *text, &line)?;
    text.extend(b"}}");
    Ok(())
}
