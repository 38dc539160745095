//! Submits waiting jobs as arrays, as large as the cluster turns out to take them.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::Job;
use super::client::Trouble;
use super::dispatch::{Dispatcher, Flight};
use super::ending::Ending;
use crate::engine::error::Error;

/// Slurm's default limit.
pub const MAX_ARRAY: usize = 1000;

/// Jobs are gathered until none has come for the first time, or one has waited for the second.
const GATHERING: (Duration, Duration) = (Duration::from_millis(50), Duration::from_secs(1));
/// After a refusal that a smaller or another array may escape.
const SHORT_PAUSE: Duration = Duration::from_millis(100);
/// Before a call that would only lengthen the queue, or that has to be repeated as it was.
const LONG_PAUSE: Duration = Duration::from_secs(2);

/// What mimport itself needs in a job. The command's variables are in the order.
const FOR_MIMPORT: &[&str] = &["PATH", "LD_LIBRARY_PATH"];

impl<'a> Dispatcher<'a, '_> {
    /// Submits at most one array.
    pub(super) fn submit_if_due(&mut self) {
        let now = Instant::now();
        let is_ready = |job: &Job| job.ticket.not_before <= now;
        let Some(first) = self
            .waiting
            .iter()
            .find(|job| is_ready(job))
            .filter(|_| now >= self.next_submission)
        else {
            return;
        };
        let is_alike = |job: &Job| {
            job.ticket.request == first.ticket.request && job.ticket.pads == first.ticket.pads
        };
        let mut room = self.batch_size;
        let chosen: Vec<bool> = self
            .waiting
            .iter()
            .map(|job| {
                let is_chosen = room > 0 && is_ready(job) && is_alike(job);
                room -= usize::from(is_chosen);
                is_chosen
            })
            .collect();
        let waited = now - first.ticket.not_before;
        let is_gathering = self.last_arrival.elapsed() < GATHERING.0 && waited < GATHERING.1;
        // Behind others of its kind it could not start yet, and a larger array spares the controller.
        let is_ahead = |flight: &Flight| !flight.has_started && is_alike(&flight.job);
        if room > 0
            && (is_gathering || (waited < LONG_PAUSE && self.flights.values().any(is_ahead)))
        {
            return;
        }
        let mut chosen = chosen.into_iter();
        let batch: Vec<_> = self
            .waiting
            .extract_if(.., |_| chosen.next() == Some(true))
            .collect();
        let pause = self.submit(batch);
        self.next_submission = Instant::now() + pause;
    }

    /// Gives the time until the next submission.
    fn submit(&mut self, batch: Vec<Job<'a>>) -> Duration {
        let size = batch.len();
        let (pause, verdict) = match self
            .client
            .submit(&self.arguments(&batch), &self.environment(&batch[0]))
        {
            Ok(None) => {
                self.session.has_strays.store(true, Relaxed);
                let error = Error::failure("sbatch did not tell the job's number")
                    .hint("remove the option in `slurm.args` that silences it");
                self.give_up(batch, |is_over| Ending::Refused {
                    error: error.clone(),
                    is_over,
                });
                return SHORT_PAUSE;
            }
            Ok(Some(array)) => {
                for (index, job) in batch.into_iter().enumerate() {
                    self.follow(
                        job,
                        if size == 1 {
                            array.to_string()
                        } else {
                            format!("{array}_{index}")
                        },
                    );
                }
                self.controller.end();
                self.room.end();
                self.batch_size = (self.batch_size * 2).min(self.max_array);
                return Duration::ZERO;
            }
            Err(Trouble::ArrayTooLarge) if size > 1 => {
                (self.max_array, self.batch_size) = (size / 2, size / 2);
                (SHORT_PAUSE, Ok(()))
            }
            Err(Trouble::Full(_)) if size > 1 => {
                self.session.has_strays.store(true, Relaxed);
                self.batch_size = size / 2;
                (SHORT_PAUSE, Ok(()))
            }
            Err(Trouble::Full(why)) => {
                self.session.has_strays.store(true, Relaxed);
                // The build's own jobs will make room, however long they take.
                if !self.flights.is_empty() {
                    self.room.end();
                }
                (LONG_PAUSE, self.room.bear(&why))
            }
            // The controller may have taken them all the same. Then one job of each pair does nothing.
            Err(Trouble::Away(why)) => {
                self.session.has_strays.store(true, Relaxed);
                (LONG_PAUSE, self.controller.bear(&why))
            }
            Err(Trouble::Refused(error)) => {
                self.give_up(batch, |is_over| Ending::Refused {
                    error: error.clone(),
                    is_over,
                });
                return SHORT_PAUSE;
            }
            Err(Trouble::Stopped | Trouble::ArrayTooLarge) => (LONG_PAUSE, Ok(())),
        };
        match verdict {
            Ok(()) => drop(self.waiting.splice(..0, batch)),
            Err(error) => self.give_up(batch, |is_over| Ending::GivenUp {
                error: error.clone(),
                is_over,
            }),
        }
        pause
    }

    fn give_up(&self, batch: Vec<Job<'a>>, ending: impl Fn(bool) -> Ending) {
        for job in batch {
            let is_over = self.session.spool.withdraw(job.ticket.number);
            (self.take_back)(job, ending(is_over));
        }
    }

    fn arguments(&self, batch: &[Job]) -> Vec<OsString> {
        let session = self.session;
        let array = (batch.len() > 1).then(|| format!("--array=0-{}", batch.len() - 1));
        let options = batch[0].ticket.request.options().into_iter().chain(array);
        let paths = [&session.script, &session.spool.folder, &session.program];
        let latency = self.context.lock.project.settings.slurm.latency.as_secs();
        let numbers = [latency]
            .into_iter()
            .chain(batch.iter().map(|job| job.ticket.number));
        options
            .map(OsString::from)
            .chain(paths.map(OsString::from))
            .chain(numbers.map(|number| number.to_string().into()))
            .collect()
    }

    /// In the form of `sbatch --export-file`.
    fn environment(&self, job: &Job) -> Vec<u8> {
        let project = self.context.lock.project;
        let own = FOR_MIMPORT.iter().filter_map(|name| {
            Some([name.as_bytes(), b"=", project.variable(name)?.as_bytes()].concat())
        });
        let variables = own.chain(job.ticket.pads.iter().map(|pad| pad.clone().into_bytes()));
        variables
            .flat_map(|variable| variable.into_iter().chain([0]))
            .collect()
    }
}
