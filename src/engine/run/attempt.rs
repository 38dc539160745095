//! One node's turn: judge it, run it in a staging folder, and commit what it made.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use bytesize::ByteSize;
use jiff::Timestamp;

use super::events::Told;
use super::log::Redactor;
use super::{Context, assemble};
use crate::engine::config::guards::Percent;
use crate::engine::error::{Error, Result};
use crate::engine::plan::describe::Description;
use crate::engine::plan::node::{Failure, Flag, NodeRef, Outcome, Ran};
use crate::engine::plan::staleness::{Stale, Verdict};
use crate::engine::plan::status::Cost;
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
pub(super) enum Setback {
    Failed(Error),
    /// This input changed while the command ran.
    Disturbed(String),
    Interrupted,
}

pub(super) struct Attempt<'a> {
    pub context: &'a Context<'a>,
    pub description: &'a Description<'a>,
    pub stale: &'a Stale,
    pub turn: Turn,
    pub dest: &'a str,
    /// What a failure would show.
    pub command: Option<String>,
    pub output: String,
    pub redactor: Redactor,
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
            redactor: Redactor::default(),
        };
        let started = Timestamp::now();
        let result = attempt.run().map_err(|setback| match setback {
            Setback::Failed(error) => {
                Setback::Failed(error.map_text(|text| attempt.redactor.clean(text)))
            }
            other => other,
        });
        let error = match result {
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
            cost: Some(Cost {
                started,
                seconds: Timestamp::now().duration_since(started).as_secs_f32(),
                peak_memory: 0,
            }),
            excess: None,
            key: Some(description.key()),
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
        let did_exist = disk.exists(dest);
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
        let (mut told, peak_memory) = executed?;
        warnings.append(&mut told.warnings);
        if !did_exist && disk.exists(dest) {
            return Err(Error::failure(format!("{dest} appeared while the command ran")).hint("delete it, and write to {dir} or {out}; {dest} only says where the outputs will be").into());
        }
        self.refuse_secrets_in(told.reads.iter().map(String::as_str))?;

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
            self.check_size(outputs.bytes())?;
            self.refuse_secrets_in(outputs.files.iter().map(|file| file.name.as_str()))?;
            warnings.extend(telling.iter().map(|name| {
                format!("{name} holds the path of the staging folder, which is gone now; use {{dest}} for the final path")
            }));
            is_synced = stamp.seconds >= WORTH_SYNCING.0 || outputs.bytes() >= WORTH_SYNCING.1;
            if is_synced {
                staging.sync(&outputs)?;
            }
            stamp.outputs = outputs.fingerprints();
            (
                outputs,
                staging.commit(&context.lock.made, &stamp, &context.trash)?,
            )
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

    /// These names go into the stamp.
    fn refuse_secrets_in<'n>(&self, mut names: impl Iterator<Item = &'n str>) -> Result<()> {
        match names.find(|name| self.redactor.is_given_away_by(name)) {
            Some(name) => Err(
                Error::failure(format!("the file name {name} holds a secret"))
                    .hint("give the file another name"),
            ),
            None => Ok(()),
        }
    }

    fn check_size(&self, bytes: u64) -> Result<()> {
        let node = self.description.node;
        let (check, size) = (&node.spec().check, ByteSize(bytes));
        if let Some(least) = check
            .min_size
            .get(node.values())?
            .filter(|least| size < *least)
        {
            return Err(Error::failure(format!(
                "check: the outputs have {size}, and `min_size` is {least}"
            )));
        }
        let limit = check
            .max_shrink
            .get(node.values())?
            .filter(|_| !node.node.is(Flag::Forced));
        match limit.zip(self.stale.last_bytes) {
            Some((Percent(limit), last))
                if last.saturating_sub(bytes) as f64 * 100.0 > last as f64 * limit =>
            {
                let message = format!(
                    "check: the outputs shrank from {} to {size}, and `max_shrink` is {limit}%",
                    ByteSize(last)
                );
                Err(Error::failure(message).hint(format!(
                    "if that is right, run `mimport build --force {node}`"
                )))
            }
            _ => Ok(()),
        }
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
