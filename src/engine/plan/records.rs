//! Loads each rule's records from the index, and saves what a build has learnt.
//!
//! A rule's part holds the metadata of the folder with its stamps, then each item's name and
//! record. While that folder is untouched no stamp was deleted, so none needs a look.

use std::borrow::Cow;

use borsh::BorshSerialize;
use compact_str::CompactString;
use rayon::prelude::*;

use super::node::{Flag, Group, NodeRef, Outcome};
use super::{BATCH, Plan};
use crate::engine::config::rule::Rule;
use crate::engine::error::Result;
use crate::engine::store::index::Record;
use crate::engine::store::seen::{self, Seen};
use crate::engine::store::{commit, layout};

/// Less than this is cheaper to verify after a restart than to sync.
const WORTH_SYNCING: u64 = 64 << 20;

fn part_of(rule: &Rule) -> String {
    format!("rules/{}", rule.name)
}

impl Plan<'_> {
    pub(super) fn load_records(&self, rule: &Rule, group: &mut Group) {
        let Some(mut part) = self.index.load(&part_of(rule)) else {
            return;
        };
        let mut parent_seen: Seen = part.read().unwrap_or_default();
        if part.is_from_earlier_boot {
            parent_seen.doubt_unless_synced();
        }
        let parent = group
            .items
            .as_ref()
            .and_then(|_| self.project.disk.stat(&group.parent).ok()?);
        let is_untouched = parent.is_some_and(|stat| parent_seen.matches(&stat));
        group.needs_saving = parent.is_some() && !is_untouched;
        let mut next = 0;
        while let Some((name, mut record)) = part.read::<(CompactString, Record)>() {
            let item = match &group.items {
                Some(items) if next < items.len() && items.get(next).name() == name => Some(next),
                Some(items) => items.position(&name),
                None => name.is_empty().then_some(0),
            };
            let Some(item) = item else { continue };
            if part.is_from_earlier_boot {
                record.seen_mut().for_each(Seen::doubt_unless_synced);
            }
            let file_name = layout::encode(if name.is_empty() { &rule.name } else { &name });
            if !is_untouched
                && !self.is_stamp_untouched(&layout::join(&group.parent, &file_name), &record)
            {
                record.stamp = Seen::default();
            }
            group.nodes[item].cached = Some(record);
            next = item + 1;
        }
    }

    fn is_stamp_untouched(&self, folder: &str, record: &Record) -> bool {
        matches!(self.project.disk.stat(&layout::stamp_of(folder)), Ok(Some(stat)) if record.stamp.matches(&stat))
    }

    /// Brings the index up to date. A build with nothing to do writes nothing.
    pub(crate) fn save(&self) -> Result<()> {
        self.save_failing()?;
        let disk = &self.project.disk;
        let is_behind = |rule: &usize| {
            let was_touched = |node: NodeRef| {
                node.node.new_record().is_some()
                    || matches!(node.node.outcome.get(), Some(Outcome::Failed(_)))
            };
            self.group(*rule).is_some_and(|group| group.needs_saving)
                || (!self.is_silent(*rule) && self.nodes_of(*rule).any(was_touched))
        };
        let behind: Vec<usize> = self
            .project
            .order
            .iter()
            .copied()
            .filter(is_behind)
            .collect();
        let unsynced = behind
            .iter()
            .flat_map(|&rule| self.nodes_of(rule))
            .map(|node| match node.node.outcome.get() {
                Some(Outcome::Ran(ran)) if !ran.is_synced => ran.record.outputs.bytes(),
                _ => 0,
            });
        let is_synced = unsynced.sum::<u64>() >= WORTH_SYNCING
            && commit::sync_all(disk, &self.project.layout.output).is_ok();
        behind
            .par_iter()
            .try_for_each(|&rule| self.save_rule(rule, is_synced))?;
        self.discovery.save(&self.index)?;
        let is_built = |&rule: &usize| {
            self.digests(rule as u32).is_some()
                || self
                    .group(rule)
                    .is_some_and(|group| group.nodes.iter().all(|node| node.built().is_some()))
        };
        let has_seen_all = self.is_for_everything && self.project.order.iter().all(is_built);
        self.files.save(&self.index, disk, has_seen_all)
    }

    fn save_rule(&self, rule: usize, is_synced: bool) -> Result<()> {
        let Some(group) = self.group(rule) else {
            return Ok(());
        };
        let parent = self
            .project
            .disk
            .stat(&group.parent)?
            .filter(|_| group.items.is_some());
        parent.inspect(|stat| seen::wait_past(stat.changed));
        // Taken before the stamps are looked at, so that a deletion at any time shows.
        let parent_seen = parent
            .map(|stat| Seen::before_reading(&stat))
            .unwrap_or_default();
        let items = (0..group.nodes.len()).into_par_iter().with_min_len(BATCH);
        let records: Vec<_> = items
            .map(|item| self.record_to_save(self.node_in(rule, group, item), is_synced))
            .collect();
        self.index
            .save(&part_of(&self.project.rules[rule]), |bytes| {
                parent_seen.serialize(bytes)?;
                let records = self
                    .nodes_of(rule)
                    .zip(&records)
                    .filter_map(|(node, record)| Some((node, record.as_deref()?)));
                records.into_iter().try_for_each(|(node, record)| {
                    (node.item().unwrap_or_default(), record).serialize(bytes)
                })
            })
    }

    fn record_to_save<'a>(&self, node: NodeRef<'a>, is_synced: bool) -> Option<Cow<'a, Record>> {
        let folder = node.folder();
        let new = node
            .node
            .new_record()
            .filter(|_| !node.node.is(Flag::Kept) || node.node.cached.is_none());
        let mut record = Cow::Borrowed(new.or(node.node.cached.as_ref())?);
        if new.is_some() && !record.outputs.are_trusted() {
            // They were read too soon after they were written, so read them once more now.
            let declared = node.spec().out(node.values()).ok()?;
            let stat = self.project.disk.stat(&layout::stamp_of(&folder)).ok()?;
            stat.inspect(|stat| seen::wait_past(stat.changed));
            let again = self
                .survey_of(node, &folder, &declared)
                .again(record.outputs.files.iter().map(|file| file.name.as_str()))
                .ok()?;
            if again.has_content_of(&record.outputs) {
                record.to_mut().outputs = again;
            }
        }
        if is_synced || matches!(node.node.outcome.get(), Some(Outcome::Ran(ran)) if ran.is_synced)
        {
            record
                .to_mut()
                .outputs
                .seen_mut()
                .for_each(Seen::mark_synced);
        }
        if !self.is_stamp_untouched(&folder, &record) {
            record.to_mut().stamp = Seen::default();
        }
        Some(record)
    }
}
