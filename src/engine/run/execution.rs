//! Carries out an order: copies, runs the command and its `check`, and fingerprints the outputs.
//! A build does this itself, or has a job do it.

use std::io::Write;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use jiff::Timestamp;

use super::events::{Inbox, Told};
use super::log::{Log, Redactor};
use super::order::{Launch, Made, Order, Report, Setback, Site, Usage, Ways};
use super::process::{Exit, Process, Watcher};
use super::{assemble, command, depfile, guard, hints};
use crate::engine::error::{Attempted, Error, Result};
use crate::engine::store::disk::Disk;
use crate::engine::store::outputs::Survey;
use crate::engine::store::{commit, layout};
use crate::formats::events::{self, Transfer};

/// A node that took this long, or wrote this much, is synced before it replaces its last outputs.
/// A sync would cost a smaller one more than running it again after a power cut.
const WORTH_SYNCING: (f64, u64) = (2.0, 256 << 20);

pub const EXITED: &str = "the command exited with code";

/// The process in which an order is carried out.
pub trait Host {
    const IS_JOB: bool;
    /// The `mimport` program.
    fn program(&self) -> &Path;
    /// Hears of the group that runs now; zero for none.
    fn note_group(&self, _group: i32) {}
    fn progressed(&mut self, percent: Option<f64>, transfer: Option<Transfer>);
    fn must_stop(&mut self) -> bool;
}

/// Follows the running command for the display, the timeout and Ctrl-C.
struct Execution<'a, H> {
    order: &'a Order,
    disk: &'a Disk,
    host: &'a mut H,
    log: Log<'a>,
    inbox: Inbox<'a>,
    deadline: Option<Instant>,
    is_overdue: bool,
    has_check_failed: bool,
    clock: Instant,
    usage: Usage,
}

pub fn perform(order: &Order, disk: &Disk, redactor: &Redactor, host: &mut impl Host) -> Report {
    let mut execution = Execution {
        order,
        disk,
        host,
        log: Log::new(disk, &order.site.files.log, redactor),
        inbox: Inbox::new(disk, &order.site.files.events, redactor),
        deadline: None,
        is_overdue: false,
        has_check_failed: false,
        clock: Instant::now(),
        usage: Usage {
            started: Timestamp::now(),
            seconds: 0.0,
            peak_memory: 0,
        },
    };
    Report {
        result: execution.make(),
        has_check_failed: execution.has_check_failed,
        usage: Some(execution.usage),
        output: execution.log.finish(),
    }
}

