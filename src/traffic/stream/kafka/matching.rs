//! One partition of probes, which is matched and passed on through the second topic.

use std::ops::Range;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::broker::Broker;
use super::wire::{Mark, Payload, Pins};
use crate::traffic::Fix;
use crate::traffic::observations::Sighting;
use crate::traffic::probes::Vehicle;
use crate::traffic::stream::fleet::Fleet;

/// After a restart, the matcher sees this many milliseconds of probes before those that count.
const RUN_UP: i64 = 300_000;
/// A partition without vehicles need not wait for the flush interval to say so.
const EMPTY_WAIT: Duration = Duration::from_secs(5);
/// The mark is repeated this long after a rebalance, when everybody listens again.
const ECHO: Duration = Duration::from_secs(5);
/// Well below a broker's usual limit of 1 MB.
const SIGHTINGS_PER_MESSAGE: usize = 4096;

pub struct Matching<'a> {
    broker: &'a Broker<'a>,
    fleet: Fleet<'a>,
    pins: Pins,
    /// The offset to come, and the first that no earlier consumer can have read.
    next: i64,
    unread: i64,
    last_message: Instant,
    mark: Mark,
    sent: Option<Mark>,
    echo: Option<Instant>,
}

impl<'a> Matching<'a> {
    pub fn resume(
        broker: &'a Broker<'a>,
        partition: i32,
        backlog: Range<i64>,
        fleets: usize,
    ) -> Result<Self> {
        let partitions = broker.partitions(&broker.options.probes_topic)?;
        Ok(Self {
            broker,
            fleet: Fleet::new(broker.stream, fleets),
            pins: Pins::default(),
            next: backlog.start,
            unread: backlog.end,
            last_message: Instant::now(),
            mark: Mark {
                partition,
                partitions,
                done: 0,
                flushed: -1,
            },
            sent: None,
            echo: Some(Instant::now() + ECHO),
        })
    }

    pub fn take(
        &mut self,
        offset: i64,
        probes: impl Iterator<Item = (Vehicle, Fix)>,
    ) -> Result<()> {
        if self.next <= self.unread && self.unread <= offset {
            self.send_sightings()?;
        }
        (self.next, self.last_message, self.mark.flushed) = (offset + 1, Instant::now(), -1);
        let period = self.broker.stream.tiling.period();
        for (vehicle, fix) in probes {
            let needed_until = ((fix.time + RUN_UP) / period + 1) * period;
            self.pins.pin(needed_until, offset);
            self.fleet.push(vehicle, fix);
        }
        match self.fleet.sightings.len() < SIGHTINGS_PER_MESSAGE {
            true => Ok(()),
            false => self.send_sightings(),
        }
    }

    /// Gives up what is held back if the partition has fallen silent, so that it holds up no period.
    pub fn flush_if_quiet(&mut self) {
        let (topic, partition) = (&self.broker.options.probes_topic, self.mark.partition);
        let mut wait = self.broker.stream.options.flush_interval;
        if self.fleet.is_empty() {
            wait = wait.min(EMPTY_WAIT);
        }
        if self.mark.flushed < 0 && self.last_message.elapsed() >= wait {
            self.next = self.next.max(self.broker.position(topic, partition));
            if self.broker.ends_at(topic, partition, self.next) {
                self.flush();
            }
        }
    }

    pub fn flush(&mut self) {
        self.fleet.flush();
        self.mark.flushed = self.next;
    }

    pub fn send_sightings(&mut self) -> Result<()> {
        let tile = |it: &Sighting| {
            (
                it.observation.segment.level(),
                it.observation.segment.tile(),
            )
        };
        let mut sightings = std::mem::take(&mut self.fleet.sightings);
        sightings.sort_unstable_by_key(tile);
        let tiles = sightings.chunk_by(|a, b| tile(a) == tile(b));
        for part in tiles.flat_map(|all| all.chunks(SIGHTINGS_PER_MESSAGE)) {
            let (level, tile) = tile(&part[0]);
            let payload = match self.next <= self.unread {
                true => Payload::Repeated(part.to_vec()),
                false => Payload::Sightings(part.to_vec()),
            };
            self.broker
                .send(&format!("{level}/{tile}"), None, &payload)?;
        }
        Ok(())
    }

    /// Only for when the broker has all sightings.
    pub fn send_mark(&mut self, partitions: i32) -> Result<()> {
        self.mark.done = self.fleet.done();
        let is_due = self.echo.take_if(|time| *time <= Instant::now()).is_some();
        if self.sent.replace(self.mark) != Some(self.mark) || is_due {
            let payload = Payload::Mark(self.mark);
            (0..partitions).try_for_each(|to| self.broker.send("progress", Some(to), &payload))?;
        }
        Ok(())
    }

    /// Only for when the broker has all sightings.
    pub fn first_needed(&mut self) -> i64 {
        let (done, period) = (self.fleet.done(), self.broker.stream.tiling.period());
        self.pins.first(done, done, period).unwrap_or(self.next)
    }
}
