//! One node's turn: judge it, run it in a staging folder, and commit what it made.

use std::os::unix::process::ExitStatusExt;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use regex_lite::Regex;

use super::command::{Invocation, Site};
use super::events::{Inbox, Told};
use super::log::Log;
use super::process::{Exit, Watcher};
use super::{Context, assemble, depfile};
use crate::engine::error::{Attempted, Error, Result};
use crate::engine::plan::describe::Description;
use crate::engine::plan::node::{Failure, NodeRef, Outcome, Ran};
use crate::engine::plan::staleness::{ReasonKind, Stale, Verdict};
use crate::engine::store::commit::{self, Staging};
use crate::engine::store::files::Look;
use crate::engine::store::outputs::Survey;
use crate::engine::store::stamp::Reads;
use crate::engine::store::{layout, seen};

/// A node that took this long, or wrote this much, is synced before it replaces its last outputs.
/// A sync would cost a smaller one more than running it again after a power cut.
const WORTH_SYNCING: (f64, u64) = (2.0, 256 << 20);

const MAX_RETRY_PAUSE: Duration = Duration::from_secs(30);

/// What the scheduler grants a node.
#[derive(Clone, Copy)]
pub struct Turn {
    pub worker: usize,
    pub threads: u32,
    /// How long its last run took.
    pub seconds: Option<f32>,
}

/// Why an attempt did not end in a commit.
enum Setback {
    Failed(Error),
    /// This input changed while the command ran.
    Disturbed(String),
    Interrupted,
}

struct Attempt<'a> {
    context: &'a Context<'a>,
    description: &'a Description<'a>,
    stale: &'a Stale,
    turn: Turn,
    dest: &'a str,
    /// What a failure would show.
    command: Option<String>,
    output: String,
}

/// Follows the running command for the display, the timeout and Ctrl-C.
struct Following<'a> {
    context: &'a Context<'a>,
    node: NodeRef<'a>,
    log: Log<'a>,
    inbox: Inbox<'a>,
    progress: Option<Regex>,
    deadline: Option<Instant>,
    is_overdue: bool,
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

fn look_again<'a>(context: &'a Context, node: NodeRef<'a>) -> Result<Description<'a>> {
    context
        .plan
        .describe(node, &context.plan.links(node)?, Look::Again)
}

fn judge<'a>(context: &'a Context, node: NodeRef<'a>) -> Result<(Description<'a>, Verdict)> {
    let description = look_again(context, node)?;
    let may_be_fresh = node
        .node
        .cached
        .as_ref()
        .is_some_and(|record| record.key == description.key());
    let parent = may_be_fresh
        .then(|| context.lock.project.disk.open_file(&node.group.parent).ok())
        .flatten();
    let verdict = context.plan.judge(&description, &parent, true)?;
    Ok((description, verdict))
}

/// The node's outcome, unless it has to run.
pub(super) fn check(context: &Context, node: NodeRef) -> Option<Outcome> {
    match judge(context, node) {
        Ok((_, Verdict::Fresh(record))) => Some(Outcome::Fresh(record)),
        Ok((_, Verdict::Stale(_))) => None,
        Err(error) => Some(error.into_failure().into()),
    }
}

pub(super) fn build(context: &Context, node: NodeRef, turn: Turn) -> Outcome {
    build_until_settled(context, node, turn).unwrap_or_else(|error| error.into_failure().into())
}

fn build_until_settled(context: &Context, node: NodeRef, turn: Turn) -> Result<Outcome> {
    let dest = node.folder();
    let retries = node.spec().retries.get(node.values())?.unwrap_or(0);
    let (mut failures, mut was_disturbed) = (0, false);
    loop {
        let (description, stale) = match judge(context, node)? {
            (_, Verdict::Fresh(record)) => return Ok(Outcome::Fresh(record)),
            (description, Verdict::Stale(stale)) => (description, stale),
        };
        if context.plan.is_cut_off(node) {
            let why = stale
                .reasons
                .first()
                .map(ToString::to_string)
                .unwrap_or_default();
            let error = Error::failure(format!(
                "it is stale ({why}), and --offline forbids fetching it"
            ));
            return Err(error.hint(format!(
                "build without --offline, or use what is there with --keep {node}"
            )));
        }
        make_room(context, node, &dest)?;
        let mut attempt = Attempt {
            context,
            description: &description,
            stale: &stale,
            turn,
            dest: &dest,
            command: None,
            output: String::new(),
        };
        let error = match attempt.run() {
            Ok(ran) => return Ok(Outcome::Ran(Box::new(ran))),
            Err(Setback::Interrupted) => return Ok(Outcome::Blocked(None)),
            Err(Setback::Disturbed(path)) if !was_disturbed => {
                was_disturbed = true;
                context.observer.repeating(node.into(), &format!("{path} changed while it ran"));
                continue;
            }
            Err(Setback::Disturbed(path)) => Error::failure(format!("{path} changed while it ran, and again in a second run"))
                .hint("wait until the file is complete; a command must not change its inputs, but can work on a copy from `start_from`"),
            Err(Setback::Failed(error)) if failures < retries => {
                failures += 1;
                context.observer.repeating(node.into(), &format!("{error}; retry {failures} of {retries}"));
                pause(context, (Duration::from_millis(50) * 2u32.pow(failures.min(12))).min(MAX_RETRY_PAUSE));
                continue;
            }
            Err(Setback::Failed(error)) => error,
        };
        let Attempt {
            command, output, ..
        } = attempt;
        let project = context.lock.project;
        let log = project.layout.log(&dest);
        // The path is promised even where the command said nothing.
        let has_log = command.is_some()
            && (project.disk.exists(&log) || project.disk.create_file(&log).is_ok());
        let failure = Failure {
            error: error.into_failure(),
            reasons: stale.reasons,
            command,
            output,
            log: has_log.then_some(log),
        };
        return Ok(Outcome::Failed(Box::new(failure)));
    }
}

