//! One partition of the second topic, which has all vehicles' observations of its tiles.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use anyhow::Result;

use super::broker::Broker;
use super::wire::{Mark, Payload, Pins};
use crate::traffic::observations::Sighting;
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
    /// Those whose marks have come since the rebalance.
    heard: BTreeSet<i32>,
    /// The offset to come, and the first that no earlier consumer can have read.
    next: i64,
    unread: i64,
    /// The partition says that the periods up to this time are closed.
    announced: i64,
    /// Where it says so. The next consumer must read that too.
    announcement: i64,
}

impl<'a> Culling<'a> {
    pub fn resume(
        broker: &'a Broker<'a>,
        outlet: &'a Outlet<'a>,
        partition: i32,
        backlog: Range<i64>,
    ) -> Self {
        Self {
            broker,
            outlet,
            partition,
            buckets: Buckets::new(broker.stream),
            pins: Pins::default(),
            marks: BTreeMap::new(),
            heard: BTreeSet::new(),
            next: backlog.start,
            unread: backlog.end,
            announced: 0,
            announcement: i64::MAX,
        }
    }

    pub fn take(&mut self, offset: i64, payload: &[u8]) -> Result<()> {
        self.next = offset + 1;
        match self.broker.wire.read(payload) {
            Some(Payload::Sightings(sightings)) => {
                let late = sightings
                    .iter()
                    .filter(|it| it.observation.t0 < self.buckets.closed());
                if offset >= self.unread {
                    self.broker.stream.counts().late_observations += late.count() as u64;
                }
                self.add(offset, sightings)?;
            }
            Some(Payload::Repeated(sightings)) => self.add(offset, sightings)?,
            Some(Payload::Closed(time)) => {
                self.buckets.forget(time);
                if time >= self.announced {
                    (self.announced, self.announcement) = (time, offset);
                }
            }
            Some(Payload::Mark(mut mark)) => {
                // A consumer that starts again is behind the promise that was kept already.
                mark.done = mark
                    .done
                    .max(self.marks.get(&mark.partition).map_or(0, |it| it.done));
                self.marks.insert(mark.partition, mark);
                self.heard
                    .extend((offset >= self.unread).then_some(mark.partition));
                self.close()?;
            }
            None => {}
        }
        Ok(())
    }

    fn add(&mut self, offset: i64, sightings: Vec<Sighting>) -> Result<()> {
        for sighting in sightings {
            if let Some(end) = self.buckets.add(sighting)? {
                self.pins.pin(end, offset);
            }
        }
        Ok(())
    }

    /// Whether it knows which periods are closed already, and has heard of every partition of probes.
    fn is_informed(&self) -> bool {
        let partitions = self.marks.values().map(|mark| mark.partitions).max();
        self.next >= self.unread
            && partitions.is_some_and(|count| self.marks.keys().copied().eq(0..count))
    }

    /// Whether every partition of probes has shown that it has a consumer; nothing while it catches up.
    pub fn has_heard_all(&self) -> Option<bool> {
        let has_all = self.is_informed() && self.heard.len() == self.marks.len();
        (self.next >= self.unread).then_some(has_all)
    }

    /// Whether the partition of probes has nothing more to give. Its consumer may be dead, or may not have
    /// seen the latest probes yet, so its word is not enough.
    fn is_drained(&self, mark: &Mark) -> bool {
        let topic = &self.broker.options.probes_topic;
        mark.flushed >= 0 && self.broker.ends_at(topic, mark.partition, mark.flushed)
    }

    /// Closes the periods that one partition of probes has passed, and all others that are not drained.
    pub fn close(&mut self) -> Result<()> {
        let Some(first_end) = self.buckets.first_end().filter(|_| self.is_informed()) else {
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
        let is_quiet = self.is_informed() && self.marks.values().all(|mark| mark.flushed >= 0);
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

    pub fn send_closed(&mut self) -> Result<()> {
        let closed = self.buckets.closed();
        if std::mem::replace(&mut self.announced, closed) < closed {
            self.broker
                .send("progress", Some(self.partition), &Payload::Closed(closed))?;
        }
        Ok(())
    }

    /// Only for when the broker has what [`Self::send_closed`] sent.
    pub fn first_needed(&mut self) -> i64 {
        let (closed, period) = (self.buckets.closed(), self.broker.stream.tiling.period());
        self.pins
            .first(closed, self.reached(), period)
            .unwrap_or(self.next)
            .min(self.announcement)
    }
}
