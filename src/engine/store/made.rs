//! The record of the folders that mimport made, which are the only ones that it may delete.
//!
//! One line per folder, relative to the output folder. Unlike the index it is not a cache: it is
//! what lets a user delete a stamp to have a node rebuilt.

use std::collections::BTreeSet;
use std::fs::{self, OpenOptions};
use std::io::Write;
use std::sync::Mutex;

use super::disk::Disk;
use super::layout::{self, Layout, STAMP_ENDING};
use super::stamp::Stamp;
use crate::engine::config::Project;
use crate::engine::error::{Attempted, Error, Result};
use crate::formats::sync::Locked;

pub struct Made<'p> {
    disk: &'p Disk,
    layout: &'p Layout,
    path: String,
    /// Read when first needed.
    folders: Mutex<Option<BTreeSet<String>>>,
    retiring: Mutex<()>,
}

impl<'p> Made<'p> {
    pub fn of(project: &'p Project) -> Self {
        let Project { disk, layout, .. } = project;
        Self {
            disk,
            layout,
            path: layout.own("made"),
            folders: Mutex::new(None),
            retiring: Mutex::new(()),
        }
    }

    fn with<T>(&self, act: impl FnOnce(&mut BTreeSet<String>) -> T) -> T {
        let mut folders = self.folders.locked();
        act(folders.get_or_insert_with(|| {
            let text = fs::read(self.disk.absolute(&self.path)).unwrap_or_default();
            let text = String::from_utf8_lossy(&text);
            // A line that a full disk cut short lacks its final slash.
            text.lines()
                .filter_map(|line| line.strip_suffix('/'))
                .map(String::from)
                .collect()
        }))
    }

    fn name<'f>(&self, folder: &'f str) -> &'f str {
        self.layout.within(folder).unwrap_or(folder)
    }

    pub fn record(&self, folder: &str) -> Result<()> {
        let name = self.name(folder);
        self.with(|folders| {
            if !folders.contains(name) {
                let file = OpenOptions::new()
                    .create(true)
                    .append(true)
                    .open(self.disk.absolute(&self.path));
                file.and_then(|mut file| file.write_all(format!("\n{name}/").as_bytes()))
                    .cannot("write", &self.path)?;
                folders.insert(name.to_owned());
            }
            Ok(())
        })
    }

    /// Forgets the folders that are gone, so that one which the user puts there later is safe.
    pub fn forget_deleted(&self) -> Result<()> {
        self.with(|folders| {
            folders.retain(|name| self.disk.exists(&layout::join(&self.layout.output, name)));
            let text: String = folders.iter().flat_map(|name| ["\n", name, "/"]).collect();
            let new = format!("{}.new", self.path);
            fs::write(self.disk.absolute(&new), text).cannot("write", &new)?;
            self.disk.rename(&new, &self.path)
        })
    }

    /// Deletes the node that a rule was before it had items, so that they can move into `folder`.
    pub fn retire(&self, folder: &str, unique: &str) -> Result<()> {
        let _one_at_a_time = self.retiring.locked();
        if self.is_node(folder) {
            if Stamp::read(self.disk, folder).is_ok_and(|(stamp, _)| stamp.is_irreplaceable()) {
                return Err(Error::failure(format!("{folder} holds what the rule made before it had items, which cannot be made again"))
    .hint(format!("copy what you need, then run `mimport clean {}`", self.name(folder))));
            }
            super::commit::delete(self.disk, folder, unique)?;
            self.forget_deleted()?;
        }
        Ok(())
    }

    /// Whether `folder` is a node's, by its stamp or by this record.
    pub fn is_node(&self, folder: &str) -> bool {
        self.disk.exists(&layout::stamp_of(folder))
            || self.with(|folders| folders.contains(self.name(folder)))
    }

    /// The folders of the nodes in `parent`, including those of which only the stamp is left.
    pub fn nodes_in(&self, parent: &str) -> Result<Vec<String>> {
        let names = self.disk.list(parent)?;
        let names = names
            .iter()
            .map(|name| name.strip_suffix(STAMP_ENDING).unwrap_or(name));
        let names: BTreeSet<&str> = names
            .filter(|name| !name.starts_with('.') && !name.is_empty())
            .collect();
        Ok(names
            .iter()
            .map(|name| layout::join(parent, name))
            .filter(|folder| self.is_node(folder))
            .collect())
    }

    /// Whether mimport may put a node's folder at `folder`. That includes one which holds nothing
    /// but the items that its rule once had.
    pub fn may_replace(&self, folder: &str) -> bool {
        let is_item = |name: &String| {
            self.is_node(&layout::join(
                folder,
                name.strip_suffix(STAMP_ENDING).unwrap_or(name),
            ))
        };
        !self.disk.exists(folder)
            || self.is_node(folder)
            || (self.disk.is_folder(folder)
                && self
                    .disk
                    .list(folder)
                    .is_ok_and(|names| names.iter().all(is_item)))
    }
}
