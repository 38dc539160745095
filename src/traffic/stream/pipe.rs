//! A stream of lines from one source, such as standard input.

use std::io::{BufReader, Read};
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError, SyncSender};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::buckets::Buckets;
use super::fleet::Fleet;
use super::outlet::Outlet;
use super::{Reminder, Stream};
use crate::formats::kinds::probes::text;
use crate::traffic::Fix;
use crate::traffic::probes::{Lines, Parser, Tally, Vehicle};

const TICK: Duration = Duration::from_millis(100);
/// How many batches the reader may be ahead.
const QUEUE: usize = 16;

type Batch = Result<(Vec<(Vehicle, Fix)>, Tally)>;

impl Stream<'_> {
    /// Runs until `input` ends, the duration is over or it is stopped, and then writes all that is open.
    /// Tiles that the destination does not take for a minute wait in the folder `shelf`.
    pub fn read(&self, input: impl Read + Send + 'static, shelf: &Path) -> Result<()> {
        let (sender, batches) = mpsc::sync_channel(QUEUE);
        let parser = Parser::new(&self.options.probes, None);
        // It is not joined, since nothing can interrupt its wait for a line.
        std::thread::spawn(move || {
            parse(input, parser, &sender).map_err(|error| sender.send(Err(error)))
        });

        let outlet = Outlet::new(self, Some(shelf));
        let (mut fleet, mut buckets) = (Fleet::new(self, 1), Buckets::new(self));
        let (mut name, mut reminder) = (Vec::new(), Reminder::default());
        let (mut unflushed_since, mut reminded) = (None::<Instant>, Instant::now());
        let (mut ending, mut last_rounds) = (None, 0..=QUEUE);
        while ending.is_none() {
            let must_end = self.is_stopped() || self.is_over();
            match batches.recv_timeout(TICK) {
                Ok(Ok((probes, tally))) => {
                    self.counts().tally.add(&tally);
                    for (vehicle, fix) in probes {
                        // A replay replaces its tiles, and a sequel adds files of its own.
                        if name.is_empty() {
                            name =
                                format!("{} {} {:?}", vehicle.0, fix.time, fix.point.coordinates())
                                    .into();
                        }
                        fleet.push(vehicle, fix);
                        if !fleet.sightings.is_empty() {
                            pass_on(&mut fleet, &mut buckets)?;
                        }
                    }
                    buckets.close(fleet.done(), &name, &outlet)?;
                    unflushed_since = Some(Instant::now());
                }
                Ok(Err(error)) => ending = Some(Err(error)),
                Err(RecvTimeoutError::Disconnected) => {
                    let tally = &self.counts().tally;
                    ending = Some(if tally.bad_rows > 0 {
                        tally.require_a_good_row()
                    } else {
                        Ok(())
                    });
                }
                Err(RecvTimeoutError::Timeout) if must_end => ending = Some(Ok(())),
                Err(RecvTimeoutError::Timeout) => {}
            }
            // What has been taken out of the pipe still counts.
            if must_end && last_rounds.next().is_none() {
                ending.get_or_insert(Ok(()));
            }
            let is_quiet = |since: &mut Instant| since.elapsed() >= self.options.flush_interval;
            if unflushed_since.take_if(is_quiet).is_some() || ending.is_some() {
                fleet.flush();
                pass_on(&mut fleet, &mut buckets)?;
                buckets.flush(&name, &outlet)?;
            } else if reminded.elapsed() > 10 * TICK {
                reminder.of_counts(self);
                outlet.retry();
                reminded = Instant::now();
            }
        }
        outlet.finish()?;
        ending
            .unwrap_or(Ok(()))
            .context("cannot read probes from the input")
    }
}

fn pass_on(fleet: &mut Fleet, buckets: &mut Buckets) -> Result<()> {
    fleet
        .sightings
        .drain(..)
        .try_for_each(|sighting| buckets.add(sighting).map(drop))
}

fn parse(input: impl Read + Send, mut parser: Parser, batches: &SyncSender<Batch>) -> Result<()> {
    let mut lines = Lines::new(BufReader::with_capacity(1 << 16, text(input)?));
    while let Some(block) = lines.next(0)? {
        let mut probes = Vec::new();
        for (number, line) in block.lines() {
            probes.extend(parser.parse(number, line, |id, fix| (Vehicle::named(id), fix))?);
        }
        batches.send(Ok((probes, std::mem::take(&mut parser.tally))))?;
    }
    parser.finish().map(drop)
}
