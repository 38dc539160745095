//! One partition of the second topic, which has all vehicles' observations of its tiles.

use std::collections::BTreeMap;

use anyhow::Result;

use super::broker::Broker;
use super::wire::{Checkpoint, Mark, Payload, Pins};
use crate::traffic::stream::buckets::Buckets;
use crate::traffic::stream::outlet::Outlet;

pub struct Culling<'a> {
    broker: &'a Broker<'a>,
    outlet: &'a Outlet<'a>,
    partition: i32,
    buckets: Buckets<'a>,
    pins: Pins,
    /// The last one of each partition of probes.
    marks: BTreeMap<i32, Mark>,
    /// The offset to come, and the first that no earlier consumer is known to have read.
    next: i64,
    unread: i64,
}

impl<'a> Culling<'a> {
    pub fn resume(
        broker: &'a Broker<'a>,
        outlet: &'a Outlet<'a>,
        partition: i32,
        from: Checkpoint,
    ) -> Self {
        Self {
            broker,
            outlet,
            partition,
            buckets: Buckets::new(broker.stream, from.done),
            pins: Pins::default(),
            marks: BTreeMap::new(),
            next: from.offset,
            unread: from.read,
        }
    }

    pub fn take(&mut self, offset: i64, payload: &[u8]) -> Result<()> {
        self.next = offset + 1;
        match self.broker.wire.read(payload) {
            Some(Payload::Sightings(sightings)) => {
                for sighting in sightings {
                    if let Some(end) = self.buckets.add(sighting)? {
                        self.pins.pin(end, offset);
                    }
                    let is_late = sighting.observation.t0 < self.buckets.closed();
                    if is_late && offset >= self.unread {
                        self.broker.stream.counts().late_observations += 1;
                    }
                }
            }
            Some(Payload::Mark(mut mark)) => {
                // A consumer that starts again is behind the promise that was kept already.
                mark.done = mark
                    .done
                    .max(self.marks.get(&mark.partition).map_or(0, |it| it.done));
                self.marks.insert(mark.partition, mark);
                self.close()?;
            }
            None => {}
        }
        Ok(())
    }

    fn has_all_marks(&self) -> bool {
        let partitions = self.marks.values().map(|mark| mark.partitions).max();
        partitions.is_some_and(|count| self.marks.keys().copied().eq(0..count))
    }

    /// Whether the partition of probes has nothing more to give. Its consumer may be dead, or may not have
    /// seen the latest probes yet, so its word is not enough.
    fn is_drained(&self, mark: &Mark) -> bool {
        let topic = &self.broker.options.probes_topic;
        mark.flushed >= 0 && self.broker.ends_at(topic, mark.partition, mark.flushed)
    }

    /// Closes the periods that one partition of probes has passed, and all others that are not drained.
    pub fn close(&mut self) -> Result<()> {
        let Some(first_end) = self.buckets.first_end().filter(|_| self.has_all_marks()) else {
            return Ok(());
        };
        let busy = self.marks.values().filter(|mark| mark.flushed < 0);
        let mut time = busy.map(|mark| mark.done).fold(self.reached(), i64::min);
        for mark in self.marks.values() {
            if first_end <= time && mark.done < time && !self.is_drained(mark) {
                time = mark.done;
            }
        }
        self.buckets
            .close(time, self.broker.options.name().as_bytes(), self.outlet)
    }

    fn reached(&self) -> i64 {
        self.marks.values().map(|mark| mark.done).max().unwrap_or(0)
    }

    pub fn flush_if_quiet(&mut self) -> Result<()> {
        let is_quiet = self.has_all_marks() && self.marks.values().all(|mark| mark.flushed >= 0);
        if is_quiet && !self.buckets.is_written() {
            self.flush()?;
        }
        Ok(())
    }

    /// Writes the open periods if all messages are in, since only then can no tile shrink. Gives whether
    /// they were.
    pub fn flush(&mut self) -> Result<bool> {
        let options = self.broker.options;
        let is_in = self
            .broker
            .ends_at(&options.observations_topic, self.partition, self.next);
        if is_in {
            self.buckets.flush(options.name().as_bytes(), self.outlet)?;
        }
        Ok(is_in)
    }

    pub fn checkpoint(&mut self) -> Checkpoint {
        let (done, period) = (self.buckets.closed(), self.broker.stream.tiling.period());
        let offset = self
            .pins
            .first(done, self.reached(), period)
            .unwrap_or(self.next);
        Checkpoint {
            offset,
            done,
            read: self.next.max(self.unread),
        }
    }
}
