//! Which nodes a command asks for, and whether it can be met.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;

use super::Plan;
use super::node::{Expansion, Flag, NodeRef, Outcome};
use crate::engine::config::Project;
use crate::engine::config::setting::Setting;
use crate::engine::config::spec::Spec;
use crate::engine::error::{Error, Result};
use crate::engine::store::layout;

const LISTED_NODES: usize = 5;

/// The nodes to plan or build. A rule's name means all its items.
#[derive(Clone, Debug, Default)]
pub struct Goal {
    /// None means all that are not `manual`.
    pub nodes: Vec<String>,
    /// Further nodes, which take nothing from what `nodes` means.
    pub also: Vec<String>,
    /// Reruns `nodes` even if they are fresh.
    pub force: bool,
    /// Nodes to use as they are.
    pub keep: Vec<String>,
    /// Nodes that need the network do not expire, and fail if they are stale for another reason.
    pub offline: bool,
}

impl Goal {
    /// These nodes, and nothing special.
    pub fn of(nodes: Vec<String>) -> Self {
        Self {
            nodes,
            ..Self::default()
        }
    }
}

/// What a goal asks of one rule, whose items may not be known yet.
pub enum Wish {
    UnlessManual,
    Named { item: Option<String>, force: bool },
    Kept { item: Option<String> },
}

impl Goal {
    pub(super) fn wishes(&self, project: &Project) -> Result<Vec<(usize, Wish)>> {
        if self.force && self.nodes.is_empty() {
            return Err(Error::config("--force needs the name of a node")
                .hint("to rebuild everything, run `mimport clean --all`"));
        }
        if let Some(name) = self
            .keep
            .iter()
            .find(|name| self.force && self.nodes.contains(name))
        {
            return Err(Error::config(format!(
                "{name} cannot be both kept and forced"
            )));
        }
        let mut wishes = Vec::new();
        if self.nodes.is_empty() {
            let automatic = project
                .order
                .iter()
                .filter(|&&rule| !project.rules[rule].is_manual());
            wishes.extend(automatic.map(|&rule| (rule, Wish::UnlessManual)));
        }
        let named = self.nodes.iter().map(|name| (name, self.force));
        for (name, force) in named.chain(self.also.iter().map(|name| (name, false))) {
            let (rule, item) = project.split_name(name)?;
            wishes.push((
                rule,
                Wish::Named {
                    item: item.map(Into::into),
                    force,
                },
            ));
        }
        for name in &self.keep {
            let (rule, item) = project.split_name(name)?;
            wishes.push((
                rule,
                Wish::Kept {
                    item: item.map(Into::into),
                },
            ));
        }
        Ok(wishes)
    }
}

impl Wish {
    pub fn wants(&self) -> bool {
        !matches!(self, Self::Kept { .. })
    }

    fn item(&self) -> Option<&str> {
        match self {
            Self::UnlessManual => None,
            Self::Named { item, .. } | Self::Kept { item } => item.as_deref(),
        }
    }

    fn flags(&self, node: NodeRef) -> Result<&'static [Flag]> {
        Ok(match self {
            Self::UnlessManual if node.spec().manual.get(node.values())? == Some(true) => &[],
            Self::UnlessManual => &[Flag::Wanted, Flag::Asked],
            Self::Named { force: false, .. } => &[Flag::Wanted, Flag::Asked, Flag::Named],
            Self::Named { force: true, .. } => {
                &[Flag::Wanted, Flag::Asked, Flag::Named, Flag::Forced]
            }
            Self::Kept { .. } => &[Flag::Kept],
        })
    }
}

fn refuse_mistake(outcome: &Outcome) -> Result<()> {
    match outcome {
        Outcome::Failed(failure) if failure.error.is_config() => Err(failure.error.clone()),
        _ => Ok(()),
    }
}

