//! One attempt at a node: a staging folder, an order to fill it, and the commit of what was made.

use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;

use bytesize::ByteSize;
use jiff::Timestamp;

use super::Context;
use super::command::{self, Texts};
use super::events::Told;
use super::execution::{self, Host};
use super::hints;
use super::log::Redactor;
use super::order::{Order, Report, Setback, Site, Usage, Workspace};
use super::turn::{Turn, look_again};
use crate::engine::config::guards::Percent;
use crate::engine::config::template::Placeholder;
use crate::engine::error::{Error, Result};
use crate::engine::plan::describe::Description;
use crate::engine::plan::node::{Failure, Flag, Outcome, Ran};
use crate::engine::plan::staleness::{ReasonKind, Stale};
use crate::engine::plan::status::Cost;
use crate::engine::store::commit::{self, Staging};
use crate::engine::store::files::Look;
use crate::engine::store::stamp::Reads;
use crate::engine::store::{layout, seen};
use crate::formats::events::Transfer;

pub(super) struct Attempt<'a> {
    pub context: &'a Context<'a>,
    pub description: Description<'a>,
    stale: Box<Stale>,
    pub turn: Turn,
    pub dest: String,
    pub unique: String,
    /// When the build learnt of its start, and then what it reported.
    usage: Option<Usage>,
    file_time: i64,
    did_exist: bool,
    /// These are set with the order.
    pub staging: Option<Staging<'a>>,
    texts: Texts,
    pub redactor: Redactor,
    /// The end of what was printed.
    output: String,
}

/// A worker thread of the build.
impl Host for &Attempt<'_> {
    const IS_JOB: bool = false;

    fn program(&self) -> &Path {
        &self.context.lock.project.setup.program
    }

    fn note_group(&self, group: i32) {
        self.context.guard.note(self.turn.worker, group);
    }

    fn progressed(&mut self, percent: Option<f64>, transfer: Option<Transfer>) {
        self.tell_progress(percent, transfer);
    }

    fn must_stop(&mut self) -> bool {
        self.context.stop.load(Relaxed)
    }
}

impl<'a> Attempt<'a> {
    pub fn new(
        context: &'a Context<'a>,
        description: Description<'a>,
        stale: Box<Stale>,
        dest: String,
        turn: Turn,
    ) -> Self {
        Self {
            context,
            description,
            stale,
            turn,
            unique: context.lock.unique_name(),
            usage: None,
            file_time: seen::exact_now(),
            did_exist: context.lock.project.disk.exists(&dest),
            dest,
            staging: None,
            texts: Texts::default(),
            redactor: Redactor::default(),
            output: String::new(),
        }
    }

    /// The node's `{state}`, if it asks for one.
    pub fn state(&self) -> Option<String> {
        command::placeholders(self.description.node.spec())
            .any(|placeholder| *placeholder == Placeholder::State)
            .then(|| self.context.lock.project.layout.state(&self.dest))
    }

    /// Makes the staging folder, and says how to fill it.
    pub fn order(&mut self, threads: u32, files: Workspace) -> std::result::Result<Order, Setback> {
        let (context, node) = (self.context, self.description.node);
        let project = context.lock.project;
        if context.stop.load(Relaxed) {
            return Err(Setback::Interrupted);
        }
        let staging = Staging::create(&project.disk, &self.dest, &self.unique)?;
        let declared = node.spec().out(node.values())?;
        for (folder, _) in declared.iter().filter_map(|name| name.rsplit_once('/')) {
            project
                .disk
                .create_folder(&layout::join(&staging.folder, folder))?;
        }
        if let Some(state) = self.state() {
            project.disk.create_folder(&state)?;
        }
        let site = Site {
            staging: self.staging.insert(staging).folder.clone(),
            dest: self.dest.clone(),
            declared,
            threads,
            files,
        };
        let is_mild = |kind| matches!(kind, ReasonKind::Expired | ReasonKind::InputAdded);
        let has_previous = self.stale.reasons.iter().all(|reason| is_mild(reason.kind));
        let (order, texts) = command::order(context.plan, &self.description, site, has_previous)?;
        self.redactor = order.redactor();
        self.texts = Texts {
            command: self.redactor.clean(&texts.command),
            check: texts.check.map(|check| self.redactor.clean(&check)),
        };
        let _ = project.disk.remove(&project.layout.log(&self.dest));
        Ok(order)
    }

    pub fn run_here(&mut self) -> std::result::Result<Report, Setback> {
        let lock = self.context.lock;
        let files = Workspace {
            log: lock.project.layout.log(&self.dest),
            events: format!("{}/{}.events", lock.scratch, self.unique),
            overflow: format!("{}/command-{}", lock.scratch, self.turn.worker),
            state: self.state(),
        };
        let order = self.order(self.turn.share, files)?;
        self.note_start();
        Ok(execution::perform(
            &order,
            &lock.project.disk,
            &self.redactor,
            &mut &*self,
        ))
    }

    pub fn note_start(&mut self) {
        self.usage = Some(Usage::since(Timestamp::now()));
        let seconds = self.turn.cost.map(|(seconds, _)| seconds);
        self.context
            .observer
            .started(self.description.node.into(), &self.texts.command, seconds);
    }

