//! Reads GPS probes: tables, JSON Lines, GPX and the lines that a formatter string describes.
//!
//! No error and no [`Tally`] holds a value from the input, since any cell may be an id or a position.

mod formatter;
mod gpx;
mod json;
mod lines;
mod options;
mod parser;
mod tally;
mod time;

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result};
use bytemuck::{Pod, Zeroable};

pub use self::formatter::Formatter;
pub(crate) use self::lines::Lines;
pub use self::options::{BoundingBox, Options};
pub(crate) use self::parser::Parser;
pub use self::tally::Tally;
pub use self::time::TimeFormat;
use super::Fix;
use crate::formats::kinds::probes::{is_gpx, text};
use crate::formats::pipeline;

/// Small enough to stay in a core's cache between reading and parsing.
const BLOCK_BYTES: usize = 128 << 10;
/// Enough to see whether a file is GPX.
const START_BYTES: u64 = 16 << 10;

/// A vehicle, by the hash of its id. Whoever can guess the id can confirm it, so this is no more
/// public than the id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub struct Vehicle(pub u64);

impl Vehicle {
    /// Letter case and what a spreadsheet does to a number make no difference, or one vehicle could
    /// pass for two.
    pub fn named(id: &str) -> Self {
        let id = id.trim_start_matches('\'');
        let (whole, zeros) = id.split_once(['.', ',']).unwrap_or((id, ""));
        let is_number =
            whole.bytes().all(|it| it.is_ascii_digit()) && zeros.bytes().all(|it| it == b'0');
        let id = if is_number {
            whole.trim_start_matches('0')
        } else {
            id
        };
        Self(
            match id
                .bytes()
                .any(|it| it.is_ascii_uppercase() || !it.is_ascii())
            {
                true => xxhash_rust::xxh3::xxh3_64(id.to_lowercase().as_bytes()),
                false => xxhash_rust::xxh3::xxh3_64(id.as_bytes()),
            },
        )
    }
}

/// What to do with a table that has no column for the vehicle.
#[derive(Clone, Copy, PartialEq)]
pub enum Unnamed {
    Refuse,
    NameAfterFile,
}

/// Reads a file on all cores. `convert` gets each good probe with its vehicle's id, and `take` gets
/// the results in the file's order. A file without any good row is an error.
pub fn read<T: Send>(
    path: &Path,
    options: &Options,
    unnamed: Unnamed,
    convert: impl Fn(&str, Fix) -> T + Sync,
    mut take: impl FnMut(Vec<T>) -> Result<()> + Send,
) -> Result<Tally> {
    let mut read = || {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let name = name.trim_end_matches(".gz");
        let name = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
        let name = original(name);
        let (mut rest, mut start) = (text(File::open(path)?)?, Vec::new());
        let ended = rest.by_ref().take(START_BYTES).read_to_end(&mut start);
        ended.map_err(lines::explain)?;
        let text = BufReader::with_capacity(1 << 13, start.as_slice().chain(rest));
        let tally = if is_gpx(&String::from_utf8_lossy(&start)) {
            gpx::read(text, name, options, &convert, &mut take)?
        } else {
            let name = (unnamed == Unnamed::NameAfterFile).then_some(name);
            let parser = Parser::new(options, name);
            read_lines(Lines::new(text), parser, &convert, &mut take)?
        };
        tally.require_a_good_row()?;
        anyhow::Ok(tally)
    };
    read().with_context(|| format!("cannot read probes from {}", path.display()))
}

/// The name of the file that `ride (1)` or `ride - Copy` is a copy of.
fn original(name: &str) -> &str {
    let numbered = name.strip_suffix(')').and_then(|it| it.rsplit_once('('));
    let numbered = numbered.filter(|(_, number)| number.parse::<u8>().is_ok());
    let name = numbered.map_or(name, |(name, _)| name.trim_end());
    name.trim_end_matches(" - Copy").trim_end_matches(" copy")
}

fn read_lines<T: Send>(
    mut lines: Lines<impl BufRead + Send>,
    mut parser: Parser,
    convert: &(impl Fn(&str, Fix) -> T + Sync),
    take: &mut (impl FnMut(Vec<T>) -> Result<()> + Send),
) -> Result<Tally> {
    let parse = |parser: &mut Parser, block: lines::Block| {
        let mut probes = Vec::with_capacity(BLOCK_BYTES / 32);
        for (number, line) in block.lines() {
            probes.extend(parser.parse(number, line, convert)?);
        }
        parser.tally.refuse_doubt()?;
        anyhow::Ok(probes)
    };
    // The header says how to read all other blocks.
    while !parser.knows_the_form() {
        match lines.next(BLOCK_BYTES)? {
            Some(block) => take(parse(&mut parser, block)?)?,
            None => return parser.finish(),
        }
    }
    let mut tally = std::mem::take(&mut parser.tally);
    pipeline::in_order(
        || Ok(lines.next(BLOCK_BYTES)?),
        |block| {
            let mut parser = parser.clone();
            (parse(&mut parser, block), parser.tally)
        },
        |(probes, part)| {
            tally.add(&part);
            take(probes?)
        },
    )?;
    Ok(tally)
}