impl Plan<'_> {
    /// Marks the nodes of a rule that has just been expanded.
    pub(super) fn grant_wishes(&self, rule: usize, group: &super::Group) {
        if let Err(error) = self.mark_wished(rule, group) {
            let _ = self.rules[rule].refusal.set(error);
        }
    }

    /// Refuses a goal that names an item which does not exist.
    pub fn check_named(&self) -> Result<()> {
        self.rules
            .iter()
            .find_map(|rule| rule.refusal.get())
            .cloned()
            .map_or(Ok(()), Err)
    }

    fn mark_wished(&self, rule: usize, group: &super::Group) -> Result<()> {
        for wish in &self.rules[rule].wishes {
            let is_automatic =
                |spec: &Spec| matches!(spec.manual, Setting::Fixed(None | Some(false)));
            let wants_all = match wish {
                Wish::UnlessManual => self.project.rules[rule].specs.iter().all(is_automatic),
                _ => wish.wants() && wish.item().is_none(),
            };
            self.rules[rule]
                .is_wholly_wanted
                .fetch_or(wants_all, Relaxed);
            let chosen = match (wish.item(), &group.items) {
                (Some(item), Some(items)) => {
                    // A folder's name is what the shell completes.
                    let index = items
                        .position(item)
                        .or_else(|| items.position(&layout::decode(item)));
                    let index = index.ok_or_else(|| {
                        let name = &self.project.rules[rule].name;
                        Error::config(format!("the rule `{name}` has no item `{item}`"))
                            .suggest(item, items.names())
                    })?;
                    index..index + 1
                }
                _ => 0..group.nodes.len(),
            };
            for node in chosen.map(|item| self.node_in(rule, group, item)) {
                wish.flags(node)?
                    .iter()
                    .for_each(|&flag| node.node.mark(flag));
            }
        }
        Ok(())
    }

    /// The first mistake in the configuration or the goal that planning came across.
    pub(crate) fn check_configuration(&self) -> Result<()> {
        self.check_configuration_of_rules()?;
        let unsure = self
            .project
            .order
            .iter()
            .filter(|&&rule| self.digests(rule as u32).is_none());
        unsure
            .flat_map(|&rule| self.nodes_of(rule))
            .filter_map(|node| node.node.outcome.get())
            .try_for_each(refuse_mistake)
    }

    pub(crate) fn check_configuration_of_rules(&self) -> Result<()> {
        self.discovery.check()?;
        self.inputs
            .iter()
            .try_for_each(|given| given.as_ref().map(drop).map_err(Error::clone))?;
        let mut of_rules =
            self.project
                .order
                .iter()
                .filter_map(|&rule| match self.expansion(rule)? {
                    Expansion::Without(outcome) => Some(outcome),
                    Expansion::Nodes(_) => None,
                });
        of_rules.try_for_each(refuse_mistake)?;
        self.check_named()
    }

    /// Refuses a build in which a node that must not wait is waiting, or in which all are.
    pub fn check_waiting(&self) -> Result<()> {
        let disk = &self.project.disk;
        let mut waiting: BTreeMap<&[String], Vec<String>> = BTreeMap::new();
        let (mut is_refused, mut was_built, mut are_all_waiting) = (false, false, true);
        for &index in &self.project.order {
            let (rule, state) = (&self.project.rules[index], &self.rules[index]);
            let is_asked =
                state.wishes.iter().any(Wish::wants) && state.are_items_wanted.load(Relaxed);
            match self.expansion(index) {
                Some(Expansion::Without(Outcome::Waiting(inputs))) if is_asked => {
                    waiting.entry(inputs).or_default().push(rule.name.clone());
                    let built = disk
                        .list(&self.project.layout.folder(&rule.name, None))
                        .unwrap_or_default();
                    is_refused |= rule.is_required()
                        || state
                            .wishes
                            .iter()
                            .any(|wish| matches!(wish, Wish::Named { .. }));
                    was_built |= built
                        .iter()
                        .any(|name| name.ends_with(layout::STAMP_ENDING));
                }
                Some(Expansion::Nodes(_)) => {}
                _ => are_all_waiting &= !is_asked,
            }
            for node in self
                .nodes_of(index)
                .filter(|node| node.node.is(Flag::Asked))
            {
                let Some(Outcome::Waiting(inputs)) = node.node.outcome.get() else {
                    are_all_waiting = false;
                    if self.digests(index as u32).is_some() {
                        break;
                    }
                    continue;
                };
                waiting.entry(inputs).or_default().push(node.to_string());
                is_refused |= node.spec().required.get(node.values())?.unwrap_or(true)
                    || node.node.is(Flag::Named);
                was_built |= disk.exists(&layout::stamp_of(&node.folder()));
            }
        }
        match is_refused || was_built || (are_all_waiting && !waiting.is_empty()) {
            true => Err(self.waiting_error(&waiting, was_built)),
            false => Ok(()),
        }
    }

    fn waiting_error(&self, waiting: &BTreeMap<&[String], Vec<String>>, was_built: bool) -> Error {
        let mut message = "inputs are missing".to_owned();
        for (inputs, nodes) in waiting {
            let listed = nodes[..nodes.len().min(LISTED_NODES)].join(", ");
            let more = nodes.len().saturating_sub(LISTED_NODES);
            let more = if more > 0 {
                format!(" and {more} more")
            } else {
                String::new()
            };
            let verb = if nodes.len() == 1 { "is" } else { "are" };
            message += &format!(
                "\n{listed}{more} {verb} waiting for \"{}\"",
                inputs.join("\" and \"")
            );
        }
        message += &format!(
            "\nlooked in [inputs] of import.toml{}",
            self.discovery.summary()
        );
        let input = waiting
            .keys()
            .flat_map(|inputs| inputs.iter())
            .next()
            .map_or("NAME", String::as_str);
        let mut hint =
            format!("write {input} = \"PATH\" under [inputs], or let `discover` or --from find it");
        if self.project.setup.discover.is_some() && !self.project.discover.is_empty() {
            hint += "; --from replaces `discover`, so name all places after it, or add the new one to `discover`";
        }
        if was_built {
            hint += "; `mimport clean NODE` gives up a node that was built before";
        }
        Error::config(message).hint(hint)
    }
}
