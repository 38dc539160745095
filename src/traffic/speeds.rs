//! The speed of each road, from the culled tiles alone, as `from_node,to_node,km/h`.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use foldhash::{HashMap, HashSet};

use super::segments::{Course, Segments};
use super::tiles;

/// Writes the speeds to `path`, and tells how many of the tiles' segments the map lacks.
pub fn build(tiles: &[PathBuf], segments: &Segments, path: &Path) -> Result<usize> {
    let speeds = medians(tiles)?;
    let mut out = BufWriter::new(File::create(path)?);
    let mut found = HashSet::default();
    for course in segments.courses() {
        let ids = course.parts.iter().map(|part| part.segment.0);
        let mut measured = ids.filter(|id| speeds.contains_key(id)).peekable();
        if measured.peek().is_some() {
            found.extend(measured);
            write_course(&course, &speeds, &mut out)?;
        }
    }
    out.flush()?;
    Ok(speeds.len() - found.len())
}

/// The median km/h of each segment: a mean would be at the mercy of one parked vehicle. Speeds are
/// counted by whole km/h, so that memory does not grow with the number of days.
fn medians(folders: &[PathBuf]) -> Result<HashMap<u64, u8>> {
    let mut counts = HashMap::<(u64, u8), u64>::default();
    for folder in folders {
        tiles::read(folder, |row| {
            if row.duration > 0 {
                let speed = 3.6 * f64::from(row.length) / f64::from(row.duration);
                // A speed of 0 would close the road.
                let speed = speed.round().clamp(1.0, 160.0) as u8;
                *counts.entry((row.segment, speed)).or_default() += 1;
            }
        })?;
    }
    let mut counts = Vec::from_iter(counts);
    counts.sort_unstable();
    let medians = counts.chunk_by(|a, b| a.0.0 == b.0.0).map(|counts| {
        let rows: u64 = counts.iter().map(|it| it.1).sum();
        let ranked = |rank: u64| {
            let mut seen = 0;
            let found = counts.iter().find(|it| {
                seen += it.1;
                seen > rank
            });
            found.map_or(1, |it| it.0.1)
        };
        (
            counts[0].0.0,
            ranked((rows - 1) / 2).midpoint(ranked(rows / 2)),
        )
    });
    Ok(medians.collect())
}

fn write_course(course: &Course, speeds: &HashMap<u64, u8>, out: &mut impl Write) -> Result<()> {
    for ([from_node, to_node], [from, to]) in course.hops() {
        // Two nodes that are far apart have several segments between them.
        let parts = &course.parts[course.parts.partition_point(|part| part.to <= from)..];
        let (mut length, mut time) = (0.0, 0.0);
        for part in parts.iter().take_while(|part| part.from < to) {
            if let Some(&speed) = speeds.get(&part.segment.0) {
                let shared = f64::from(part.to.min(to).saturating_sub(part.from.max(from)));
                (length, time) = (length + shared, time + shared / f64::from(speed));
            }
        }
        if length > 0.0 {
            writeln!(
                out,
                "{from_node},{to_node},{}",
                (length / time).round() as u32
            )?;
        }
    }
    Ok(())
}
