//! A stream from Kafka, shared by any number of consumers.
//!
//! Each matches the vehicles of its partitions of probes, and sends the observations to a second topic
//! that is keyed by tile. Each also culls the tiles of its partitions of that topic. Nothing is kept on
//! disk: an offset is committed only when no open period needs the messages before it, so whoever gets
//! a partition next reads them again.

mod broker;
mod culling;
mod matching;
mod wire;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::Result;
use rdkafka::Message;

use self::broker::Broker;
use self::culling::Culling;
use self::matching::Matching;
use super::outlet::Outlet;
use super::{Reminder, Stream};
use crate::traffic::probes::{Parser, Vehicle};

/// Between two rounds of marks and commits.
const TICK: Duration = Duration::from_millis(500);
/// How long the last observations may take through the second topic when the duration is over.
const LAST_WAIT: Duration = Duration::from_secs(30);
/// By this long after a rebalance, every partition of probes should have sent a mark.
const ROLL_CALL: Duration = Duration::from_secs(15);
/// A group with more consumers than partitions must come to rest.
const MAX_REJOINS: u32 = 3;

pub struct Options {
    /// Brokers, as `HOST:PORT,HOST:PORT`.
    pub bootstrap: String,
    /// It must be keyed by vehicle, or have one partition.
    pub probes_topic: String,
    pub observations_topic: String,
    pub group: String,
    /// For librdkafka.
    pub properties: Vec<(String, String)>,
}

impl Options {
    fn topics(&self) -> [&str; 2] {
        [&self.probes_topic, &self.observations_topic]
    }

    /// Tells this stream's files from those of others.
    fn name(&self) -> String {
        format!("{} {}", self.group, self.probes_topic)
    }
}

/// The partitions that this consumer has, each with the offset that was last committed.
struct Member<'a> {
    broker: &'a Broker<'a>,
    outlet: &'a Outlet<'a>,
    parser: Parser,
    matching: BTreeMap<i32, (Matching<'a>, i64)>,
    culling: BTreeMap<i32, (Culling<'a>, i64)>,
    tile_partitions: i32,
    rejoins: u32,
    is_ending: bool,
}

impl Stream<'_> {
    /// Runs until it is stopped, or until the duration is over; then it also writes what is open.
    pub fn consume(&self, options: &Options) -> Result<()> {
        let (broker, outlet) = (Broker::connect(self, options)?, Outlet::new(self, None));
        let mut member = Member {
            broker: &broker,
            outlet: &outlet,
            parser: Parser::for_messages(&self.options.probes),
            matching: BTreeMap::new(),
            culling: BTreeMap::new(),
            tile_partitions: 0,
            rejoins: 0,
            is_ending: false,
        };
        let mut reminder = Reminder::default();
        while !self.is_stopped() && !self.is_over() {
            member.read_for(TICK)?;
            member
                .matching
                .values_mut()
                .for_each(|(it, _)| it.flush_if_quiet());
            for (culling, _) in member.culling.values_mut() {
                culling.close()?;
                culling.flush_if_quiet()?;
            }
            member.save()?;
            member.call_the_roll()?;
            reminder.of_counts(self);
        }
        if !self.is_stopped() {
            member.flush()?;
        }
        member.save()
    }
}