impl<H: Host> Execution<'_, H> {
    fn make(&mut self) -> std::result::Result<Made, Setback> {
        let Self { order, disk, .. } = *self;
        let Site {
            staging,
            dest,
            declared,
            ..
        } = &order.site;
        for (from, to) in &order.copies {
            assemble::copy(disk, from, to)?;
        }
        self.deadline = order
            .timeout
            .and_then(|timeout| Instant::now().checked_add(timeout));
        let told = self.run_and_check();
        self.usage.seconds = self.clock.elapsed().as_micros() as f64 / 1e6;
        let mut made = Made {
            told: told?,
            outputs: None,
            is_synced: false,
        };
        if made.told.is_unchanged {
            return Ok(made);
        }
        let survey = Survey {
            disk,
            folder: staging,
            coverage: order.coverage,
            declared,
            known: None,
        };
        let (outputs, telling) = survey.staged(dest)?;
        made.told.warnings.extend(telling.iter().map(|name| {
            format!("{name} holds the path of the staging folder, which is gone now; use {{dest}} for the final path")
        }));
        // The build can tell whether its own machine has crashed since, but not a job's.
        made.is_synced = H::IS_JOB
            || self.usage.seconds >= WORTH_SYNCING.0
            || outputs.bytes() >= WORTH_SYNCING.1;
        if made.is_synced {
            commit::sync(disk, staging, &outputs)?;
        }
        made.outputs = Some(outputs);
        Ok(made)
    }

    fn run_and_check(&mut self) -> std::result::Result<Told, Setback> {
        let Self { order, disk, .. } = *self;
        let left_children = self.follow(&order.command)?;
        let mut told = self.inbox.finish()?;
        if left_children {
            let warning = "it left processes running, which were killed; if they write outputs, end the command with `wait`";
            told.warnings.push(warning.to_owned());
        }
        if let Some(path) = order.depfile.as_ref().filter(|_| !told.is_unchanged) {
            told.reads.extend(self.read_depfile(path)?);
        }
        let is_written = |name: &String| disk.exists(&layout::join(&order.site.staging, name));
        if !order.check.is_empty()
            && !told.is_unchanged
            && order.site.declared.iter().all(is_written)
        {
            self.follow(&order.check).map_err(|setback| match setback {
                Setback::Failed(error) => {
                    self.has_check_failed = true;
                    error.about("check").into()
                }
                other => other,
            })?;
        }
        Ok(told)
    }

    fn read_depfile(&self, path: &str) -> Result<Vec<String>> {
        let Site {
            staging, declared, ..
        } = &self.order.site;
        let text = std::fs::read_to_string(self.disk.absolute(path)).cannot(
            "read the depfile",
            layout::below(path, staging).unwrap_or(path),
        )?;
        // It names the staging folder, so as an output it would differ in every run.
        if layout::below(path, staging).is_some_and(|name| !declared.iter().any(|out| out == name))
        {
            self.disk.remove(path)?;
        }
        depfile::parse(&text).ok_or_else(|| {
            Error::failure("the depfile is not in Make's format")
                .hint("write `target: file file ...`")
        })
    }

    fn start(&self, way: &Result<Launch>) -> Result<Process> {
        let Self { order, disk, .. } = *self;
        let (launch, files) = (way.as_ref().map_err(Error::clone)?, &order.site.files);
        let mut command = match &launch.program {
            Some(path) => Command::new(disk.absolute(path)),
            None => Command::new(self.host.program()),
        };
        command.arg0(&launch.name).args(&launch.arguments);
        if let Some(text) = &launch.overflow {
            disk.remove(&files.overflow)?;
            disk.create_file(&files.overflow)
                .and_then(|mut file| file.write_all(text.as_bytes()))
                .cannot("write", &files.overflow)?;
            command.arg(command::argument(&files.overflow));
        }
        command
            .env_clear()
            .envs(&order.environment)
            .env(events::VARIABLE, disk.absolute(&files.events))
            .current_dir(disk.root());
        Process::start(command, H::IS_JOB).cannot("start", &launch.name)
    }

    /// Runs a command to its end, and says whether it left processes running.
    fn follow(&mut self, ways: &Ways) -> std::result::Result<bool, Setback> {
        let Some((last, others)) = ways.split_last() else {
            return Ok(false);
        };
        let started = others.iter().find_map(|way| self.start(way).ok());
        let process = started.map_or_else(|| self.start(last), Ok)?;
        self.host.note_group(process.group());
        let exit = process.wait(self);
        self.host.note_group(0);
        let exit = exit.cannot("wait for", "the command")?;
        self.usage.peak_memory = self.usage.peak_memory.max(exit.peak_memory);
        // Some programs, such as `timeout`, leave the group.
        if exit.left_children {
            guard::kill_strays(&self.disk.absolute(&self.order.site.files.events));
        }
        // A command that was told to stop may well exit with 0 and half of its output.
        if self.host.must_stop() {
            return Err(Setback::Interrupted);
        }
        if let Some(timeout) = self.order.timeout.filter(|_| self.is_overdue) {
            return Err(timed_out(timeout).into());
        }
        check_exit(&exit)?;
        Ok(exit.left_children)
    }
}

pub fn timed_out(timeout: std::time::Duration) -> Error {
    Error::failure(format!(
        "timed out after {}",
        humantime::format_duration(timeout)
    ))
}

fn check_exit(exit: &Exit) -> Result<()> {
    match (exit.status.code(), exit.status.signal()) {
        (Some(0), _) => Ok(()),
        _ if exit.wanted_terminal => Err(Error::failure("the command tried to ask on the terminal").hint("give it its password or answer in another way, such as through `secrets`")),
        (Some(code), _) => Err(Error::failure(format!("{EXITED} {code}")).prefer(hints::for_exit_code(code))),
        (_, Some(libc::SIGKILL)) => Err(Error::failure("the command was killed by signal 9")
            .hint("if the machine ran out of memory, set `memory` on the rule so that less runs beside it")),
        (_, signal) => Err(Error::failure(format!("the command was killed by signal {}", signal.unwrap_or(0)))),
    }
}

impl<H: Host> Watcher for Execution<'_, H> {
    fn output(&mut self, bytes: &[u8]) {
        self.log.append(bytes);
    }

    fn tick(&mut self) -> bool {
        let printed = self.order.progress.as_ref().and_then(|pattern| {
            let recent = self.log.recent();
            pattern
                .0
                .captures_iter(&recent)
                .last()?
                .get(1)?
                .as_str()
                .replace(',', ".")
                .parse()
                .ok()
        });
        let percent = self
            .inbox
            .poll()
            .or(printed)
            .filter(|percent: &f64| percent.is_finite());
        self.host.progressed(
            percent.map(|percent| percent.clamp(0.0, 100.0)),
            self.inbox.transfer.take(),
        );
        self.is_overdue = self
            .deadline
            .is_some_and(|deadline| Instant::now() >= deadline);
        !self.is_overdue && !self.host.must_stop()
    }
}
