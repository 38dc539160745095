//! Finds the files of a set, recognises its version, and reads them as text.

use std::io::Read;

use anyhow::{Context, Result, bail, ensure};
use encoding_rs::Encoding;

use super::line::{Cell, Line, lines};
use super::problems::{CUT_OFF, Log};
use super::version::{self, Version};
use crate::formats::archive::{Archive, Member};
use crate::formats::pipeline;
use crate::formats::table::{count_line_ends, decode};
use crate::transit::Options;
use crate::transit::report::{Problem, Problems};

/// Small enough to stay in a core's cache between reading and parsing.
const BLOCK_BYTES: usize = 128 << 10;
/// The longest line or trip.
const MAX_RECORD_BYTES: usize = 1 << 20;

/// A kind of master file.
pub struct Kind {
    /// Its names in all versions, without extension. The first that a set has is read.
    stems: &'static [&'static str],
    /// Whether its lines are so alike that a short last one shows a cut.
    is_regular: bool,
}

impl Kind {
    pub const fn regular(stems: &'static [&'static str]) -> Self {
        let is_regular = true;
        Self { stems, is_regular }
    }

    pub const fn ragged(stems: &'static [&'static str]) -> Self {
        let is_regular = false;
        Self { stems, is_regular }
    }
}

#[derive(Clone, Copy)]
pub struct Files<'a> {
    pub archive: &'a Archive,
    pub version: &'static Version,
    pub encoding: &'static Encoding,
}

/// Whole lines of a file.
pub struct Block {
    pub text: String,
    first_line: u64,
}

impl Block {
    pub fn lines(&self) -> impl Iterator<Item = Line<'_>> {
        lines(&self.text, self.first_line)
    }

    /// The lines of a master file, without its remarks.
    pub fn records(&self) -> impl Iterator<Item = Line<'_>> {
        self.lines().filter(|line| !line.text.starts_with('*'))
    }
}

impl<'a> Files<'a> {
    pub fn open(archive: &'a Archive, options: &Options) -> Result<Self> {
        let of_version = |version: &'static Version| Self {
            archive,
            version,
            encoding: options.encoding.unwrap_or(version.encoding),
        };
        Ok(of_version(match options.hrd_version {
            Some(version) => version,
            None => of_version(&version::V5_00_8).recognise()?,
        }))
    }

    /// The width of the first trip number tells 5.40 from the rest, and file names tell those
    /// apart. What ECKDATEN says is often wrong, so it counts only in a set without trips.
    fn recognise(self) -> Result<&'static Version> {
        let mut is_wide = None;
        for file in self.trips() {
            is_wide = self.first_line(file, |line| {
                let is_trip = line.text.starts_with("*Z");
                is_trip.then(|| !line.get(Cell(8, 1)).is_empty())
            })?;
            if is_wide.is_some() {
                break;
            }
        }
        let period = self.require(&super::calendar::PERIOD)?;
        if is_wide.is_none() {
            is_wide = self.first_line(period, |line| line.text.contains("$5.4").then_some(true))?;
        }
        let period = period.name.to_lowercase();
        let is_lin = |file: &Member| file.name.to_lowercase().ends_with(".lin");
        Ok(match period.starts_with("stamm/") {
            _ if is_wide == Some(true) => &version::V5_40_41,
            true if period.ends_with(".101") => &version::V5_00_8,
            true => &version::V5_20_26,
            false if self.trips().any(is_lin) => &version::V5_20_AVV,
            false => &version::V5_20_39,
        })
    }

    fn first_line<T>(self, file: &Member, find: impl Fn(Line) -> Option<T>) -> Result<Option<T>> {
        self.with_blocks(
            file,
            |_| true,
            |blocks| {
                while let Some(block) = blocks.next()? {
                    if let Some(found) = block.lines().find_map(&find) {
                        return Ok(Some(found));
                    }
                }
                Ok(None)
            },
        )
    }

    /// The files of trips.
    pub fn trips(self) -> impl Iterator<Item = &'a Member> {
        let is_in_folder = |file: &Member| file.name.to_lowercase().starts_with("fahrten/");
        let is_lin =
            |file: &Member| !file.name.contains('/') && file.name.to_lowercase().ends_with(".lin");
        let files = self.archive.files().iter();
        let mut files: Vec<_> = files.filter(|it| is_in_folder(it) || is_lin(it)).collect();
        if files.is_empty() {
            files.extend(self.find(&Kind::ragged(&["fplan"])));
        }
        files.into_iter()
    }

    pub fn find(self, kind: &Kind) -> Option<&'a Member> {
        kind.stems.iter().find_map(|stem| {
            self.archive.files().iter().find(|file| {
                let name = file.name.to_lowercase();
                let name = name.strip_prefix("stamm/").unwrap_or(&name);
                name.rsplit_once('.').map_or(name, |(stem, _)| stem) == *stem
            })
        })
    }

    pub fn require(self, kind: &Kind) -> Result<&'a Member> {
        let missing = || format!("it has no file {}", kind.stems.join(" or ").to_uppercase());
        self.find(kind).with_context(missing)
    }

    /// Reads a master file, if the set has it. `read` can fail a line with a problem.
    pub fn each_record(
        self,
        kind: &Kind,
        problems: &mut Problems,
        mut read: impl FnMut(&Line) -> Result<(), Problem>,
    ) -> Result<()> {
        let Some(file) = self.find(kind) else {
            return Ok(());
        };
        let mut log = Log {
            file: &file.name,
            problems,
        };
        self.with_blocks(
            file,
            |_| true,
            |blocks| {
                while let Some(block) = blocks.next()? {
                    for line in block.records() {
                        if line.text.contains(char::REPLACEMENT_CHARACTER) {
                            log.add(Problem::BAD_ENCODING, &line);
                        }
                        read(&line).unwrap_or_else(|problem| log.add(problem, &line));
                    }
                    check_end(&block, kind.is_regular, &mut log);
                }
                Ok(())
            },
        )
    }

    /// Parses a file on all cores, in blocks that begin where `is_start` says that a record does.
    /// `merge` gets the results in file order.
    pub fn parse_in_parallel<T: Send>(
        self,
        file: &Member,
        is_start: fn(&[u8]) -> bool,
        problems: &mut Problems,
        parse: impl Fn(&Block, &mut Log) -> Result<T> + Sync,
        mut merge: impl FnMut(T, &mut Log) -> Result<()> + Send,
    ) -> Result<()> {
        let name = &file.name;
        let parse = |block: Block| {
            let mut found = Problems::default();
            let problems = &mut found;
            (
                parse(
                    &block,
                    &mut Log {
                        file: name,
                        problems,
                    },
                ),
                found,
            )
        };
        let merge = |(parsed, found): (Result<T>, Problems)| {
            problems.merge(found);
            merge(
                parsed?,
                &mut Log {
                    file: name,
                    problems,
                },
            )
        };
        self.with_blocks(file, is_start, |blocks| {
            pipeline::in_order(|| blocks.next(), parse, merge)
        })
    }

    fn with_blocks<T>(
        self,
        file: &Member,
        is_start: fn(&[u8]) -> bool,
        read: impl FnOnce(&mut Blocks) -> Result<T>,
    ) -> Result<T> {
        let mut opened = self.archive.open_file(file)?;
        read(&mut Blocks {
            source: &mut decode(opened.reader()?, self.encoding),
            name: &file.name,
            is_start,
            pending: Vec::new(),
            line: 1,
        })
    }
}

