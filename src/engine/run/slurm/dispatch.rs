//! The one thread that follows all jobs. Their files tell at once of a start or a success, so
//! `squeue` is needed only to learn why a job waits or has failed.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use super::client::{Client, Row, Trouble};
use super::ending::Ending;
use super::job::{CONTACT, Progress};
use super::outage::Outage;
use super::spool::Part;
use super::submit::MAX_ARRAY;
use super::{Job, Session};
use crate::engine::error::Error;
use crate::engine::run::Context;
use crate::engine::run::turn::Past;

const TICK: Duration = Duration::from_millis(25);
/// The least and the most time between two listings of the mail, and between two calls of `squeue`.
/// They grow while nothing happens.
const MAIL_PAUSE: (Duration, Duration) = (Duration::from_millis(50), Duration::from_secs(1));
const POLL_PAUSE: (Duration, Duration) = (Duration::from_millis(1100), Duration::from_secs(15));
/// A reason that can never pass must stand this long, as Slurm gives some for a moment after a restart.
const DOUBT: Duration = Duration::from_secs(3);

pub enum Message<'a> {
    Submit(Box<Job<'a>>),
    /// No further node may start.
    Halt,
}

pub(super) struct Dispatcher<'a, 'd> {
    pub context: &'a Context<'a>,
    pub session: &'a Session,
    pub client: Client<'d>,
    pub take_back: &'d dyn Fn(Job<'a>, Ending),
    pub waiting: Vec<Job<'a>>,
    /// The submitted jobs, by the number of their order.
    pub flights: BTreeMap<u64, Flight<'a>>,
    pub controller: Outage<'a>,
    pub room: Outage<'a>,
    pub max_array: usize,
    pub batch_size: usize,
    pub last_arrival: Instant,
    pub next_submission: Instant,
    last_submission: Instant,
    last_news: Instant,
    next_listing: Instant,
    last_progress: Instant,
    last_poll: Instant,
}

pub(super) struct Flight<'a> {
    pub job: Job<'a>,
    id: String,
    pub has_started: bool,
    /// When it was found to have reported a failure. Slurm may know a better cause, once it is over.
    failed: Option<Instant>,
    /// Slurm's last word on it; none if it has forgotten the job.
    row: Option<Row>,
    /// Since when Slurm has said so.
    since: Instant,
}

/// Runs until `messages` is closed, and gives every job back with its ending.
pub fn dispatch<'a>(
    context: &'a Context<'a>,
    messages: &Receiver<Message<'a>>,
    take_back: &dyn Fn(Job<'a>, Ending),
) {
    let Some(Ok(session)) = context.cluster.0.get() else {
        return;
    };
    let (name, now) = (session.spool.job_name(), Instant::now());
    let must_stop = || context.stop.load(Relaxed);
    let mut dispatcher = Dispatcher {
        context,
        session,
        client: Client {
            name: &name,
            must_stop: &must_stop,
        },
        take_back,
        waiting: Vec::new(),
        flights: BTreeMap::new(),
        controller: Outage::of_controller(context),
        room: Outage::of_room(context),
        max_array: MAX_ARRAY,
        batch_size: MAX_ARRAY,
        last_arrival: now,
        next_submission: now,
        last_submission: now,
        last_news: now,
        next_listing: now,
        last_progress: now,
        last_poll: now,
    };
    let mut is_halted = false;
    loop {
        let is_idle = dispatcher.waiting.is_empty() && dispatcher.flights.is_empty();
        let Ok(first) = is_idle.then(|| messages.recv()).transpose() else {
            return;
        };
        std::thread::sleep(TICK);
        let mut has_message = false;
        for message in first.into_iter().chain(messages.try_iter()) {
            match message {
                Message::Submit(job) => dispatcher.waiting.push(*job),
                Message::Halt => is_halted = true,
            }
            (dispatcher.last_arrival, has_message) = (Instant::now(), true);
        }
        if must_stop() {
            dispatcher.recall();
            continue;
        }
        if is_halted && has_message {
            dispatcher.withdraw_unstarted();
        }
        dispatcher.submit_if_due();
        if !dispatcher.flights.is_empty() {
            dispatcher.poll_if_due();
            if Instant::now() >= dispatcher.next_listing {
                dispatcher.read_mail();
            }
        }
    }
}