impl Member<'_> {
    fn read_for(&mut self, time: Duration) -> Result<()> {
        let (start, mut probes) = (Instant::now(), Vec::new());
        while start.elapsed() < time {
            let message = self.broker.poll()?;
            if let Some(partitions) = self.broker.new_assignment()? {
                self.start_over(&partitions)?;
            }
            let Some(message) = message else { continue };
            let (offset, payload) = (message.offset(), message.payload().unwrap_or_default());
            if message.topic() == self.broker.options.observations_topic {
                if let Some((culling, _)) = self.culling.get_mut(&message.partition()) {
                    culling.take(offset, payload)?;
                }
            } else if let Some((matching, _)) = self.matching.get_mut(&message.partition())
                && !self.is_ending
            {
                for line in lines(&String::from_utf8_lossy(payload)) {
                    let convert = |id: &str, fix| (Vehicle::named(id), fix);
                    probes.extend(self.parser.parse(offset as u64, line, convert)?);
                }
                matching.take(offset, probes.drain(..))?;
            }
        }
        self.broker
            .stream
            .counts()
            .tally
            .add(&std::mem::take(&mut self.parser.tally));
        Ok(())
    }

    fn start_over(&mut self, partitions: &[(String, i32)]) -> Result<()> {
        let (broker, options) = (self.broker, self.broker.options);
        self.matching.clear();
        self.culling.clear();
        let fleets = partitions
            .iter()
            .filter(|it| it.0 == options.probes_topic)
            .count();
        for &(ref topic, partition) in partitions {
            let backlog = broker.backlog(topic, partition)?;
            let committed = backlog.start;
            if *topic == options.probes_topic {
                let matching = Matching::resume(broker, partition, backlog, fleets)?;
                self.matching.insert(partition, (matching, committed));
            } else {
                let culling = Culling::resume(broker, self.outlet, partition, backlog);
                self.culling.insert(partition, (culling, committed));
            }
        }
        self.tile_partitions = broker.partitions(&options.observations_topic)?;
        Ok(())
    }

    /// Some brokers give the partitions of a dead consumer to nobody until another one joins.
    fn call_the_roll(&mut self) -> Result<()> {
        let is_whole = match self.culling.values().next() {
            Some((culling, _)) => culling.has_heard_all(),
            None => self.matching.is_empty().then_some(false),
        };
        match is_whole {
            Some(true) => self.rejoins = 0,
            Some(false) if self.broker.assigned_for() > ROLL_CALL && self.rejoins < MAX_REJOINS => {
                (self.broker.stream.warn)(
                    "some partitions may have no consumer; joining the group again",
                );
                self.rejoins += 1;
                self.broker.rejoin()?;
            }
            _ => {}
        }
        Ok(())
    }

    /// Each of these vouches for the one before: observations, marks, offsets.
    fn save(&mut self) -> Result<()> {
        let (broker, options) = (self.broker, self.broker.options);
        self.matching
            .values_mut()
            .try_for_each(|(it, _)| it.send_sightings())?;
        broker.flush()?;
        self.matching
            .values_mut()
            .try_for_each(|(it, _)| it.send_mark(self.tile_partitions))?;
        self.culling
            .values_mut()
            .try_for_each(|(it, _)| it.send_closed())?;
        broker.flush()?;
        let commit = |topic: &str, partition: i32, new: i64, old: &mut i64| {
            if new > *old && broker.commit(topic, partition, new) {
                *old = new;
            }
        };
        for (partition, (matching, old)) in &mut self.matching {
            commit(
                &options.probes_topic,
                *partition,
                matching.first_needed(),
                old,
            );
        }
        for (partition, (culling, old)) in &mut self.culling {
            commit(
                &options.observations_topic,
                *partition,
                culling.first_needed(),
                old,
            );
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        self.is_ending = true;
        self.matching.values_mut().for_each(|(it, _)| it.flush());
        self.save()?;
        let (start, stream) = (Instant::now(), self.broker.stream);
        while !stream.is_stopped() && start.elapsed() < LAST_WAIT {
            self.read_for(TICK)?;
            let results = self.culling.values_mut().map(|(it, _)| it.flush());
            if results
                .collect::<Result<Vec<bool>>>()?
                .iter()
                .all(|is_written| *is_written)
            {
                return Ok(());
            }
        }
        (stream.warn)("some open tiles were not written; the next run writes them");
        Ok(())
    }
}

/// A message is one or more lines, or one JSON object over several.
fn lines(text: &str) -> impl Iterator<Item = &str> {
    let is_open = |line: &str| line.starts_with('{') && !line.trim_end().ends_with('}');
    let is_one = text.lines().next().is_some_and(is_open);
    text.splitn(if is_one { 1 } else { usize::MAX }, '\n')
}