/// Reports a last line that has no line end, and is either the only one without a comment or, in a
/// regular file, the shortest.
pub fn check_end(block: &Block, is_regular: bool, log: &mut Log) {
    if !block.text.ends_with(['\n', '\r'])
        && let Some(last) = block.lines().last()
        && block.text.ends_with(last.text)
    {
        let length = |line: &Line| line.text.trim_ascii_end().len();
        let others = || block.records().filter(|line| line.number < last.number);
        let lacks_comment = others().all(|line| line.text != line.whole);
        let is_short = is_regular && others().all(|line| length(&line) > length(&last));
        if (lacks_comment || is_short) && others().next().is_some() {
            log.add(CUT_OFF, &last);
        }
    }
}

struct Blocks<'a> {
    source: &'a mut (dyn Read + Send),
    name: &'a str,
    is_start: fn(&[u8]) -> bool,
    /// Text that has been read and not handed out, and the line on which it begins.
    pending: Vec<u8>,
    line: u64,
}

impl Blocks<'_> {
    fn next(&mut self) -> Result<Option<Block>> {
        let (name, first_line) = (self.name, self.line);
        let end = loop {
            self.pending.reserve(BLOCK_BYTES);
            let mut source = self.source.take(BLOCK_BYTES as u64);
            let read = source.read_to_end(&mut self.pending);
            if read.with_context(|| format!("cannot read {name}"))? < BLOCK_BYTES {
                break self.pending.len();
            }
            let text = &self.pending;
            let mut starts = memchr::memrchr2_iter(b'\n', b'\r', text).map(|end| end + 1);
            let is_start = |at: &usize| {
                text.get(*at).is_some_and(|it| *it != b'\n') && (self.is_start)(&text[*at..])
            };
            if let Some(start) = starts.find(is_start) {
                break start;
            }
            ensure!(
                text.len() <= MAX_RECORD_BYTES,
                "{name} line {first_line}: a line or trip of over {} MiB; is this HRD?",
                MAX_RECORD_BYTES >> 20
            );
        };
        let rest = self.pending[end..].to_vec();
        let mut text = std::mem::replace(&mut self.pending, rest);
        text.truncate(end);
        self.line += count_line_ends(&text);
        let text = String::from_utf8(text)?;
        let block = Block { text, first_line };
        if first_line == 1
            && let Some(header) = block.lines().next()
            && let ["*F", _, "2", ..] = header.text.split_ascii_whitespace().collect::<Vec<_>>()[..]
        {
            bail!(
                "{name} line {}: format 2 (stop numbers of nine digits) cannot be read; ask for an export in format 1",
                header.number
            );
        }
        Ok((end > 0).then_some(block))
    }
}
