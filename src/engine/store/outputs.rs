//! The files in a node's folder.

use std::os::fd::BorrowedFd;
use std::path::{Component, Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use borsh::{BorshDeserialize, BorshSerialize};
use compact_str::CompactString;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::disk::{Disk, Stat, Tree};
use super::fingerprint::Reading;
use super::layout;
use super::seen::Seen;
use super::stamp::Fingerprints;
use crate::engine::config::setting::Coverage;
use crate::engine::error::{Attempted, Error, Result};
use crate::formats::sync::Locked;

#[derive(Clone, Debug, Default, Serialize, Deserialize, BorshSerialize, BorshDeserialize)]
pub struct Outputs {
    /// Sorted by name.
    pub files: Box<[OutputFile]>,
    /// The folders in which a new file would count, or that `out` names. The node's own is "".
    pub folders: Box<[(CompactString, Seen)]>,
}

#[derive(Clone, Debug, Serialize, Deserialize, BorshSerialize, BorshDeserialize)]
pub struct OutputFile {
    pub name: CompactString,
    pub reading: Reading,
}

/// A look at one node's folder.
pub struct Survey<'a> {
    pub disk: &'a Disk,
    pub folder: &'a str,
    pub coverage: Coverage,
    /// The node's `out`.
    pub declared: &'a [String],
    /// Earlier readings, which spare the files that are untouched since.
    pub known: Option<&'a Outputs>,
}

impl Outputs {
    pub fn get(&self, name: &str) -> Option<&OutputFile> {
        self.starting_with(name)
            .first()
            .filter(|file| file.name == name)
    }

    pub fn starting_with(&self, prefix: &str) -> &[OutputFile] {
        let from = &self.files[self
            .files
            .partition_point(|file| file.name.as_str() < prefix)..];
        &from[..from.partition_point(|file| file.name.starts_with(prefix))]
    }

    /// The file of that name, or all below the folder of that name.
    pub fn at(&self, name: &str) -> &[OutputFile] {
        match self.get(name) {
            Some(file) => std::slice::from_ref(file),
            None if name.is_empty() => &self.files,
            None => self.starting_with(&format!("{name}/")),
        }
    }

    pub fn fingerprints(&self) -> Fingerprints {
        self.files
            .iter()
            .map(|file| (file.name.to_string(), file.reading.fingerprint))
            .collect()
    }

    pub fn has_content_of(&self, other: &Self) -> bool {
        fn content(file: &OutputFile) -> (&str, super::fingerprint::Fingerprint) {
            (&file.name, file.reading.fingerprint)
        }
        self.files
            .iter()
            .map(content)
            .eq(other.files.iter().map(content))
            && self.folders.len() == other.folders.len()
    }

    pub fn bytes(&self) -> u64 {
        self.files
            .iter()
            .map(|file| file.reading.fingerprint.size)
            .sum()
    }

    fn entries(&self) -> impl Iterator<Item = (&str, Seen)> {
        let files = self
            .files
            .iter()
            .map(|file| (file.name.as_str(), file.reading.seen));
        files.chain(
            self.folders
                .iter()
                .map(|(name, seen)| (name.as_str(), *seen)),
        )
    }

    pub fn seen_mut(&mut self) -> impl Iterator<Item = &mut Seen> {
        let files = self.files.iter_mut().map(|file| &mut file.reading.seen);
        files.chain(self.folders.iter_mut().map(|(_, seen)| seen))
    }

    pub fn are_trusted(&self) -> bool {
        self.entries().all(|(_, seen)| seen.is_trusted())
    }

    /// Whether metadata alone shows that nothing changed in `folder`, which lies in `parent`.
    pub fn are_untouched(&self, parent: BorrowedFd, folder: &str) -> bool {
        let mut path = String::with_capacity(folder.len() + 32);
        self.entries().all(|(name, seen)| {
            path.clear();
            path.extend([folder, "/", name]);
            matches!(Stat::at(parent, &path), Ok(Some(stat)) if seen.matches(&stat))
        })
    }
}