    pub fn tell_progress(&self, percent: Option<f64>, transfer: Option<Transfer>) {
        let (observer, node) = (self.context.observer, self.description.node);
        percent.inspect(|&percent| observer.progressed(node.into(), percent));
        transfer.inspect(|&transfer| observer.transferred(node.into(), transfer));
    }

    /// Commits what the report says was made, if it passes.
    pub fn conclude(&mut self, report: Report) -> std::result::Result<Ran, Setback> {
        self.output = report.output;
        self.usage = report
            .usage
            .or_else(|| Some(Usage::since(self.usage?.started)));
        if let Some(check) = self.texts.check.take().filter(|_| report.has_check_failed) {
            self.texts.command = check;
        }
        let (staging, made) = match (self.staging.take(), report.result) {
            (None, Ok(_)) | (_, Err(Setback::Interrupted)) => return Err(Setback::Interrupted),
            (None, Err(setback)) => return Err(setback),
            (Some(staging), made) => (staging, made),
        };
        let (context, description, dest) = (self.context, &self.description, &self.dest);
        let (node, plan, disk) = (description.node, context.plan, &context.lock.project.disk);
        // Even a failure may be due to an input that was being written.
        let mut warnings = self.check_undisturbed()?;
        let declared = node.spec().out(node.values())?;
        let project = context.lock.project;
        let likely_cause = || hints::for_failure(project, node, !declared.is_empty(), &self.output);
        let made = made.map_err(|setback| match setback {
            Setback::Failed(error) if error.to_string().starts_with(execution::EXITED) => {
                error.prefer(likely_cause()).into()
            }
            other => other,
        })?;
        let mut told = made.told;
        warnings.append(&mut told.warnings);
        if !self.did_exist && disk.exists(dest) {
            let error = Error::failure(format!("{dest} appeared while the command ran"));
            return Err(error.hint("delete it, and write to {dir} or {out}; {dest} only says where the outputs will be").into());
        }
        self.refuse_secrets_in(told.reads.iter().map(String::as_str))?;

        let (mut stamp, _) = plan.draft(description)?;
        if let Some(usage) = self.usage {
            // The clock of a job's machine may be ahead.
            stamp.started = usage.started.min(Timestamp::now());
            (stamp.seconds, stamp.peak_memory) = (usage.seconds, usage.peak_memory);
        }
        stamp.reads = self.fingerprint_reads(&told, &staging.folder, self.file_time)?;
        stamp.notes = told.dated_notes;
        let survey = plan.survey_of(node, &staging.folder, &declared);
        let (outputs, seen) = if let Some(outputs) = made.outputs {
            if let Some(name) = survey.missing(&outputs) {
                let error = Error::failure(format!(
                    "the command did not write `{name}`, which `out` names"
                ));
                return Err(error
                    .hint("write it to {out}; commands run in the root, not in the node's folder")
                    .prefer(likely_cause())
                    .into());
            }
            self.check_size(outputs.bytes())?;
            let has_outputs = !declared.is_empty() || !outputs.files.is_empty();
            warnings.extend(
                hints::for_success(project, node, has_outputs).map(|it| self.redactor.clean(&it)),
            );
            self.refuse_secrets_in(outputs.files.iter().map(|file| file.name.as_str()))?;
            stamp.outputs = outputs.fingerprints();
            (
                outputs,
                staging.commit(dest, &context.lock.made, &stamp, &context.trash)?,
            )
        } else {
            let intact = self.stale.intact.as_ref().map(|(_, outputs)| outputs);
            let outputs = intact.filter(|outputs| survey.missing(outputs).is_none()).ok_or_else(|| {
                Error::failure("the command reported `unchanged`, but there are no previous outputs to keep")
            })?;
            stamp.outputs = outputs.fingerprints();
            (
                outputs.clone(),
                commit::restamp(disk, &context.lock.made, dest, &stamp, &self.unique)?,
            )
        };
        let record = plan
            .record(node, outputs)?
            .stamped(description.key(), &stamp, seen);
        Ok(Ran {
            record,
            is_synced: made.is_synced,
            reasons: self.stale.reasons.clone(),
            notes: told.notes,
            warnings,
        })
    }

    pub fn fail(self, error: Error) -> Outcome {
        let project = self.context.lock.project;
        let command = Some(self.texts.command).filter(|text| !text.is_empty());
        let log = project.layout.log(&self.dest);
        // The path is promised even where the command said nothing.
        let has_log = command.is_some()
            && (project.disk.exists(&log) || project.disk.create_file(&log).is_ok());
        Outcome::Failed(Box::new(Failure {
            error: error
                .map_text(|text| self.redactor.clean(text))
                .into_failure(),
            reasons: self.stale.reasons,
            command,
            output: self.output,
            log: has_log.then_some(log),
            cost: self.usage.map(|usage| Cost {
                started: usage.started,
                seconds: usage.seconds as f32,
                peak_memory: usage.peak_memory,
            }),
            excess: None,
            is_refusal: false,
            key: Some(self.description.key()),
        }))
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
        let before = &self.description;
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
