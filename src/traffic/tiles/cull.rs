//! The privacy rule. This is the only place where observations lose their vehicle and become text.

use anyhow::Result;
use bytemuck::{Pod, Zeroable};
use sha1::{Digest, Sha1};

use super::{Options, Report};
use crate::formats::pipeline;
use crate::traffic::Observation;
use crate::traffic::matching::mode_of;
use crate::traffic::observations::Sighting;
use crate::traffic::probes::Vehicle;
use crate::traffic::segments::SegmentId;
use crate::traffic::sorter::Sorter;
use crate::traffic::traces::DAY;

pub(super) const HEADER: &str = "segment_id,next_segment_id,duration,count,length,queue_length,\
    minimum_timestamp,maximum_timestamp,source,vehicle_type";
/// Milliseconds. A shorter drive would have a duration of 0.
const MIN_DURATION: i64 = 501;

/// An observation in one period. In order, those of a tile are together, and in them a vehicle's.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C)]
pub struct Entry {
    /// The period's number, counted from the epoch.
    pub period: u32,
    /// The level and the tile, as the low bits of a segment's id hold them.
    place: u32,
    vehicle: Vehicle,
    segment: SegmentId,
    t0: i64,
    t1: i64,
    next: SegmentId,
    length: u32,
    queue_length: u32,
}

/// A file that may leave the house.
pub struct Tile {
    pub path: String,
    pub text: String,
}

pub struct Tiling {
    options: Options,
    pub mode: String,
    /// The same two cells end each row.
    row_end: String,
}

impl Tiling {
    pub fn new(options: &Options, mode: &str) -> Self {
        let plain = mode_of(mode).replace(|it: char| !it.is_alphanumeric(), "_");
        Self {
            row_end: format!("{},{}\n", options.source, plain.to_uppercase()),
            options: options.clone(),
            mode: mode.to_owned(),
        }
    }

    /// The length of a period in milliseconds.
    pub fn period(&self) -> i64 {
        i64::from(self.options.quantisation.get()) * 1000
    }

    /// One for each period that the observation touches; none if it is of no use.
    pub fn entries(
        &self,
        Sighting {
            vehicle,
            observation,
        }: Sighting,
    ) -> impl Iterator<Item = Entry> + use<> {
        let Observation {
            segment,
            next,
            t0,
            t1,
            length,
            queue_length,
        } = observation;
        let is_usable = t0 > 0 && (MIN_DURATION..=DAY).contains(&t1.saturating_sub(t0));
        let periods = t0 / self.period()..=t1.saturating_add(999) / self.period();
        let periods = is_usable.then_some(periods).into_iter().flatten();
        periods.filter_map(move |period| {
            let (period, place) = (period.try_into().ok()?, place_of(segment));
            Some(Entry {
                period,
                place,
                vehicle,
                segment,
                t0,
                t1,
                next,
                length,
                queue_length,
            })
        })
    }

    /// Gives `deliver` each tile that has a row left, on all cores. A `stream` gets file names of its own.
    pub fn cull(
        &self,
        entries: &mut Sorter<Entry>,
        stream: Option<&[u8]>,
        deliver: &(dyn Fn(Tile) -> Result<()> + Sync),
    ) -> Result<Report> {
        let (mut entries, mut total) = (entries.sorted().merged().peekable(), Report::default());
        let next = || {
            let Some(first) = entries.next() else {
                return Ok(None);
            };
            let is_same = |it: &Entry| (it.period, it.place) == (first.period, first.place);
            let rest = std::iter::from_fn(|| entries.next_if(is_same));
            Ok(Some(Vec::from_iter([first].into_iter().chain(rest))))
        };
        let write = |entries: Vec<Entry>| {
            let path = self.path(&entries[0], stream);
            let (text, report) = self.text(entries);
            if report.tiles > 0 {
                deliver(Tile { path, text })?;
            }
            anyhow::Ok(report)
        };
        pipeline::in_order(next, write, |report| report.map(|it| total.add(it)))?;
        Ok(total)
    }

    fn text(&self, mut entries: Vec<Entry>) -> (String, Report) {
        // A vehicle is not on a segment twice at once: the same probes have been matched again.
        entries.dedup_by(|later, earlier| {
            (later.vehicle, later.segment) == (earlier.vehicle, earlier.segment)
                && later.t0 < earlier.t1
        });
        entries.sort_unstable_by_key(|it| (it.segment, it.next, it.vehicle));
        let (mut text, mut report) = (format!("{HEADER}\n"), Report::default());
        let mut digits = itoa::Buffer::new();
        for pair in entries.chunk_by_mut(|a, b| (a.segment, a.next) == (b.segment, b.next)) {
            let vehicles = pair.chunk_by(|a, b| a.vehicle == b.vehicle).count();
            if vehicles < self.options.privacy.get() as usize {
                report.culled += pair.len() as u64;
                continue;
            }
            report.rows += pair.len() as u64;
            // In the order of their vehicles, rows could be linked from one pair to the next.
            pair.sort_unstable_by_key(|it| (it.t0, it.t1, it.length, it.queue_length));
            for it in pair {
                let (t0, t1) = (it.t0 as u64, it.t1 as u64);
                let (length, queue) = (it.length.into(), it.queue_length.into());
                let duration = (t1 - t0 + 500) / 1000;
                for number in [
                    it.segment.0,
                    it.next.0,
                    duration,
                    1,
                    length,
                    queue,
                    t0 / 1000,
                    t1.div_ceil(1000),
                ] {
                    text += digits.format(number);
                    text.push(',');
                }
                text += &self.row_end;
            }
        }
        report.tiles = u64::from(report.rows > 0);
        (text, report)
    }

    /// The name does not depend on the rows, so a tile that is written again replaces the earlier one.
    fn path(&self, entry: &Entry, stream: Option<&[u8]>) -> String {
        let seconds = u64::from(self.options.quantisation.get());
        let (start, segment) = (u64::from(entry.period) * seconds, entry.segment);
        let folder = format!(
            "{start}_{}/{}/{}",
            start + seconds - 1,
            segment.level(),
            segment.tile()
        );
        let hash = Sha1::new()
            .chain_update(&folder)
            .chain_update(&self.row_end);
        let hash = hash.chain_update(stream.unwrap_or_default()).finalize();
        let hex: String = hash.iter().map(|byte| format!("{byte:02x}")).collect();
        if stream.is_none() {
            return format!("{folder}/{hex}");
        }
        let uuid = [0..8, 8..12, 12..16, 16..20, 20..32].map(|digits| &hex[digits]);
        format!("{folder}/{}.{}", self.options.source, uuid.join("-"))
    }
}

fn place_of(segment: SegmentId) -> u32 {
    segment.tile() << 3 | u32::from(segment.level())
}
