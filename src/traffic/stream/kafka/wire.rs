//! What passes through the second topic, and what is committed with an offset.
//!
//! A message is 8 bytes that name the consumer group and this format, a letter, and raw records.

use std::collections::BTreeMap;

use bytemuck::{Pod, Zeroable, cast_slice, pod_read_unaligned};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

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
    Mark(Mark),
}

pub struct Wire([u8; 8]);

impl Wire {
    pub fn of_group(group: &str) -> Self {
        Self(xxhash_rust::xxh3::xxh3_64_with_seed(group.as_bytes(), VERSION).to_le_bytes())
    }

    pub fn sightings(&self, sightings: &[Sighting]) -> Vec<u8> {
        [&self.0[..], b"s", cast_slice(sightings)].concat()
    }

    pub fn mark(&self, mark: Mark) -> Vec<u8> {
        [&self.0[..], b"m", cast_slice(&[mark])].concat()
    }

    /// Nothing if it is somebody else's.
    pub fn read(&self, bytes: &[u8]) -> Option<Payload> {
        match bytes.strip_prefix(&self.0)?.split_first()? {
            (b'm', mark) => bytemuck::try_pod_read_unaligned(mark)
                .ok()
                .map(Payload::Mark),
            (b's', records) => {
                let records = records.chunks_exact(size_of::<Sighting>());
                Some(Payload::Sightings(
                    records.map(pod_read_unaligned).collect(),
                ))
            }
            _ => None,
        }
    }
}

/// Where to go on in a partition. All but the offset is committed as its metadata.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Checkpoint {
    #[serde(skip)]
    pub offset: i64,
    /// What lies before this time is finished, and must not be made again from a part of its messages.
    pub done: i64,
    /// The messages before this offset have been read before.
    pub read: i64,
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
