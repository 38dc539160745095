//! Publishes built nodes as immutable generations behind a symlink.
//!
//! ```text
//! current -> current.generations/000007
//! current.generations/000007/NODE/...    read-only copies
//! current.generations/000007.json        their fingerprints, and the generation before
//! current.generations/held               the generation that a rollback rejected
//! current.generations/unannounced        until `run` succeeds, the generation that is still being served
//! ```

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::durable;
use crate::engine::{BuiltFile, Lock, Plan, Project, Publishing};

const FORMAT: u32 = 1;
const HELD: &str = "held";
const UNANNOUNCED: &str = "unannounced";

/// What `publish` or `rollback` did.
#[derive(Debug, Serialize)]
pub struct Published {
    pub action: Action,
    /// The generation that the link points to now.
    pub generation: Option<u32>,
    pub to: PathBuf,
    /// What `run` printed.
    #[serde(skip)]
    pub output: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    Published,
    Unchanged,
    /// The content is what a rollback rejected.
    Held,
    RolledBack,
}

#[derive(Serialize, Deserialize)]
struct Generation {
    format: u32,
    time: Timestamp,
    previous: Option<u32>,
    /// Each file's fingerprint.
    files: BTreeMap<String, String>,
}

struct Shelf<'a> {
    project: &'a Project,
    settings: &'a Publishing,
    folder: PathBuf,
    /// Another project may publish to the same place.
    _lock: File,
}

/// Refuses a set of nodes in which one is stale or failed. `force` overrules a rollback.
pub fn publish(lock: &Lock, force: bool) -> Result<Published> {
    let project = lock.project();
    let settings = project.publishing()?;
    let files = Plan::built_files(project, &settings.nodes)?;
    let shelf = Shelf::open(project, settings)?;
    let listing: BTreeMap<String, String> = files
        .iter()
        .map(|file| (file.name.clone(), file.fingerprint.clone()))
        .collect();
    let has_this_content = |number: Option<u32>| {
        shelf
            .read(number)
            .is_some_and(|generation| generation.files == listing)
    };
    let current = shelf.current();
    if has_this_content(current) {
        return shelf.announce(Action::Unchanged);
    }
    if !force && has_this_content(durable::read_json(&shelf.folder.join(HELD))?) {
        return shelf.announce(Action::Held);
    }
    let number = shelf.numbers()?.last().map_or(1, |last| last + 1);
    shelf.fill(number, &files, current)?;
    let generation = Generation {
        format: FORMAT,
        time: Timestamp::now(),
        previous: current,
        files: listing,
    };
    durable::write_json(&shelf.record(number), &generation)?;
    shelf.switch(number)?;
    durable::remove(&shelf.folder.join(HELD))?;
    shelf.announce(Action::Published)
}

/// Switches back to the generation that was current before this one. It reads no node, so it need
/// not wait for a running build.
pub fn rollback(project: &Project) -> Result<Published> {
    let shelf = Shelf::open(project, project.publishing()?)?;
    let current = shelf.current();
    let previous = shelf
        .read(current)
        .and_then(|generation| generation.previous);
    let Some(previous) = previous.filter(|&number| shelf.read(Some(number)).is_some()) else {
        bail!(
            "there is no earlier generation in {} to go back to",
            shelf.folder.display()
        );
    };
    // Of several rollbacks in a row, the first rejects what the build still holds.
    if !durable::exists(&shelf.folder.join(HELD)) {
        durable::write_json(&shelf.folder.join(HELD), &current)?;
    }
    shelf.switch(previous)?;
    shelf.announce(Action::RolledBack)
}

impl<'a> Shelf<'a> {
    fn open(project: &'a Project, settings: &'a Publishing) -> Result<Self> {
        let to = &settings.to;
        ensure!(
            to.is_symlink() || !to.exists(),
            "{} exists and is not a symlink; move it away, or publish to another path",
            to.display()
        );
        let folder = to.with_added_extension("generations");
        let lock = fs::create_dir_all(&folder).and_then(|()| File::create(folder.join("lock")));
        let lock = lock
            .and_then(|file| file.lock().map(|()| file))
            .with_context(|| format!("cannot use {}", folder.display()))?;
        Ok(Self {
            project,
            settings,
            folder,
            _lock: lock,
        })
    }

    fn files(&self, number: u32) -> PathBuf {
        self.folder.join(format!("{number:06}"))
    }

