//! Reads tiles back.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use foldhash::HashSet;
use walkdir::{DirEntry, WalkDir};

use super::cull::HEADER;
use crate::traffic::segments::SegmentId;

/// One observation in a tile. Times are in seconds and lengths in metres.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Row {
    pub segment: u64,
    pub next: Option<u64>,
    /// Up to the start of `next`, if there is one.
    pub duration: u32,
    pub length: u32,
    pub queue_length: u32,
    pub start: i64,
    pub end: i64,
}

/// The tiles below `dir` in the order of their periods, each with its period's first and last second.
pub fn files(dir: &Path) -> Result<Vec<([i64; 2], PathBuf)>> {
    let is_visible =
        |it: &DirEntry| it.depth() == 0 || !it.file_name().as_encoded_bytes().starts_with(b".");
    let mut files = Vec::new();
    for entry in WalkDir::new(dir)
        .follow_links(true)
        .into_iter()
        .filter_entry(is_visible)
    {
        let entry = entry.with_context(|| format!("cannot list {}", dir.display()))?;
        if let Some(period) = period_of(entry.path()).filter(|_| entry.file_type().is_file()) {
            files.push((period, entry.into_path()));
        }
    }
    files.sort();
    Ok(files)
}

fn period_of(tile: &Path) -> Option<[i64; 2]> {
    let (first, last) = tile.iter().nth_back(3)?.to_str()?.split_once('_')?;
    Some([first.parse().ok()?, last.parse().ok()?])
}

/// Gives `take` the rows of all tiles below `dir`. An observation that stands in several periods is
/// given once.
pub fn read(dir: &Path, mut take: impl FnMut(Row)) -> Result<()> {
    let mut given: HashSet<Row> = HashSet::default();
    for period in files(dir)?.chunk_by(|a, b| a.0 == b.0) {
        let mut lasting = Vec::new();
        for ([_, last], path) in period {
            let shown = path.display();
            for (number, line) in (1..).zip(text_of(path)?.lines()).skip(1) {
                let row = parse(line).with_context(|| {
                    format!("{shown}, line {number}: this is not a row of a tile")
                })?;
                if row.end > *last {
                    lasting.push(row);
                }
                if row.start >= period[0].0[0] || !given.contains(&row) {
                    take(row);
                }
            }
        }
        given.retain(|row| row.end > period[0].0[1]);
        given.extend(lasting);
    }
    Ok(())
}

/// Refuses any other file, which must not be taken for anonymous.
pub fn text_of(tile: &Path) -> Result<String> {
    let shown = tile.display();
    let text = fs::read_to_string(tile).with_context(|| format!("cannot read {shown}"))?;
    ensure!(
        text.starts_with(HEADER),
        "{shown} does not start with the header of a tile"
    );
    Ok(text)
}

fn parse(line: &str) -> Option<Row> {
    let mut cells = line.as_bytes().split(|byte| *byte == b',');
    let mut number = || {
        let digits = cells.next()?;
        let add = |sum: u64, digit: &u8| {
            digit
                .is_ascii_digit()
                .then(|| sum * 10 + u64::from(digit - b'0'))
        };
        digits
            .iter()
            .try_fold(0, |sum, digit| add(sum, digit).filter(|it| *it < 1 << 56))
    };
    let (segment, next, duration, _count) = (number()?, number()?, number()?, number()?);
    Some(Row {
        segment,
        next: Some(next).filter(|next| ![0, SegmentId::INVALID.0].contains(next)),
        duration: duration.try_into().ok()?,
        length: number()?.try_into().ok()?,
        queue_length: number()?.try_into().ok()?,
        start: number()? as i64,
        end: number()? as i64,
    })
}
