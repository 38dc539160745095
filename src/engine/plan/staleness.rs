//! Whether a node is stale, and why. `plan` and `build` both ask here.
//!
//! The stamp decides. The index only spares reading it, by remembering that a description with
//! the same key was found to satisfy the same stamp and the same outputs.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::os::fd::AsFd;

use jiff::Timestamp;
use serde::Serialize;

use super::Plan;
use super::describe::Description;
use super::node::{Flag, NodeRef, OpenParent, Outcome};

use crate::engine::error::{Error, Result};
use crate::engine::store::files::{Found, Look};
use crate::engine::store::fingerprint::Fingerprint;
use crate::engine::store::index::Record;
use crate::engine::store::layout;
use crate::engine::store::outputs::{Outputs, Survey};
use crate::engine::store::seen::Seen;
use crate::engine::store::stamp::{Fingerprints, Reads, Stamp};

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ReasonKind {
    NoStamp,
    InputChanged,
    InputAdded,
    InputRemoved,
    RuleChanged,
    ToolChanged,
    OutputChanged,
    OutputMissing,
    Expired,
    Forced,
}

/// One reason why a node is stale.
#[derive(Clone, Debug, Serialize)]
pub struct Reason {
    pub kind: ReasonKind,
    pub subject: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub old: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub new: Option<String>,
}

pub enum Verdict {
    /// With a record, if the one in the index would not do.
    Fresh(Option<Box<Record>>),
    Stale(Box<Stale>),
}

pub struct Stale {
    pub reasons: Vec<Reason>,
    /// The last stamp and its outputs, if they are still what was built.
    pub intact: Option<(Stamp, Outputs)>,
    /// The size of the outputs in the last stamp.
    pub last_bytes: Option<u64>,
}

impl Reason {
    fn new(kind: ReasonKind, subject: impl Into<String>) -> Self {
        Self {
            kind,
            subject: subject.into(),
            old: None,
            new: None,
        }
    }

    fn between(self, old: Option<impl ToString>, new: Option<impl ToString>) -> Self {
        Self {
            old: old.map(|old| old.to_string()),
            new: new.map(|new| new.to_string()),
            ..self
        }
    }
}

impl std::fmt::Display for Reason {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.kind.serialize(&mut *out)?;
        write!(out, " {}", self.subject)
    }
}

