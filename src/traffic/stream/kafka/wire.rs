//! What passes through the second topic, and which offsets are still needed.
//!
//! A message is 8 bytes that name the consumer group and this format, a letter, and raw records.

use std::collections::BTreeMap;

use bytemuck::{Pod, Zeroable, bytes_of, cast_slice, pod_read_unaligned, try_pod_read_unaligned};
use jiff::Timestamp;

use crate::traffic::observations::Sighting;
use crate::traffic::traces::DAY;

const VERSION: u64 = 1;

/// How far the consumer of one partition of probes has come. It goes to every partition.
#[derive(Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Mark {
    pub partition: i32,
    /// How many partitions of probes there are.
    pub partitions: i32,
    /// All observations that start before this time have been sent.
    pub done: i64,
    /// All observations of the probes before this offset have been sent; -1 if some are held back.
    pub flushed: i64,
}

pub enum Payload {
    Sightings(Vec<Sighting>),
    /// From probes that an earlier consumer may have matched too, so their period may well be closed.
    Repeated(Vec<Sighting>),
    Mark(Mark),
    /// This partition's periods up to this time are written, and must not be made again from a part of
    /// their messages. It would suit an offset's metadata, but not every broker keeps that.
    Closed(i64),
}

pub struct Wire([u8; 8]);

impl Wire {
    pub fn of_group(group: &str) -> Self {
        Self(xxhash_rust::xxh3::xxh3_64_with_seed(group.as_bytes(), VERSION).to_le_bytes())
    }

    pub fn write(&self, payload: &Payload) -> Vec<u8> {
        let (letter, records) = match payload {
            Payload::Sightings(sightings) => (b"s", cast_slice(sightings)),
            Payload::Repeated(sightings) => (b"r", cast_slice(sightings)),
            Payload::Mark(mark) => (b"m", bytes_of(mark)),
            Payload::Closed(time) => (b"c", bytes_of(time)),
        };
        [&self.0[..], letter, records].concat()
    }

    /// Nothing if it is somebody else's.
    pub fn read(&self, bytes: &[u8]) -> Option<Payload> {
        let (letter, records) = bytes.strip_prefix(&self.0)?.split_first()?;
        let sightings = records
            .chunks_exact(size_of::<Sighting>())
            .map(pod_read_unaligned);
        match letter {
            b's' => Some(Payload::Sightings(sightings.collect())),
            b'r' => Some(Payload::Repeated(sightings.collect())),
            b'm' => try_pod_read_unaligned(records).ok().map(Payload::Mark),
            b'c' => try_pod_read_unaligned(records).ok().map(Payload::Closed),
            _ => None,
        }
    }
}

/// For each open period, by its end, the first offset that it needs.
#[derive(Default)]
pub struct Pins(BTreeMap<i64, i64>);

impl Pins {
    pub fn pin(&mut self, end: i64, offset: i64) {
        self.0.entry(end).or_insert(offset);
    }

    /// The first offset that is needed after `done`. A period far beyond both today and the time that the
    /// stream has `reached` comes from a wrong clock, and would hold the offset for ever.
    pub fn first(&mut self, done: i64, reached: i64, period: i64) -> Option<i64> {
        let horizon = reached.max(Timestamp::now().as_millisecond()) + period + DAY;
        self.0
            .retain(|end, _| *end > done && (reached == 0 || *end <= horizon));
        self.0.values().min().copied()
    }
}
