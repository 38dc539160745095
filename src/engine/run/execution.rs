//! Runs an attempt's command and then its `check`, and follows them while they run.

use std::os::unix::process::ExitStatusExt;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use regex_lite::Regex;

use super::attempt::{Attempt, Setback};
use super::command::{Invocation, Site};
use super::events::{Inbox, Told};
use super::log::Log;
use super::process::{Exit, Watcher};
use super::{Context, depfile, guard};
use crate::engine::config::action::Action;
use crate::engine::error::{Attempted, Error, Result};
use crate::engine::plan::node::NodeRef;
use crate::engine::plan::staleness::ReasonKind;
use crate::engine::store::layout;

/// Follows the running command for the display, the timeout and Ctrl-C.
struct Following<'a> {
    context: &'a Context<'a>,
    node: NodeRef<'a>,
    log: Log<'a>,
    inbox: Inbox<'a>,
    progress: Option<Regex>,
    deadline: Option<Instant>,
    is_overdue: bool,
    events: &'a str,
}

impl Attempt<'_> {
    /// What the command told, and its peak memory.
    pub(super) fn execute(
        &mut self,
        staging: &str,
        declared: &[String],
        unique: &str,
    ) -> std::result::Result<(Told, u64), Setback> {
        let Self {
            context,
            description,
            dest,
            turn,
            ..
        } = *self;
        let (node, project) = (description.node, context.lock.project);
        let (spec, values) = (node.spec(), node.values());
        let is_mild = |kind| matches!(kind, ReasonKind::Expired | ReasonKind::InputAdded);
        let events = format!("{}/{unique}.events", context.lock.scratch);
        let overflow = format!("{}/command-{}", context.lock.scratch, turn.worker);
        let has_previous = self.stale.reasons.iter().all(|reason| is_mild(reason.kind));
        let site = Site {
            staging,
            dest,
            declared,
            threads: turn.threads,
            has_previous,
            events: &events,
            overflow: &overflow,
        };
        let invocation = Invocation::new(context, description, site)?;
        self.redactor = invocation.redactor.clone();
        let log = project.layout.log(dest);
        let mut following = Following {
            context,
            node,
            log: Log::new(&project.disk, &log, &invocation.redactor),
            inbox: Inbox::new(&project.disk, &events, &invocation.redactor),
            progress: spec.progress.get(values)?,
            deadline: spec
                .timeout
                .get(values)?
                .and_then(|timeout| Instant::now().checked_add(timeout)),
            is_overdue: false,
            events: &events,
        };
        context.observer.started(
            node.into(),
            self.command.insert(invocation.text(&spec.action)),
            turn.seconds,
        );
        let result = following
            .follow(&invocation, &spec.action, turn.worker)
            .and_then(|(peak_memory, left_children)| {
                let mut told = following.inbox.finish()?;
if left_children { told.warnings.push("it left processes running, which were killed; if they write outputs, end the command with `wait`".to_owned()); }
                if let Some(template) = spec.depfile.as_ref().filter(|_| !told.is_unchanged) {
                    let path = project.disk.relative(&template.text(invocation.values()));
                    told.reads
                        .extend(self.read_depfile(&path, staging, declared)?);
                }
                let is_complete = || {
                    declared
                        .iter()
                        .all(|name| project.disk.exists(&layout::join(staging, name)))
                };
                if !matches!(spec.check.run, Action::Nothing) && !told.is_unchanged && is_complete()
                {
                    let checked = following.follow(&invocation, &spec.check.run, turn.worker);
                    checked.map_err(|setback| match setback {
                        Setback::Failed(error) => {
                            self.command = Some(invocation.text(&spec.check.run));
                            error.about("check").into()
                        }
                        other => other,
                    })?;
                }
                Ok((told, peak_memory))
            });
        self.output = following.log.finish();
        result
    }

    fn read_depfile(&self, path: &str, staging: &str, declared: &[String]) -> Result<Vec<String>> {
        let disk = &self.context.lock.project.disk;
        let text = std::fs::read_to_string(disk.absolute(path)).cannot(
            "read the depfile",
            layout::below(path, staging).unwrap_or(path),
        )?;
        // It names the staging folder, so as an output it would differ in every run.
        if layout::below(path, staging).is_some_and(|name| !declared.iter().any(|out| out == name))
        {
            disk.remove(path)?;
        }
        depfile::parse(&text).ok_or_else(|| {
            Error::failure("the depfile is not in Make's format")
                .hint("write `target: file file ...`")
        })
    }
}

impl Following<'_> {
    /// Runs `action` to its end, and gives its peak memory and whether it left processes running.
    fn follow(
        &mut self,
        invocation: &Invocation,
        action: &Action,
        worker: usize,
    ) -> std::result::Result<(u64, bool), Setback> {
        let Some(process) = invocation.start(action)? else {
            return Ok((0, false));
        };
        let context = self.context;
        context.guard.note(worker, process.group());
        let exit = process.wait(self);
        context.guard.note(worker, 0);
        let exit = exit.cannot("wait for", "the command")?;
        // Some programs, such as `timeout`, leave the group.
        if exit.left_children {
            guard::kill_strays(&context.lock.project.disk.absolute(self.events));
        }
        // A command that was told to stop may well exit with 0 and half of its output.
        if context.stop.load(Relaxed) {
            return Err(Setback::Interrupted);
        }
        if self.is_overdue
            && let Some(timeout) = self.node.spec().timeout.get(self.node.values())?
        {
            return Err(Error::failure(format!(
                "timed out after {}",
                humantime::format_duration(timeout)
            ))
            .into());
        }
        check_exit(&exit)?;
        Ok((exit.peak_memory, exit.left_children))
    }
}

fn check_exit(exit: &Exit) -> Result<()> {
    match (exit.status.code(), exit.status.signal()) {
        (Some(0), _) => Ok(()),
_ if exit.wanted_terminal => Err(Error::failure("the command tried to ask on the terminal").hint("give it its password or answer in another way, such as through `secrets`")),
        (Some(code), _) => Err(Error::failure(format!("the command exited with code {code}"))),
        (_, Some(libc::SIGKILL)) => Err(Error::failure("the command was killed by signal 9")
            .hint("if the machine ran out of memory, set `memory` on the rule so that less runs beside it")),
        (_, signal) => Err(Error::failure(format!("the command was killed by signal {}", signal.unwrap_or(0)))),
    }
}

impl Watcher for Following<'_> {
    fn output(&mut self, bytes: &[u8]) {
        self.log.append(bytes);
    }

    fn tick(&mut self) -> bool {
        let printed = self.progress.as_ref().and_then(|regex| {
            let recent = self.log.recent();
            regex
                .captures_iter(&recent)
                .last()?
                .get(1)?
                .as_str()
                .replace(',', ".")
                .parse()
                .ok()
        });
        if let Some(percent) = self
            .inbox
            .poll()
            .or(printed)
            .filter(|percent: &f64| percent.is_finite())
        {
            self.context
                .observer
                .progressed(self.node.into(), percent.clamp(0.0, 100.0));
        }
        if let Some(transfer) = self.inbox.transfer.take() {
            self.context
                .observer
                .transferred(self.node.into(), transfer);
        }
        self.is_overdue = self
            .deadline
            .is_some_and(|deadline| Instant::now() >= deadline);
        !self.is_overdue && !self.context.stop.load(Relaxed)
    }
}