fn pause(context: &Context, length: Duration) {
    let start = Instant::now();
    while start.elapsed() < length && !context.stop.load(Relaxed) {
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Makes sure that the node's folder is mimport's to replace.
fn make_room(context: &Context, node: NodeRef, dest: &str) -> Result<()> {
    let (lock, parent) = (context.lock, &node.group.parent);
    if node.item().is_some() {
        lock.made.retire(parent, &lock.unique_name())?;
    }
    if lock.made.may_replace(dest) {
        return Ok(());
    }
    Err(Error::failure(format!(
        "{dest} exists, but mimport did not make it and will not replace it"
    ))
    .hint(format!(
        "move it away, or keep it as the node's output with `mimport accept {node}`"
    )))
}

impl Attempt<'_> {
    fn run(&mut self) -> std::result::Result<Ran, Setback> {
        let Self {
            context,
            description,
            dest,
            ..
        } = *self;
        let (node, plan, disk) = (description.node, context.plan, &context.lock.project.disk);
        if context.stop.load(Relaxed) {
            return Err(Setback::Interrupted);
        }
        let (started, clock, file_time) = (Timestamp::now(), Instant::now(), seen::exact_now());
        let unique = context.lock.unique_name();
        let staging = Staging::create(disk, dest, &unique)?;
        let declared = node.spec().out(node.values())?;
        for (folder, _) in declared.iter().filter_map(|name| name.rsplit_once('/')) {
            disk.create_folder(&layout::join(&staging.folder, folder))?;
        }
        let executed = assemble::copy_into(disk, description, &staging.folder)
            .map_err(Setback::from)
            .and_then(|()| self.execute(&staging.folder, &declared, &unique));
        if matches!(executed, Err(Setback::Interrupted)) {
            return Err(Setback::Interrupted);
        }
        // Even a failure may be due to an input that was being written.
        let mut warnings = self.check_undisturbed()?;
        let (told, peak_memory) = executed?;

        let (mut stamp, _) = plan.draft(description)?;
        (stamp.started, stamp.seconds, stamp.peak_memory) = (
            started,
            clock.elapsed().as_micros() as f64 / 1e6,
            peak_memory,
        );
        stamp.reads = self.fingerprint_reads(&told, &staging.folder, file_time)?;
        stamp.notes = told.dated_notes;
        let survey = Survey {
            known: None,
            ..plan.survey_of(node, &staging.folder, &declared)
        };
        let mut is_synced = false;
        let (outputs, seen) = if told.is_unchanged {
            let (_, outputs) = self.stale.intact.clone().filter(|(_, outputs)| survey.missing(outputs).is_none()).ok_or_else(|| {
                Error::failure("the command reported `unchanged`, but there are no previous outputs to keep")
            })?;
            stamp.outputs = outputs.fingerprints();
            (
                outputs,
                commit::restamp(disk, &context.lock.made, dest, &stamp, &unique)?,
            )
        } else {
            let (outputs, telling) = survey.staged(dest)?;
            if let Some(name) = survey.missing(&outputs) {
                let error = Error::failure(format!(
                    "the command did not write `{name}`, which `out` names"
                ));
                return Err(error
                    .hint("write it to {out}; commands run in the root, not in the node's folder")
                    .into());
            }
            warnings.extend(telling.iter().map(|name| {
                format!("{name} holds the path of the staging folder, which is gone now; use {{dest}} for the final path")
            }));
            is_synced = stamp.seconds >= WORTH_SYNCING.0 || outputs.bytes() >= WORTH_SYNCING.1;
            if is_synced {
                staging.sync(&outputs)?;
            }
            stamp.outputs = outputs.fingerprints();
            (outputs, staging.commit(&context.lock.made, &stamp)?)
        };
        let record = plan
            .record(node, outputs)?
            .stamped(description.key(), &stamp, seen);
        Ok(Ran {
            record,
            is_synced,
            reasons: self.stale.reasons.clone(),
            notes: told.notes,
            warnings,
        })
    }

    /// What the command told, and its peak memory.
    fn execute(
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
        let timeout = spec.timeout.get(values)?;
        let log = project.layout.log(dest);
        let mut following = Following {
            context,
            node,
            log: Log::new(&project.disk, &log, &invocation.redactor),
            inbox: Inbox::new(&project.disk, &events, &invocation.redactor),
            progress: spec.progress.get(values)?,
            deadline: timeout.and_then(|timeout| Instant::now().checked_add(timeout)),
            is_overdue: false,
        };
        context.observer.started(
            node.into(),
            self.command.insert(invocation.text()),
            turn.seconds,
        );
        let Some(process) = invocation.start()? else {
            return Ok((Told::default(), 0));
        };
        context.guard.note(turn.worker, process.group());
        let exit = process.wait(&mut following);
        context.guard.note(turn.worker, 0);
        self.output = following.log.finish();
        let told = following.inbox.finish();
        let exit = exit.cannot("wait for", "the command")?;
        // A command that was told to stop may well exit with 0 and half of its output.
        if context.stop.load(Relaxed) {
            return Err(Setback::Interrupted);
        }
        if let Some(timeout) = timeout.filter(|_| following.is_overdue) {
            return Err(Error::failure(format!(
                "timed out after {}",
                humantime::format_duration(timeout)
            ))
            .into());
        }
        check_exit(&exit)?;
        let mut told = told?;
        if let Some(template) = &spec.depfile {
            let path = project.disk.relative(&template.text(invocation.values()));
            told.reads
                .extend(self.read_depfile(&path, staging, declared)?);
        }
        Ok((told, exit.peak_memory))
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

    /// Gives warnings for the tools that changed.
    fn check_undisturbed(&self) -> std::result::Result<Vec<String>, Setback> {
        let before = self.description;
        let after = look_again(self.context, before.node)?;
        let [mut old, mut new] =
            [before, &after].map(|description| description.files().flat_map(|files| &files.files));
        loop {
            match (old.next(), new.next()) {
                (None, None) => break,
                (old, new) if old == new => {}
                (old, new) => {
                    let path = old.into_iter().chain(new).map(|(path, _)| path).min();
                    return Err(Setback::Disturbed(
                        path.map(ToString::to_string).unwrap_or_default(),
                    ));
                }
            }
        }
        let changed = after
            .tools
            .iter()
            .filter(|tool| !before.tools.contains(tool));
        let gone = before
            .tools
            .iter()
            .filter(|tool| after.tools.iter().all(|other| other.name != tool.name));
        let warning = |name: &String| {
            format!(
                "{name} changed while it ran, so it is stale again; if that is no tool, add tools = [\"!{name}\"]"
            )
        };
        Ok(changed
            .chain(gone)
            .map(|tool| warning(&tool.name))
            .collect())
    }

    fn fingerprint_reads(
        &self,
        told: &Told,
        staging: &str,
        since: i64,
    ) -> std::result::Result<Reads, Setback> {
        let project = self.context.lock.project;
        let own = [
            staging.to_owned(),
            self.dest.to_owned(),
            project.layout.own(""),
        ]
        .map(|folder| layout::tidy(&folder).into_owned());
        let mut reads = Reads::new();
        for path in told
            .reads
            .iter()
            .filter(|path| !path.is_empty())
            .map(|path| project.disk.relative(path))
        {
            if own
                .iter()
                .any(|folder| layout::below(&path, folder).is_some())
            {
                continue;
            }
            let fingerprint = self.context.plan.read_fingerprint(&path, Look::Again)?;
            // It was not looked at before the run, so only its time can tell.
            if project.disk.stat(&path)?.is_some_and(|stat| {
                stat.is_file() && (since..=seen::exact_now()).contains(&stat.changed)
            }) {
                return Err(Setback::Disturbed(path));
            }
            reads.insert(path, fingerprint);
        }
        Ok(reads)
    }
}

fn check_exit(exit: &Exit) -> Result<()> {
    match (exit.status.code(), exit.status.signal()) {
        (Some(0), _) => Ok(()),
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
