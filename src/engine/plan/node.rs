//! Nodes, the groups that rules expand into, and how each node ends.

use std::fmt;
use std::fs::File;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use super::describe::Shared;
use super::link::Link;
use super::staleness::Reason;
use super::status::Cost;
use crate::engine::config::items::Items;
use crate::engine::config::rule::Rule;
use crate::engine::config::spec::Spec;
use crate::engine::config::template::Values;
use crate::engine::error::Error;
use crate::engine::store::fingerprint::Hash;
use crate::engine::store::index::Record;
use crate::engine::store::layout;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId {
    pub rule: u32,
    pub item: u32,
}

/// What a rule has become.
pub enum Expansion {
    Nodes(Group),
    /// It has no nodes, because it is waiting, blocked or broken.
    Without(Outcome),
}

/// The nodes of one rule.
pub struct Group {
    pub items: Option<Arc<Items>>,
    pub nodes: Vec<Node>,
    /// One for each of the rule's specs.
    pub shared: Vec<Shared>,
    /// The folder that holds the nodes' folders and stamps.
    pub parent: String,
    /// Whether the index is behind even if no node changes.
    pub needs_saving: bool,
    /// Set if planning finds every node fresh.
    pub fresh: OnceLock<Fresh>,
}

/// Spares a look at each node of a group in which all are fresh.
pub struct Fresh {
    /// Much smaller than the nodes, so dependents find these in the processor's cache.
    pub digests: Box<[Hash]>,
    /// No node has a new record or a note.
    pub is_silent: bool,
}

impl Fresh {
    pub fn of(nodes: &[Node]) -> Option<Self> {
        let (mut digests, mut is_silent) = (Vec::with_capacity(nodes.len()), true);
        for node in nodes {
            let (Outcome::Fresh(new), record) = (node.outcome.get()?, node.built()?) else {
                return None;
            };
            is_silent &= new.is_none() && record.extras.is_none();
            digests.push(record.digest);
        }
        Some(Self {
            digests: digests.into(),
            is_silent,
        })
    }
}

/// Each field is set once, so that all threads can read the graph without a lock.
#[derive(Default)]
pub struct Node {
    flags: AtomicU8,
    pub spec: u32,
    /// What the index knew when the build began.
    pub cached: Option<Record>,
    pub links: OnceLock<Box<[Link]>>,
    /// Why it is stale, as far as is known before anything runs.
    pub forecast: OnceLock<Box<[Reason]>>,
    pub outcome: OnceLock<Outcome>,
}

#[derive(Clone, Copy)]
pub enum Flag {
    /// Asked for, or needed by one that is.
    Wanted = 1,
    Asked = 2,
    Named = 4,
    Forced = 8,
    Kept = 16,
    /// Judged as far as can be before it is its turn.
    Examined = 32,
}

#[derive(Clone, Debug)]
pub enum Outcome {
    /// With its record, if the one in the index would not do.
    Fresh(Option<Box<Record>>),
    Ran(Box<Ran>),
    /// For these inputs.
    Waiting(Box<[String]>),
    /// By this failed node; by none if the build was stopped.
    Blocked(Option<Arc<str>>),
    Failed(Box<Failure>),
    Tolerated(Box<Tolerated>),
    /// An item that is made from this one, which failed and has no output to stand in.
    LeftOut(Arc<str>),
}

/// A failure within `tolerate`.
#[derive(Clone, Debug)]
pub struct Tolerated {
    pub failure: Failure,
    pub since: jiff::Timestamp,
    /// The last good outputs; without them the item is left out.
    pub(crate) record: Option<Record>,
}

impl Tolerated {
    /// When the outputs that stand in were built.
    pub fn built(&self) -> Option<jiff::Timestamp> {
        jiff::Timestamp::from_millisecond(self.record.as_ref()?.started).ok()
    }
}

#[derive(Clone, Debug)]
pub struct Ran {
    pub(crate) record: Record,
    /// Whether its outputs are known to be on disk.
    pub(crate) is_synced: bool,
    pub reasons: Vec<Reason>,
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub error: Error,
    pub reasons: Vec<Reason>,
    pub command: Option<String>,
    /// The end of the command's output.
    pub output: String,
    pub log: Option<String>,
    /// Of its last attempt, if it got as far as running.
    pub cost: Option<Cost>,
    /// How many items of its rule failed and how many may, if that is why it is not tolerated.
    pub excess: Option<(usize, usize)>,
    /// Whether the cluster would not run it, which is never tolerated.
    pub is_refusal: bool,
    /// The key of the description that was tried.
    pub(crate) key: Option<Hash>,
}

/// A node with all that surrounds it.
#[derive(Clone, Copy)]
pub struct NodeRef<'a> {
    pub id: NodeId,
    pub rule: &'a Rule,
    pub group: &'a Group,
    pub node: &'a Node,
}

/// A group's `parent`, opened so that a look at an output need not walk the whole path.
pub type OpenParent = Option<File>;

impl Node {
    pub fn new(spec: usize) -> Self {
        Self {
            spec: spec as u32,
            ..Self::default()
        }
    }

    pub fn is(&self, flag: Flag) -> bool {
        self.flags.load(Relaxed) & flag as u8 != 0
    }

    pub fn mark(&self, flag: Flag) {
        if !self.is(flag) {
            self.flags.fetch_or(flag as u8, Relaxed);
        }
    }

    /// Whether it is wanted and has not ended yet.
    pub fn is_open(&self) -> bool {
        self.is(Flag::Wanted) && self.outcome.get().is_none()
    }

    pub fn settle(&self, outcome: Outcome) {
        let _ = self.outcome.set(outcome);
    }

    /// The record that this build made.
    pub fn new_record(&self) -> Option<&Record> {
        match self.outcome.get()? {
            Outcome::Fresh(record) => record.as_deref(),
            Outcome::Ran(ran) => Some(&ran.record),
            _ => None,
        }
    }

    /// Its outputs, once dependents may use them.
    pub fn built(&self) -> Option<&Record> {
        match self.outcome.get()? {
            Outcome::Fresh(None) => self.cached.as_ref(),
            Outcome::Tolerated(tolerated) => tolerated.record.as_ref(),
            _ => self.new_record(),
        }
    }
}

impl Ran {
    pub fn seconds(&self) -> f32 {
        self.record.seconds
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self {
            error,
            reasons: Vec::new(),
            command: None,
            output: String::new(),
            log: None,
            cost: None,
            excess: None,
            is_refusal: false,
            key: None,
        }
    }
}

impl From<Error> for Outcome {
    fn from(error: Error) -> Self {
        Self::Failed(Box::new(error.into()))
    }
}

impl<'a> NodeRef<'a> {
    pub fn spec(self) -> &'a Spec {
        &self.rule.specs[self.node.spec as usize]
    }

    pub fn shared(self) -> &'a Shared {
        &self.group.shared[self.node.spec as usize]
    }

    pub fn values(self) -> Values<'a> {
        Values::of(
            self.group
                .items
                .as_ref()
                .map(|items| items.get(self.id.item as usize)),
        )
    }

    pub fn item(self) -> Option<&'a str> {
        self.values().item.map(|item| item.name())
    }

    /// The name of its folder in the group's `parent`.
    pub fn file_name(self) -> std::borrow::Cow<'a, str> {
        layout::encode(self.item().unwrap_or(&self.rule.name))
    }

    pub fn folder(self) -> String {
        layout::join(&self.group.parent, &self.file_name())
    }
}

impl fmt::Display for NodeRef<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.rule.name)?;
        self.item()
            .iter()
            .try_for_each(|item| write!(out, "/{item}"))
    }
}
