//! All feeds in one file, read by memory map.
//!
//! ```text
//! feeds   one block per feed, sorted by name; indexes inside a block count within that feed
//! names   the feeds' names
//! keys    the hashes of all stops' ids and names, sorted, each with its feed and stop
//! ```
//!
//! Merging copies blocks and sorts the keys, so it never looks at a trip.

mod departures;
mod lookup;
mod sequences;
mod stations;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;

use super::model::Feed;
use super::model::block::Blocks;
use crate::formats::container::{Format, Reader, Section, Strings, Writer};
pub use departures::Departure;
use lookup::Key;
pub use lookup::UnknownStop;
pub(crate) use lookup::plain;
pub use sequences::{Place, Sequence, SequenceFile, Sequences};

const FORMAT: Format = Format {
    kind: "schedule",
    version: 1,
};
/// The file in a feed's folder, which is a schedule of one feed.
pub const FEED_FILE: &str = "feed.raw";
/// The files in the schedule's folder.
pub const SCHEDULE_FILE: &str = "schedule.raw";
pub const STATIONS_FILE: &str = "stations.geojson";
pub const SEQUENCES_FILE: &str = "sequences.raw";

/// An open `schedule.raw` or `feed.raw`.
pub struct Schedule {
    reader: Reader,
    feeds: Blocks,
    names: Strings,
    keys: Section<Key>,
}

impl Schedule {
    /// Maps the file, and reads nothing but its directory.
    pub fn open(path: &Path) -> Result<Self> {
        let reader = Reader::open(path, FORMAT)?;
        Ok(Self {
            feeds: Blocks::open(&reader, "feeds")?,
            names: reader.strings("names")?,
            keys: reader.section("keys")?,
            reader,
        })
    }

    /// Opens the file of a feed, given that file or its folder.
    pub(super) fn open_feed(path: &Path) -> Result<Self> {
        match path.is_dir() {
            true => Self::open(&path.join(FEED_FILE)),
            false => Self::open(path),
        }
    }

    /// The feeds, sorted by name.
    pub fn feeds(&self) -> impl ExactSizeIterator<Item = Result<Feed<'_>>> {
        (0..self.feeds.count()).map(|index| self.feed(index))
    }

    pub fn feed(&self, index: u32) -> Result<Feed<'_>> {
        let feed = self.feeds.get(index);
        feed.ok_or_else(|| self.reader.damaged("feeds"))
    }

    /// The index of the feed with this name.
    pub fn find_feed(&self, name: &str) -> Option<u32> {
        let index = self.names.iter().position(|it| it == name)?;
        Some(index as u32)
    }
}

fn write_sections(writer: &mut Writer, feeds: &[Feed], mut keys: Vec<Key>) -> Result<()> {
    keys.par_sort_unstable();
    Blocks::write(writer, "feeds", feeds)?;
    writer.strings("names", feeds.iter().map(Feed::name))?;
    writer.section("keys", &keys)
}

pub(super) fn write_feed(feed: &Feed, folder: &Path) -> Result<()> {
    let mut writer = Writer::create(&folder.join(FEED_FILE), FORMAT)?;
    write_sections(&mut writer, &[*feed], lookup::keys_of(feed))?;
    let sequences = sequences::Collected::of(feed);
    Blocks::write(&mut writer, sequences::SECTION, &[sequences.view()])?;
    writer.finish()
}

/// Merges feeds, each a `feed.raw` or its folder, and writes the schedule's files into `folder`.
pub fn merge(paths: &[PathBuf], folder: &Path) -> Result<()> {
    let open = |path: &PathBuf| {
        let file = Schedule::open_feed(path)?;
        let sequences = Blocks::open(&file.reader, sequences::SECTION)?;
        Ok((file, sequences))
    };
    let mut files = paths.iter().map(open).collect::<Result<Vec<_>>>()?;
    files.sort_by(|(a, _), (b, _)| a.names.get(0).cmp(b.names.get(0)));
    let feeds = files.iter().map(|(file, _)| file.feed(0));
    let feeds = feeds.collect::<Result<Vec<_>>>()?;
    if let Some([feed, _]) = feeds.array_windows().find(|[a, b]| a.name() == b.name()) {
        bail!("two feeds are named {:?}; set `name` on one", feed.name());
    }
    ensure!(
        feeds.iter().any(|feed| !feed.info.service.is_empty()),
        "the schedule would be empty: no feed has a trip that runs; `mimport show feed/NAME` says why"
    );

    let write_schedule = || {
        let keys = (0..)
            .zip(&files)
            .flat_map(|(feed, (file, _))| file.keys.iter().map(move |key| Key { feed, ..*key }));
        let mut writer = Writer::create(&folder.join(SCHEDULE_FILE), FORMAT)?;
        write_sections(&mut writer, &feeds, keys.collect())?;
        writer.finish()
    };
    let write_others = || {
        let sequences = files.iter().map(|(file, blocks)| {
            let damaged = || file.reader.damaged(sequences::SECTION);
            blocks.get(0).ok_or_else(damaged)
        });
        let sequences = sequences.collect::<Result<Vec<_>>>()?;
        SequenceFile::write(&folder.join(SEQUENCES_FILE), &sequences)?;
        let path = folder.join(STATIONS_FILE);
        stations::write(&path, &feeds).with_context(|| format!("cannot write {}", path.display()))
    };
    let (schedule, others) = rayon::join(write_schedule, write_others);
    schedule.and(others)
}
