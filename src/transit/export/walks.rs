//! The rows that `transfers.csv` adds to a feed's transfers.txt.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use foldhash::HashSet;
use memchr::memmem;

use super::Options;
use super::output::Output;
use crate::formats::container::map_file;
use crate::transit::gtfs::transfers::TRANSFERS;
use crate::transit::model::{Feed, Maybe};

/// The columns of transfers.txt that a walk fills.
pub const COLUMNS: [&str; 4] = [
    "from_stop_id",
    "to_stop_id",
    "transfer_type",
    "min_transfer_time",
];
/// The `transfer_type` that takes a minimum time.
const TIMED: &str = "2";

/// Short walks between stops of one feed, of which its operator says nothing.
pub struct Walks<'a> {
    feed: &'a Feed<'a>,
    /// Two stops and seconds.
    walks: Vec<([u32; 2], u32)>,
}

impl<'a> Walks<'a> {
    pub fn read(feed: &'a Feed<'a>, path: Option<&Path>, options: &Options) -> Result<Self> {
        let read = |path: &Path| {
            own_walks(feed, &map_file(path)?, options).with_context(|| path.display().to_string())
        };
        let path = path.filter(|_| options.max_transfer > 0);
        let mut walks = path.map(read).transpose()?.unwrap_or_default();
        let stated = feed.transfers.iter().map(|it| [it.from.stop, it.to.stop]);
        let stated: HashSet<[Maybe; 2]> = stated.collect();
        // A row for a station holds for its platforms, and one for a platform would win over it.
        walks.retain(|(stops, _)| {
            let [from, to] = stops.map(|stop| {
                let own = Maybe::some(stop);
                [own, feed.stop(stop).parent.get().map_or(own, Maybe::some)]
            });
            !from
                .iter()
                .any(|&from| to.iter().any(|&to| stated.contains(&[from, to])))
        });
        Ok(Self { feed, walks })
    }

    /// Drops the walks within stations, for a feed that describes those by its pathways.
    pub fn leave_stations_alone(&mut self) {
        self.walks.retain(|(stops, _)| {
            let [from, to] = stops.map(|stop| self.feed.stop(stop).parent.get());
            from.is_none() || from != to
        });
    }

    pub fn is_empty(&self) -> bool {
        self.walks.is_empty()
    }

    /// Passes on the cells of [`COLUMNS`] for each walk.
    pub fn write_rows(&self, mut write: impl FnMut([&str; 4]) -> Result<()>) -> Result<()> {
        self.walks.iter().try_for_each(|&(stops, seconds)| {
            let [from, to] = stops.map(|stop| self.feed.text(self.feed.stop(stop).id));
            write([from, to, TIMED, itoa::Buffer::new().format(seconds)])
        })
    }

    /// Writes transfers.txt for a feed that has none.
    pub fn write_table(&self, output: &Output) -> Result<()> {
        if self.is_empty() {
            return Ok(());
        }
        let mut table = output.table(TRANSFERS.file, 0, &COLUMNS)?;
        self.write_rows(|cells| table.texts(cells.into_iter()))
    }
}

fn own_walks(feed: &Feed, text: &[u8], options: &Options) -> Result<Vec<([u32; 2], u32)>> {
    const HEADER: &str = "from,to,profile,duration,distance";
    ensure!(
        text.starts_with(HEADER.as_bytes()),
        "the header is not `{HEADER}`"
    );
    // The file holds the walks of all feeds, so only the stretch with this one's is parsed.
    let prefix = format!("{}:", feed.name());
    let starts = [
        format!("\n{prefix}"),
        format!("\n\"{}", prefix.replace('"', "\"\"")),
    ];
    let starts = starts
        .iter()
        .flat_map(|start| memmem::find_iter(text, start));
    let (first, last) = starts.fold((text.len(), 0), |(first, last), at| {
        (first.min(at), last.max(at))
    });
    let mut builder = csv::ReaderBuilder::new();
    let mut reader = builder.has_headers(false).from_reader(&text[first..]);
    let (mut walks, mut row) = (Vec::new(), csv::StringRecord::new());
    while first + reader.position().byte() as usize <= last + 1 && reader.read_record(&mut row)? {
        let (from, to, profile, seconds, _): (&str, &str, &str, u32, &str) =
            row.deserialize(None)?;
        if seconds <= options.max_transfer && profile == options.walking_profile {
            let stop = |id: &str| feed.find_stop(id.strip_prefix(&prefix)?);
            walks.extend(
                stop(from)
                    .zip(stop(to))
                    .map(|(from, to)| ([from, to], seconds)),
            );
        }
    }
    Ok(walks)
}
