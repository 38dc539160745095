//! Turns the end of a job into the report of its attempt.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use super::client::Row;
use super::job::{JobReport, UNSHARED};
use super::spool::Part;
use super::visibility::{self, View};
use super::{Job, Ticket};
use crate::engine::error::{Error, Result};
use crate::engine::run::order::{Report, Setback};
use crate::engine::run::{execution, log};
use crate::engine::store::seen::Seen;

/// `is_over` says that the job is known to write no more.
pub enum Ending {
    Ended {
        id: String,
        row: Option<Row>,
        report: Option<Part>,
    },
    GivenUp {
        error: Error,
        is_over: bool,
    },
    /// Slurm will not run what was requested.
    Refused {
        error: Error,
        is_over: bool,
    },
    Recalled {
        is_over: bool,
    },
}

impl Row {
    /// Whether its machine went out of reach, where it may run on.
    fn is_lost(&self) -> bool {
        ["NODE_FAIL", "BOOT_FAIL"].contains(&self.state.as_str())
    }
}

impl Job<'_> {
    /// Takes back all that the job was given.
    pub fn collect(&self, ending: Ending) -> Report {
        let Ticket {
            session, number, ..
        } = self.ticket;
        let (project, spool) = (self.attempt.context.lock.project, &session.spool);
        let (mut report, is_over) = match ending {
            Ending::Recalled { is_over } => (Setback::Interrupted.into(), is_over),
            Ending::GivenUp { error, is_over } => (Setback::from(error).into(), is_over),
            Ending::Refused { error, is_over } => (self.refusal(error).into(), is_over),
            Ending::Ended { id, row, report } => {
                let is_over = report.is_some() || row.as_ref().is_some_and(|row| !row.is_lost());
                (self.report(&id, row.as_ref(), report), is_over)
            }
        };
        spool.remove(number, &[Part::Order]);
        if is_over {
            spool.give_back_state(number);
        } else {
            spool.remove(number, &[Part::Home]);
            spool.withdraw(number);
            session.has_strays.store(true, Relaxed);
        }
        let (own_log, log) = (
            session.path(number, Part::Log),
            project.layout.log(&self.attempt.dest),
        );
        if report.result.is_err() && report.output.is_empty() {
            let texts = [&own_log, &session.path(number, Part::Errors)]
                .map(|path| log::end_of(&project.disk, path));
            report.output = self.attempt.redactor.clean(texts.join("\n").trim());
        }
        // Where the two names are links to one file, the rename does nothing.
        let _ = match report.output.is_empty() {
            true => project.disk.remove(&log),
            false => project.disk.rename(&own_log, &log),
        };
        spool.remove(
            number,
            &[
                Part::Log,
                Part::Errors,
                Part::Overflow,
                Part::Progress,
                Part::Failed,
            ],
        );
        // Every listing of the mail pays for these. Unless the job is known to have run, its claim stays.
        if report.result.is_ok() {
            spool.remove(number, &[Part::Made]);
            if !session.has_strays.load(Relaxed) {
                spool.remove(number, &[Part::Started]);
            }
        }
        report
    }

    fn refusal(&self, error: Error) -> Setback {
        let request = &self.ticket.request;
        let error = error.about(&format!("asking for {}", request.summary()));
        match () {
            () if request.is_padded => Setback::Padded(error),
            // Its command has failed, for want of memory.
            () if request.has_grown => error
                .hint("it ran out of less memory; set `memory` on the rule")
                .into(),
            () => Setback::Refused(error),
        }
    }

    fn report(&self, id: &str, row: Option<&Row>, part: Option<Part>) -> Report {
        let name = match row.filter(|row| !row.machine.is_empty()) {
            Some(row) => format!("job {id} on {}", row.machine),
            None => format!("job {id}"),
        };
        let lost = |what: &str| Setback::Lost(Error::failure(format!("{name} {what}")));
        let mut report = match part.map(|part| self.receive(part)) {
            Some(Ok(report)) if report.result.is_ok() => return report,
            Some(Ok(report)) => report,
            Some(Err(_)) if self.attempt.context.stop.load(Relaxed) => {
                return Setback::Interrupted.into();
            }
            Some(Err(error)) => return Setback::from(error.about(&name)).into(),
            None if row.is_none() => lost("is no longer known to Slurm").into(),
            None => lost("ended, but its report did not show in time").into(),
        };
        let known = row.and_then(|row| self.cause_known_to_slurm(row, &name));
        report.result = match (known, report.result) {
            (Some(setback), _) => Err(setback),
            (None, Err(Setback::Failed(error))) => Err(error.about(&name).into()),
            (None, Err(Setback::Interrupted)) => {
                let hint = "if the command sent it, as `kill 0` does, name the processes instead: `kill $(jobs -p)`";
                Err(Error::failure(format!("{name} was stopped by a signal"))
                    .hint(hint)
                    .into())
            }
            (None, other) => other,
        };
        report
    }

    /// Reads the report, and waits until the outputs show here as the job saw them.
    fn receive(&self, part: Part) -> Result<Report> {
        let (
            context,
            Ticket {
                session, number, ..
            },
        ) = (self.attempt.context, &self.ticket);
        let project = context.lock.project;
        let (latency, must_stop) = (project.settings.slurm.latency, || {
            context.stop.load(Relaxed)
        });
        let deadline = Instant::now() + latency;
        let late = |what: &str| {
            Error::failure(format!(
                "{what} did not show here within {}",
                humantime::format_duration(latency)
            ))
            .hint("if the file system is that slow, raise `latency` in [settings.slurm]")
        };
        let mut read = None;
        visibility::wait_until(latency, &must_stop, || {
            read = session.spool.read(*number, part).ok();
            read.is_some()
        });
        let JobReport {
            mut report,
            outputs: sightings,
        } = read.ok_or_else(|| late("its report"))?;
        if let Some(outputs) = report
            .result
            .as_mut()
            .ok()
            .and_then(|made| made.outputs.as_mut())
        {
            let changed = || Error::failure("its outputs changed after its command had ended");
            (sightings.len() == outputs.files.len())
                .then_some(())
                .ok_or_else(changed)?;
            outputs.seen_mut().for_each(|seen| *seen = Seen::default());
            for (file, sighting) in outputs.files.iter_mut().zip(sightings) {
                file.reading.seen = match sighting.await_view(&project.disk, deadline, &must_stop) {
                    View::Same(seen) => seen,
                    View::Newer => return Err(changed()),
                    View::Behind => return Err(late(&format!("its output {}", file.name))),
                };
            }
        }
        Ok(report)
    }

    /// None if the job ended by itself, so that its report tells best.
    fn cause_known_to_slurm(&self, row: &Row, name: &str) -> Option<Setback> {
        let request = &self.ticket.request;
        let error = |what: &str| Error::failure(format!("{name} {what}"));
        let cramped = |what: &str| {
            let granted = row
                .mebibytes
                .map(|size| format!(" of {size} MiB"))
                .unwrap_or_default();
            let error = error(&format!("{what} its memory{granted}"));
            match request.more_memory(row.mebibytes) {
                Some(more) => Setback::Cramped(error, more),
                None => error.hint("raise `memory` on the rule").into(),
            }
        };
        Some(match row.state.as_str() {
            _ if row.is_lost() => Setback::Lost(error("was lost with its machine")),
            "PREEMPTED" => Setback::Lost(error("was preempted")),
            "CANCELLED" => error("was cancelled from outside").into(),
            "TIMEOUT" | "DEADLINE" => match request.timeout.filter(|_| row.state == "TIMEOUT") {
                Some(timeout) => execution::timed_out(timeout).about(name).into(),
                None => error("reached its time limit")
                    .hint("give the rule a longer `timeout`")
                    .into(),
            },
            "OUT_OF_MEMORY" => cramped("ran out of"),
            // Without control groups, this is all that Slurm tells of it.
            "FAILED" if row.signal == libc::SIGKILL => {
                cramped("was killed, probably for exceeding")
            }
            "FAILED" if row.code == UNSHARED => error("does not see the project's folder")
                .hint("put the project on a file system that all machines share under one path")
                .into(),
            "FAILED" if row.signal != 0 => {
                error(&format!("was killed by signal {}", row.signal)).into()
            }
            "FAILED" => error(&format!("failed with code {} ({})", row.code, row.reason)).into(),
            _ => return None,
        })
    }
}