    fn record(&self, number: u32) -> PathBuf {
        self.files(number).with_extension("json")
    }

    fn numbers(&self) -> Result<Vec<u32>> {
        let mut numbers: Vec<u32> = durable::names(&self.folder)?
            .iter()
            .filter_map(|name| name.parse().ok())
            .collect();
        numbers.sort_unstable();
        Ok(numbers)
    }

    fn current(&self) -> Option<u32> {
        let target = self.settings.to.canonicalize().ok()?;
        target
            .strip_prefix(self.folder.canonicalize().ok()?)
            .ok()?
            .to_str()?
            .parse()
            .ok()
    }

    fn read(&self, number: Option<u32>) -> Option<Generation> {
        durable::read_json(&self.record(number.filter(|&number| self.files(number).is_dir())?))
            .ok()?
    }

    /// Files that the current generation has too are shared with it, as neither ever changes.
    fn fill(&self, number: u32, files: &[BuiltFile], current: Option<u32>) -> Result<()> {
        let new = self.folder.join(".new");
        durable::remove(&new)?;
        fs::create_dir(&new)?;
        let earlier = current
            .map(|number| self.files(number))
            .zip(self.read(current));
        let place = |file: &BuiltFile| {
            let target = new.join(&file.name);
            durable::create_parent(&target)?;
            let same = earlier.as_ref().filter(|(_, generation)| {
                generation.files.get(&file.name) == Some(&file.fingerprint)
            });
            if same
                .is_some_and(|(folder, _)| fs::hard_link(folder.join(&file.name), &target).is_ok())
            {
                return Ok(());
            }
            fs::copy(&file.path, &target)?;
            let copy = File::open(&target)?;
            copy.set_permissions(fs::Permissions::from_mode(
                copy.metadata()?.permissions().mode() & !0o222,
            ))?;
            copy.sync_all()
        };
        let placed = files.par_iter().try_for_each(|file| {
            place(file).with_context(|| format!("cannot publish {}", file.name))
        });
        placed.inspect_err(|_| _ = durable::remove(&new))?;
        Ok(fs::rename(&new, self.files(number))?)
    }

    fn switch(&self, number: u32) -> Result<()> {
        let to = &self.settings.to;
        if !durable::exists(&self.folder.join(UNANNOUNCED)) {
            durable::write_json(&self.folder.join(UNANNOUNCED), &self.current())?;
        }
        let (link, files) = (durable::temporary(to), self.files(number));
        let target = files.strip_prefix(to.parent().unwrap_or(Path::new("")))?;
        let switched = durable::remove(&link)
            .and_then(|()| symlink(target, &link))
            .and_then(|()| fs::rename(&link, to));
        switched
            .and_then(|()| durable::sync_parent(to))
            .with_context(|| format!("cannot switch {}", to.display()))
    }

    /// Runs `run`, if it has not succeeded since the last switch.
    fn announce(&self, action: Action) -> Result<Published> {
        let (mark, to) = (self.folder.join(UNANNOUNCED), self.settings.to.clone());
        let mut output = String::new();
        if durable::exists(&mark) {
            let ran = self.project.run_after_publishing();
            if ran.is_ok() {
                durable::remove(&mark)?;
            }
            self.prune()?;
            output = ran.with_context(|| {
                format!(
                    "{} is switched, but `run` failed; the next publish tries it again",
                    to.display()
                )
            })?;
        }
        Ok(Published {
            action,
            generation: self.current(),
            to,
            output,
        })
    }

    /// Keeps the current generation and those that rollbacks would reach, up to `keep` in all, and
    /// the marked ones.
    fn prune(&self) -> Result<()> {
        let chain =
            std::iter::successors(self.current(), |&number| self.read(Some(number))?.previous);
        let marked = [UNANNOUNCED, HELD].map(|mark| {
            durable::read_json::<Option<u32>>(&self.folder.join(mark))
                .ok()
                .flatten()
                .flatten()
        });
        let kept: Vec<u32> = chain
            .take(self.settings.keep as usize)
            .chain(marked.into_iter().flatten())
            .collect();
        let trash = self.folder.join(".old");
        for number in self
            .numbers()?
            .into_iter()
            .filter(|number| !kept.contains(number))
        {
            durable::remove(&trash)?;
            durable::remove(&self.record(number))?;
            fs::rename(self.files(number), &trash)?;
        }
        Ok(durable::remove(&trash)?)
    }
}