impl Survey<'_> {
    /// Everything in the folder.
    pub fn all(&self) -> Result<Outputs> {
        // Looked at before the walk, so that a file which arrives meanwhile shows next time.
        let top = self.folder_entry("")?;
        let tree = self.disk.walk(self.folder)?;
        self.read(&tree, top, |_, _| {})
    }

    /// Of a node with `out`, the `recorded` files that are still there; else everything.
    pub fn again<'n>(&self, recorded: impl Iterator<Item = &'n str>) -> Result<Outputs> {
        if self.declared.is_empty() {
            return self.all();
        }
        let tree = Tree {
            files: recorded.map(String::from).collect(),
            ..Tree::default()
        };
        self.read(&tree, None, |_, _| {})
    }

    /// What a command left in a staging folder that is to become `dest`, and the small text files
    /// among it that name the staging folder.
    pub fn staged(&self, dest: &str) -> Result<(Outputs, Vec<String>)> {
        let mut tree = self.disk.walk(self.folder)?;
        if !tree.links.is_empty() {
            tree.links
                .iter()
                .try_for_each(|link| self.point_inward(link, dest))?;
            tree = self.disk.walk(self.folder)?;
            tree.links
                .iter()
                .try_for_each(|link| self.check_link(link))?;
        }
        let telling = Mutex::new(Vec::new());
        let (_, staging_name) = layout::split(self.folder);
        let top = self.declared.is_empty().then(Default::default);
        let outputs = self.read(&tree, top, |name, bytes| {
            if memchr::memmem::find(bytes, staging_name.as_bytes()).is_some() && !bytes.contains(&0)
            {
                telling.locked().push(name.to_owned());
            }
        })?;
        Ok((
            outputs,
            telling.into_inner().unwrap_or_else(PoisonError::into_inner),
        ))
    }

    /// The first name in `out` that is not there.
    pub fn missing(&self, outputs: &Outputs) -> Option<&String> {
        let is_folder = |name: &str| outputs.folders.iter().any(|(folder, _)| folder == name);
        self.declared
            .iter()
            .find(|name| outputs.get(name).is_none() && !is_folder(name))
    }

    fn folder_entry(&self, name: &str) -> Result<Option<(CompactString, Seen)>> {
        let stat = self
            .disk
            .stat(&layout::join(self.folder, name))?
            .filter(Stat::is_folder);
        Ok(stat
            .filter(|_| self.declared.is_empty() || !name.is_empty())
            .map(|stat| (name.into(), Seen::before_reading(&stat))))
    }

    fn read(
        &self,
        tree: &Tree,
        top: Option<(CompactString, Seen)>,
        inspect: impl Fn(&str, &[u8]) + Sync,
    ) -> Result<Outputs> {
        let read = |name: &String| {
            let path = layout::join(self.folder, name);
            let Some(stat) = self.disk.stat(&path)?.filter(Stat::is_file) else {
                return Ok(None);
            };
            let known = self
                .known
                .and_then(|known| known.get(name))
                .map(|file| file.reading);
            let reading = Reading::take(self.disk, &path, &stat, self.coverage, known, |bytes| {
                inspect(name, bytes)
            })?;
            Ok(Some(OutputFile {
                name: name.into(),
                reading,
            }))
        };
        let files: Vec<OutputFile> = match tree.files.len() {
            0..4 => tree
                .files
                .iter()
                .map(read)
                .filter_map(Result::transpose)
                .collect::<Result<_>>()?,
            _ => tree
                .files
                .par_iter()
                .map(read)
                .filter_map(Result::transpose)
                .collect::<Result<_>>()?,
        };
        let is_file = |name: &&String| {
            files
                .binary_search_by(|file| file.name.as_str().cmp(name))
                .is_ok()
        };
        let watched = if self.declared.is_empty() {
            &tree.folders
        } else {
            self.declared
        };
        let folders = watched
            .iter()
            .filter(|name| !is_file(name))
            .map(|name| self.folder_entry(name));
        let folders = top
            .map(Ok)
            .into_iter()
            .chain(folders.filter_map(Result::transpose))
            .collect::<Result<_>>()?;
        Ok(Outputs {
            files: files.into(),
            folders,
        })
    }

    fn target(&self, link: &str) -> Result<(PathBuf, PathBuf)> {
        let path = self.disk.absolute(&layout::join(self.folder, link));
        Ok((path.read_link().cannot("read the link", link)?, path))
    }

    /// A link into `dest` leads nowhere, or to old outputs, until the swap. Made relative, it
    /// leads to the new ones before and after.
    fn point_inward(&self, link: &str, dest: &str) -> Result<()> {
        let (target, path) = self.target(link)?;
        let mut resolved = PathBuf::new();
        for part in path
            .parent()
            .unwrap_or(Path::new("/"))
            .join(target)
            .components()
        {
            match part {
                Component::ParentDir => _ = resolved.pop(),
                other => resolved.push(other),
            }
        }
        let Ok(inside) = resolved.strip_prefix(self.disk.absolute(dest)) else {
            return Ok(());
        };
        let relative = Path::new(&"../".repeat(link.matches('/').count()))
            .join(".")
            .join(inside);
        let relinked =
            std::fs::remove_file(&path).and_then(|()| std::os::unix::fs::symlink(relative, &path));
        relinked.cannot("change the link", link)
    }

    fn check_link(&self, link: &str) -> Result<()> {
        let (target, path) = self.target(link)?;
        let (_, staging_name) = layout::split(self.folder);
        if path.exists() && !target.iter().any(|name| name == staging_name) {
            return Ok(());
        }
        Err(Error::failure(format!("the link {link} would dangle: it points to {}", target.display()))
            .hint("a link's target is relative to the link; use `ln -sr`, or a target that starts with {root}"))
    }
}