impl Plan<'_> {
    /// `are_reads_final` is false while nodes whose files it read may still change them.
    pub(crate) fn judge(
        &self,
        description: &Description,
        parent: &OpenParent,
        are_reads_final: bool,
    ) -> Result<Verdict> {
        let (node, look, key) = (description.node, description.look, description.key());
        if let Some(record) = &node.node.cached
            && record.key == key
            && record.stamp.is_trusted()
            && self.timely_reasons(node, record.started)?.is_empty()
            && parent.as_ref().is_some_and(|parent| {
                record
                    .outputs
                    .are_untouched(parent.as_fd(), &node.file_name())
            })
            && record.extras.as_ref().map_or(Ok(true), |extras| {
                self.read_reasons(&extras.reads, look, true)
                    .map(|reasons| reasons.is_empty())
            })?
        {
            return Ok(Verdict::Fresh(None));
        }
        let folder = node.folder();
        let (old, stat) = match Stamp::read(&self.project.disk, &folder) {
            Ok(read) => read,
            Err(why) => {
                let mut reasons = vec![
                    Reason::new(ReasonKind::NoStamp, layout::stamp_of(&folder))
                        .between(None::<&str>, Some(why)),
                ];
                reasons.extend(
                    node.node
                        .is(Flag::Forced)
                        .then(|| Reason::new(ReasonKind::Forced, node.to_string())),
                );
                return Ok(Verdict::Stale(Box::new(Stale {
                    reasons,
                    intact: None,
                    last_bytes: None,
                })));
            }
        };
        let (new, unknown) = self.draft(description)?;
        let mut reasons = differences(&old, &new, &unknown);
        let mut read_reasons = self.read_reasons(&old.reads, look, are_reads_final)?;
        read_reasons.retain(|reason| {
            !new.inputs.contains_key(&reason.subject) || !old.inputs.contains_key(&reason.subject)
        });
        reasons.append(&mut read_reasons);

        let declared = node.spec().out(node.values())?;
        let survey = self.survey_of(node, &folder, &declared);
        let outputs = survey.again(old.outputs.keys().map(String::as_str))?;
        let mut damage = damage(&old, &outputs);
        let is_folder_gone = declared.is_empty() && outputs.folders.is_empty();
        let lacking = survey
            .missing(&outputs)
            .filter(|_| old.rule.get("out") == new.rule.get("out") && reasons.is_empty());
        if damage.is_empty() && (is_folder_gone || lacking.is_some()) {
            damage.push(Reason::new(
                ReasonKind::OutputMissing,
                lacking.cloned().unwrap_or_default(),
            ));
        }
        damage
            .iter_mut()
            .for_each(|reason| reason.subject = layout::join(&folder, &reason.subject));
        let is_intact = damage.is_empty();
        reasons.append(&mut damage);
        reasons.append(&mut self.timely_reasons(node, old.started.as_millisecond())?);
        Ok(match reasons.is_empty() {
            true => Verdict::Fresh(Some(Box::new(self.record(node, outputs)?.stamped(
                key,
                &old,
                Seen::trusting(&stat),
            )))),
            false => Verdict::Stale(Box::new(Stale {
                reasons,
                last_bytes: Some(old.outputs.values().map(|file| file.size).sum()),
                intact: is_intact.then_some((old, outputs)),
            })),
        })
    }

    pub(crate) fn survey_of<'a>(
        &'a self,
        node: NodeRef<'a>,
        folder: &'a str,
        declared: &'a [String],
    ) -> Survey<'a> {
        let known = node
            .node
            .new_record()
            .or(node.node.cached.as_ref())
            .map(|record| &record.outputs);
        Survey {
            disk: &self.project.disk,
            folder,
            coverage: self.project.settings.coverage,
            declared,
            known,
        }
    }

    pub(crate) fn record(&self, node: NodeRef, outputs: Outputs) -> Result<Record> {
        let digest = self.offered(node, &outputs, Look::Remembered)?.digest();
        Ok(Record::unstamped(outputs, digest))
    }

    /// A node's outputs as they are, whatever its stamp says.
    pub(crate) fn as_it_is(&self, node: NodeRef) -> Result<Outputs> {
        let (folder, declared) = (node.folder(), node.spec().out(node.values())?);
        let survey = self.survey_of(node, &folder, &declared);
        let outputs = self
            .project
            .disk
            .is_folder(&folder)
            .then(|| survey.all())
            .transpose()?;
        let missing = outputs.as_ref().map_or(Some(""), |outputs| {
            survey.missing(outputs).map(String::as_str)
        });
        match (outputs, missing) {
            (Some(outputs), None) => Ok(outputs),
            (_, name) => {
                let path = layout::join(&folder, name.unwrap_or_default());
                let hint = match self.project.disk.is_folder(&folder) {
                    true => format!(
                        "`out` names it: rename the result to that, or move {folder} away and run `mimport build {node}`"
                    ),
                    false => format!("put the result there, or run `mimport build {node}`"),
                };
                Err(Error::config(format!("{path} does not exist")).hint(hint))
            }
        }
    }

    pub(crate) fn keep(&self, node: NodeRef) -> Result<Outcome> {
        Ok(Outcome::Fresh(Some(Box::new(
            self.record(node, self.as_it_is(node)?)?,
        ))))
    }

    /// Whether the node needs the network, which this build must not use.
    pub(crate) fn is_cut_off(&self, node: NodeRef) -> bool {
        self.is_offline && node.spec().is_remote
    }

    fn timely_reasons(&self, node: NodeRef, started: i64) -> Result<Vec<Reason>> {
        let mut reasons = Vec::new();
        if let Some(refresh) = node.spec().refresh.get(node.values())?
            && !self.is_cut_off(node)
            && (!self.is_as_built || self.streak(node).is_some())
        {
            let age = Timestamp::now().as_millisecond().saturating_sub(started);

            // A build from the future means that the clock was wrong, and its age is unknown.
            if age.max(0) as u128 >= refresh.lifetime().as_millis() || age < -60_000 {
                let built = Timestamp::from_second(started / 1000)
                    .ok()
                    .map(|time| format!("built {time}"));
                reasons
                    .push(Reason::new(ReasonKind::Expired, "refresh").between(built, None::<&str>));
            }
        }
        if node.node.is(Flag::Forced) {
            reasons.push(Reason::new(ReasonKind::Forced, node.to_string()));
        }
        Ok(reasons)
    }

    /// The fingerprint of a path that a command says it read. A folder's is that of its listing.
    pub(crate) fn read_fingerprint(&self, path: &str, look: Look) -> Result<Option<Fingerprint>> {
        let coverage = self.project.settings.coverage;
        Ok(match self.look_at(path, coverage, look)? {
            Found::File(state) => Some(state.fingerprint),
            Found::Folder => self
                .files_at(path, coverage, look)?
                .map(|files| Fingerprint {
                    size: files
                        .files
                        .iter()
                        .map(|(_, state)| state.fingerprint.size)
                        .sum(),
                    head: files.digest(),
                    rest: None,
                }),
            Found::Nothing | Found::Special => None,
        })
    }

    fn read_reasons(&self, reads: &Reads, look: Look, with_outputs: bool) -> Result<Vec<Reason>> {
        let mut reasons = Vec::new();
        for (path, old) in reads
            .iter()
            .filter(|(path, _)| with_outputs || self.project.layout.within(path).is_none())
        {
            reasons.extend(change(
                path,
                old.as_ref(),
                self.read_fingerprint(path, look)?.as_ref(),
                INPUT_KINDS,
            ));
        }
        Ok(reasons)
    }

    /// Whether the node's last run may have read what other nodes make.
    pub(super) fn reads_other_nodes(&self, node: NodeRef) -> bool {
        let is_output = |path: &String| self.project.layout.within(path).is_some();
        match node
            .node
            .cached
            .as_ref()
            .filter(|record| record.stamp.is_trusted())
        {
            Some(record) => record
                .extras
                .as_ref()
                .is_some_and(|extras| extras.reads.keys().any(is_output)),
            None => Stamp::read(&self.project.disk, &node.folder())
                .is_ok_and(|(stamp, _)| stamp.reads.keys().any(is_output)),
        }
    }
}

