//! Takes a complete event out of the inbox, where its sender could still change it.
//!
//! The claim lists every file before the first is moved. Carrying it out twice does no harm, and
//! never takes a newer file that has since arrived under the same name.

use std::collections::HashSet;
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::FORMAT;
use super::manifest::{self, Manifest};
use super::ready::{Event, ReadyFile};
use crate::ops::durable;

#[derive(Serialize, Deserialize)]
pub struct Claim {
    format: u32,
    pub event: String,
    pub time: Timestamp,
    pub parts: Vec<Part>,
    ready_files: Vec<Claimed>,
    pub is_carried_out: bool,
}

/// One sender's folder, or the top of the inbox.
#[derive(Serialize, Deserialize)]
pub struct Part {
    pub label: Option<String>,
    pub fault: Option<String>,
    files: Vec<Claimed>,
}

#[derive(Serialize, Deserialize)]
struct Claimed {
    /// Bytes, since a name that is not UTF-8 has to be set aside too.
    path: std::ffi::OsString,
    identity: [i64; 4],
}

fn identity(found: &Metadata) -> [i64; 4] {
    [
        found.ino() as i64,
        found.size() as i64,
        found.mtime(),
        found.mtime_nsec(),
    ]
}

impl Claim {
    pub fn of(inbox: &Path, event: Event) -> Self {
        let mut labels: Vec<&Option<String>> =
            event.files.iter().map(|ready| &ready.label).collect();
        labels.dedup();
        let part = |label: &Option<String>| {
            let files = match label {
                None if event.fault.is_some() => Ok(Vec::new()),
                None => top_level(inbox).and_then(|starts| below(inbox, starts)),
                Some(label) if label.starts_with('.') => Ok(Vec::new()),
                Some(label)
                    if inbox
                        .join(label)
                        .symlink_metadata()
                        .is_ok_and(|found| found.is_dir()) =>
                {
                    below(&inbox.join(label), vec![PathBuf::new()])
                }
                Some(label) => Err(anyhow!("there is no folder `{label}` in the inbox")),
            };
            let fault = event
                .fault
                .clone()
                .or(files.as_ref().err().map(ToString::to_string));
            Part {
                label: label.clone(),
                fault,
                files: files.unwrap_or_default(),
            }
        };
        let ready = |ready: &ReadyFile| {
            Some(Claimed {
                identity: identity(&inbox.join(&ready.file).symlink_metadata().ok()?),
                path: (&ready.file).into(),
            })
        };
        Self {
            format: FORMAT,
            time: Timestamp::now(),
            parts: labels.into_iter().map(part).collect(),
            ready_files: event.files.iter().filter_map(ready).collect(),
            event: event.name,
            is_carried_out: false,
        }
    }

    /// Moves the files of part `n` into `folder(n)`, and deletes the ready files. A file that
    /// cannot be had stays in the inbox, and is a fault of its part.
    pub fn carry_out(&mut self, inbox: &Path, folder: impl Fn(usize) -> PathBuf) -> Result<()> {
        for (number, part) in self.parts.iter_mut().enumerate() {
            let origin = inbox.join(part.label.as_deref().unwrap_or_default());
            let target = folder(number);
            fs::create_dir_all(&target)?;
            for file in &part.files {
                let from = origin.join(&file.path);
                let fault = match file.take(&from, &target.join(&file.path)) {
                    Ok(true) => None,
                    Ok(false) => Some("changed or went after the ready file came"),
                    Err(cause) if cause.kind() == ErrorKind::PermissionDenied => Some(
                        "stays in the inbox: mimport needs to read it, and to write to its folder",
                    ),
                    Err(cause) => {
                        return Err(cause)
                            .with_context(|| format!("cannot take {}", from.display()));
                    }
                };
                part.fault = part
                    .fault
                    .take()
                    .or(fault.map(|fault| format!("{} {fault}", file.path.display())));
                let emptied = from
                    .ancestors()
                    .skip(1)
                    .take_while(|folder| *folder != inbox);
                let _ = emptied.into_iter().try_for_each(fs::remove_dir);
            }
            if part
                .label
                .as_ref()
                .is_some_and(|label| !label.starts_with('.'))
            {
                let _ = fs::remove_dir(origin);
            }
        }
        self.is_carried_out = true;
        self.ready_files.iter().try_for_each(|file| {
            let path = inbox.join(&file.path);
            if file.is_at(&path) {
                durable::remove(&path).with_context(|| format!("cannot delete {}", path.display()))
            } else {
                Ok(())
            }
        })
    }
}

impl Claimed {
    fn is_at(&self, path: &Path) -> bool {
        path.symlink_metadata()
            .is_ok_and(|found| identity(&found) == self.identity)
    }

    /// Whether it is at `to` now.
    fn take(&self, from: &Path, to: &Path) -> io::Result<bool> {
        if !self.is_at(from) {
            return Ok(durable::exists(to));
        }
        if !durable::exists(to) {
            durable::create_parent(to)?;
            match fs::rename(from, to) {
                Err(cause) if cause.kind() == ErrorKind::CrossesDevices => copy(from, to)?,
                moved => return moved.map(|()| true),
            }
        }
        fs::remove_file(from).map(|()| true)
    }
}

/// On disk in full before it has its name, since the original is deleted next.
fn copy(from: &Path, to: &Path) -> io::Result<()> {
    let new = durable::temporary(to);
    durable::remove(&new)?;
    match from.read_link() {
        Ok(target) => std::os::unix::fs::symlink(target, &new)?,
        Err(_) => fs::copy(from, &new).and_then(|_| File::open(&new)?.sync_all())?,
    }
    fs::rename(&new, to)?;
    durable::sync_parent(to)
}

/// What an event without a label brings. A folder may be another sender's, so it belongs to this
/// one only if the manifest says so.
fn top_level(inbox: &Path) -> Result<Vec<PathBuf>> {
    let names = durable::names(inbox)?;
    let manifests = names.iter().filter(|name| manifest::is_manifest(name));
    let listed = manifests
        .filter_map(|name| Manifest::read(&inbox.join(name)).ok())
        .flat_map(|manifest| manifest.files);
    let folders: HashSet<String> = listed
        .filter_map(|file| Some(file.name.split_once('/')?.0.to_owned()))
        .collect();
    let mut paths = Vec::new();
    for entry in fs::read_dir(inbox)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        let is_own = if entry.file_type()?.is_dir() {
            folders.contains(&name)
        } else {
            ReadyFile::parse(&name).is_none()
        };
        paths.extend((is_own && !name.starts_with('.')).then(|| entry.file_name().into()));
    }
    Ok(paths)
}

/// The files and links at or below `starts`, less hidden ones and earlier acknowledgements.
fn below(top: &Path, starts: Vec<PathBuf>) -> Result<Vec<Claimed>> {
    let mut files = Vec::new();
    for start in starts {
        let entries = WalkDir::new(top.join(start))
            .follow_root_links(false)
            .into_iter();
        for entry in entries.filter_entry(|entry| {
            entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
        }) {
            let entry = entry?;
            let path = entry.path().strip_prefix(top)?;
            if (entry.file_type().is_file() || entry.file_type().is_symlink())
                && !manifest::is_answer(&path.to_string_lossy())
            {
                files.push(Claimed {
                    path: path.into(),
                    identity: identity(&entry.path().symlink_metadata()?),
                });
            }
        }
    }
    Ok(files)
}