impl<'a> Dispatcher<'a, '_> {
    pub(super) fn follow(&mut self, job: Job<'a>, id: String) {
        let now = Instant::now();
        self.context
            .observer
            .queued(job.attempt.description.node.into(), &id, "");
        (self.last_submission, self.last_news) = (now, now);
        let row = Some(Row::default());
        self.flights.insert(
            job.ticket.number,
            Flight {
                job,
                id,
                has_started: false,
                failed: None,
                row,
                since: now,
            },
        );
    }

    fn read_mail(&mut self) {
        let (spool, start) = (&self.session.spool, Instant::now());
        let latency = self.context.lock.project.settings.slurm.latency;
        let mail = spool.mail();
        let listing_time = start.elapsed();
        let wants_progress = self.last_progress.elapsed() >= CONTACT / 2;
        if wants_progress {
            self.last_progress = start;
        }
        let mut ended = Vec::new();
        for (&number, flight) in &mut self.flights {
            let mail = mail.get(&number).copied().unwrap_or_default();
            if mail.has_started && !std::mem::replace(&mut flight.has_started, true) {
                flight.job.attempt.note_start();
                self.last_news = start;
            }
            if mail.has_progress
                && wants_progress
                && let Ok((percent, transfer)) = spool.read::<Progress>(number, Part::Progress)
            {
                flight.job.attempt.tell_progress(percent, transfer);
            }
            if mail.report == Some(Part::Failed) {
                flight.failed.get_or_insert(start);
            }
            if mail.report == Some(Part::Made) || flight.is_over(latency) {
                ended.push((number, mail.report));
            }
        }
        for (number, report) in ended {
            let Some(mut flight) = self.flights.remove(&number) else {
                continue;
            };
            self.last_news = start;
            // A submission that seemed to fail had gone through, and its job was the first.
            if let Some(id) = report
                .is_none()
                .then(|| spool.claimant(number))
                .flatten()
                .filter(|id| *id != flight.id)
            {
                (flight.id, flight.row, flight.since) = (id, Some(Row::default()), start);
                self.flights.insert(number, flight);
                continue;
            }
            (self.take_back)(
                flight.job,
                Ending::Ended {
                    id: flight.id,
                    row: flight.row,
                    report,
                },
            );
        }
        let pause = (self.last_news.elapsed() / 20).clamp(MAIL_PAUSE.0, MAIL_PAUSE.1);
        self.next_listing = Instant::now() + pause.max(listing_time * 10);
    }

    fn poll_if_due(&mut self) {
        let pause = match self.flights.values().any(|flight| flight.failed.is_some()) {
            true => POLL_PAUSE.0,
            false => (self.last_submission.elapsed() / 4).clamp(POLL_PAUSE.0, POLL_PAUSE.1),
        };
        if self.last_poll.elapsed() < pause {
            return;
        }
        let answer = self.client.jobs();
        self.last_poll = Instant::now();
        let why = match answer {
            Ok(rows) => return self.take_rows(rows),
            Err(Trouble::Away(why) | Trouble::Full(why)) => why,
            Err(Trouble::Refused(error)) => error.to_string(),
            Err(Trouble::Stopped | Trouble::ArrayTooLarge) => return,
        };
        if let Err(error) = self.controller.bear(&why) {
            self.read_mail();
            self.session.has_strays.store(true, Relaxed);
            for (number, flight) in std::mem::take(&mut self.flights) {
                let is_over = self.session.spool.withdraw(number);
                (self.take_back)(
                    flight.job,
                    Ending::GivenUp {
                        error: error.clone(),
                        is_over,
                    },
                );
            }
        }
    }

    fn take_rows(&mut self, rows: Vec<Row>) {
        self.controller.end();
        self.next_listing = Instant::now();
        let mut rows: HashMap<String, Row> =
            rows.into_iter().map(|row| (row.id.clone(), row)).collect();
        for flight in self.flights.values_mut() {
            // Slurm may forget a job while its report is still on the way.
            let row = rows
                .remove(&flight.id)
                .or_else(|| flight.row.clone().filter(Row::is_final));
            if row != flight.row {
                if let Some(row) = row.as_ref().filter(|row| {
                    row.state == "PENDING" && !row.reason.is_empty() && !flight.has_started
                }) {
                    self.context.observer.queued(
                        flight.job.attempt.description.node.into(),
                        &flight.id,
                        &row.reason,
                    );
                }
                (flight.row, flight.since) = (row, Instant::now());
            }
        }
        self.withdraw(|flight| {
            let is_hopeless = |row: &&Row| row.is_hopeless(flight.job.ticket.request.trusts_partition);
            let row = flight.row.as_ref().filter(is_hopeless).filter(|_| flight.since.elapsed() >= DOUBT)?;
            let error = Error::failure(format!("Slurm would never start its job ({})", row.reason));
            // That is a machine's fault, and another job may fare better.
            if row.reason.contains("launch failed") {
                return Some(Ending::GivenUp { error, is_over: true });
            }
            let error = error.hint("check `threads`, `memory`, `timeout` and `slurm` against the limits of the partition and the account");
            Some(Ending::Refused { error, is_over: true })
        });
    }

    /// Takes back the jobs that have not started and for which there is an ending.
    fn withdraw(&mut self, ending_of: impl Fn(&Flight) -> Option<Ending>) {
        let unstarted = self
            .flights
            .iter()
            .filter(|(_, flight)| !flight.has_started);
        let endings = unstarted.filter_map(|(&number, flight)| Some((number, ending_of(flight)?)));
        let endings: Vec<_> = endings
            .filter(|(number, _)| self.session.spool.withdraw(*number))
            .collect();
        let mut ids = Vec::new();
        for (number, ending) in endings {
            if let Some(flight) = self.flights.remove(&number) {
                ids.push(flight.id);
                (self.take_back)(flight.job, ending);
            }
        }
        ids.chunks(MAX_ARRAY)
            .for_each(|ids| self.client.cancel(ids));
    }

    /// As locally, a node that has begun goes on through its retries.
    fn withdraw_unstarted(&mut self) {
        let is_first = |job: &Job| job.attempt.turn.past == Past::default();
        for job in self.waiting.extract_if(.., |job| is_first(job)) {
            let is_over = self.session.spool.withdraw(job.ticket.number);
            (self.take_back)(job, Ending::Recalled { is_over });
        }
        self.withdraw(|flight| is_first(&flight.job).then_some(Ending::Recalled { is_over: true }));
    }

    /// Keeps what is finished, and ends the rest.
    fn recall(&mut self) {
        self.read_mail();
        let flights = std::mem::take(&mut self.flights)
            .into_values()
            .map(|flight| flight.job);
        let jobs: Vec<_> = flights.chain(self.waiting.drain(..)).collect();
        let recalled = self
            .session
            .spool
            .recall(jobs.iter().map(|job| job.ticket.number).collect());
        for (job, (_, is_over)) in jobs.into_iter().zip(recalled) {
            (self.take_back)(job, Ending::Recalled { is_over });
        }
    }
}

impl Flight<'_> {
    /// Whether there is nothing more to wait for, though it has not succeeded.
    fn is_over(&self, latency: Duration) -> bool {
        let row = self.row.as_ref();
        match self.failed {
            Some(since) => row.is_none_or(Row::is_final) || since.elapsed() >= latency,
            // It may have written a report that does not show yet.
            None if row.is_none_or(|row| row.state == "COMPLETED") => {
                self.since.elapsed() >= latency
            }
            None => row.is_some_and(Row::is_final),
        }
    }
}