/// The reasons for a file that changed, was added and was removed.
type Kinds = [ReasonKind; 3];

const INPUT_KINDS: Kinds = [
    ReasonKind::InputChanged,
    ReasonKind::InputAdded,
    ReasonKind::InputRemoved,
];

fn change(
    name: &str,
    old: Option<&Fingerprint>,
    new: Option<&Fingerprint>,
    [changed, added, removed]: Kinds,
) -> Option<Reason> {
    let kind = match (old, new) {
        (Some(old), Some(new)) if !old.vouches_for(new) => changed,
        (None, Some(_)) => added,
        (Some(_), None) => removed,
        _ => return None,
    };
    Some(Reason::new(kind, name).between(old, new))
}

fn keys<'m, T>(old: &'m BTreeMap<String, T>, new: &'m BTreeMap<String, T>) -> BTreeSet<&'m String> {
    old.keys().chain(new.keys()).collect()
}

/// How a node's outputs differ from those in its stamp.
pub(super) fn damage(stamp: &Stamp, outputs: &Outputs) -> Vec<Reason> {
    let kinds = [
        ReasonKind::OutputChanged,
        ReasonKind::OutputChanged,
        ReasonKind::OutputMissing,
    ];
    compare(&stamp.outputs, &outputs.fingerprints(), kinds)
}

fn compare(old: &Fingerprints, new: &Fingerprints, kinds: Kinds) -> Vec<Reason> {
    keys(old, new)
        .into_iter()
        .filter_map(|name| change(name, old.get(name), new.get(name), kinds))
        .collect()
}

/// How two stamps differ in what they were made from. What lies in `unknown` folders is left out.
fn differences(old: &Stamp, new: &Stamp, unknown: &[String]) -> Vec<Reason> {
    let unknown: HashSet<&str> = unknown.iter().map(String::as_str).collect();
    let is_unknown = |path: &str| {
        let folders = path.match_indices('/').map(|(slash, _)| &path[..slash]);
        !unknown.is_empty() && folders.chain([path]).any(|folder| unknown.contains(folder))
    };
    let mut reasons = compare(&old.inputs, &new.inputs, INPUT_KINDS);
    reasons.retain(|reason| !is_unknown(&reason.subject));
    let has_other_files = reasons
        .iter()
        .any(|reason| reason.kind != ReasonKind::InputChanged);

    for name in keys(&old.rule, &new.rule)
        .into_iter()
        .filter(|name| old.rule.get(*name) != new.rule.get(*name))
    {
        reasons.push(
            Reason::new(ReasonKind::RuleChanged, name)
                .between(old.rule.get(name), new.rule.get(name)),
        );
    }
    // The same files in another order, or under another name, make another command.
    let [old_paths, new_paths] =
        [old, new].map(|stamp| stamp.arguments.values().flatten().collect::<HashSet<_>>());
    let counts = |path: &&String| {
        !is_unknown(path)
            && (!has_other_files || (old_paths.contains(path) && new_paths.contains(path)))
    };
    for name in keys(&old.arguments, &new.arguments) {
        let [old, new] = [old, new].map(|stamp| {
            stamp
                .arguments
                .get(name)
                .into_iter()
                .flatten()
                .filter(counts)
                .map(String::as_str)
                .collect::<Vec<_>>()
        });
        if old != new {
            reasons.push(
                Reason::new(ReasonKind::RuleChanged, name)
                    .between(Some(old.join(" ")), Some(new.join(" "))),
            );
        }
    }
    reasons.append(&mut compare(
        &old.tools,
        &new.tools,
        [ReasonKind::ToolChanged; 3],
    ));
    reasons
}
