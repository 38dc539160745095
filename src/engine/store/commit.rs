//! Staging folders, how they replace a node's outputs, and what is done after an interruption.
//!
//! A commit records the folder as made, stages the stamp, swaps the folders and renames the stamp.
//! The staged stamp is named after the staging folder's inode, which the swap keeps. So recovery
//! can tell which folder it belongs to even if a power cut took its content.

use std::io::Write;

use super::disk::{Disk, Stat};
use super::layout;
use super::made::Made;
use super::outputs::Outputs;
use super::seen::Seen;
use super::stamp::Stamp;
use super::trash::Trash;
use crate::engine::config::Project;
use crate::engine::error::{Attempted, Error, Result};

/// Every temporary name starts so; no node's can.
const TEMPORARY: &str = ".mimport-";
const STAGED_STAMP: &str = ".mimport-stamp-";

/// Beyond this many files, one sync of the file system is cheaper than one of each.
const MAX_SINGLE_SYNCS: usize = 64;

/// A folder that a node writes into. Dropped without a commit, it is deleted.
pub struct Staging<'a> {
    disk: &'a Disk,
    pub folder: String,
}

impl<'a> Staging<'a> {
    pub fn create(disk: &'a Disk, dest: &str, unique: &str) -> Result<Self> {
        let folder = layout::join(layout::split(dest).0, &format!("{TEMPORARY}{unique}"));
        disk.create_folder(&folder)?;
        Ok(Self { disk, folder })
    }

    pub fn commit(mut self, dest: &str, made: &Made, stamp: &Stamp, trash: &Trash) -> Result<Seen> {
        let disk = self.disk;
        let inode = disk
            .stat(&self.folder)?
            .filter(Stat::is_folder)
            .map(|stat| stat.inode);
        let inode = inode.ok_or_else(|| {
            Error::failure("the command deleted the folder that it was to write into")
        })?;
        let staged = layout::join(layout::split(dest).0, &format!("{STAGED_STAMP}{inode}"));
        crash_point("before-record");
        made.record(dest)?;
        crash_point("after-record");
        let swapped = write(disk, &staged, stamp).and_then(|()| {
            crash_point("after-staging-stamp");
            swap(disk, &self.folder, dest)
        });
        swapped.inspect_err(|_| _ = disk.remove(&staged))?;
        crash_point("after-swap");
        let old = std::mem::take(&mut self.folder);
        // The old stamp goes with the old outputs, if there are any.
        let has_old = disk.exists(&old);
        if has_old && !disk.absolute(&old).is_symlink() {
            let _ = disk.rename(&layout::stamp_of(dest), &layout::join(&old, TEMPORARY));
        }
        let seen = place_stamp(disk, &staged, dest);
        if has_old {
            trash.throw(old);
        }
        crash_point("after-stamp");
        seen
    }
}

impl Drop for Staging<'_> {
    fn drop(&mut self) {
        if !self.folder.is_empty() {
            let _ = self.disk.remove(&self.folder);
        }
    }
}

/// Gives outputs that stay where they are a new stamp.
pub fn restamp(disk: &Disk, made: &Made, dest: &str, stamp: &Stamp, unique: &str) -> Result<Seen> {
    let staged = layout::join(layout::split(dest).0, &format!("{TEMPORARY}{unique}.json"));
    made.record(dest)?;
    write(disk, &staged, stamp)
        .and_then(|()| place_stamp(disk, &staged, dest))
        .inspect_err(|_| _ = disk.remove(&staged))
}

/// Deletes a node's stamp and folder. Interrupted, it leaves no part of the folder under its name.
pub fn delete(disk: &Disk, dest: &str, unique: &str) -> Result<()> {
    if disk.exists(dest) {
        let trash = layout::join(layout::split(dest).0, &format!("{TEMPORARY}{unique}"));
        disk.rename(dest, &trash)?;
        disk.remove(&trash)?;
    }
    disk.remove(&layout::stamp_of(dest))
}

/// Puts the outputs in `folder` on disk, before they replace the last good ones.
pub fn sync(disk: &Disk, folder: &str, outputs: &Outputs) -> Result<()> {
    if outputs.files.len() > MAX_SINGLE_SYNCS {
        return sync_all(disk, folder);
    }
    outputs.files.iter().try_for_each(|file| {
        let opened = disk.open_file(&layout::join(folder, &file.name));
        opened
            .and_then(|file| file.sync_data())
            .cannot("write out", &file.name)
    })
}

/// Writes out everything on the file system of `folder`.
pub fn sync_all(disk: &Disk, folder: &str) -> Result<()> {
    let opened = disk.open_file(folder).cannot("open", folder)?;
    #[cfg(target_os = "linux")]
    rustix::fs::syncfs(opened).cannot("write out", folder)?;
    #[cfg(not(target_os = "linux"))]
    {
        rustix::fs::sync();
        opened.sync_all().cannot("write out", folder)?;
    }
    Ok(())
}

fn write(disk: &Disk, path: &str, stamp: &Stamp) -> Result<()> {
    disk.create_file(path)
        .and_then(|mut file| file.write_all(&stamp.to_json()))
        .cannot("write", "the stamp")
}

/// Afterwards the old outputs, if any, are under the name `staging`.
fn swap(disk: &Disk, staging: &str, dest: &str) -> Result<()> {
    if disk.exchange(staging, dest) {
        return Ok(());
    }
    if !disk.exists(dest) {
        return disk.rename(staging, dest);
    }
    // Network file systems cannot exchange. Recovery closes the gap between these renames.
    let aside = format!("{staging}-old");
    disk.rename(dest, &aside)?;
    disk.rename(staging, dest)
        .inspect_err(|_| _ = disk.rename(&aside, dest))?;
    disk.rename(&aside, staging)
}

fn place_stamp(disk: &Disk, staged: &str, dest: &str) -> Result<Seen> {
    let path = layout::stamp_of(dest);
    // Renaming over a file makes ext4 flush it, which costs more than a short node.
    disk.remove(&path)?;
    crash_point("after-removing-stamp");
    disk.rename(staged, &path)?;
    Ok(disk
        .stat(&path)?
        .map(|stat| Seen::trusting(&stat))
        .unwrap_or_default())
}

/// Completes the commits that were interrupted, and deletes every other leftover.
pub fn recover(project: &Project) -> Result<()> {
    let Project { disk, layout, .. } = project;
    recover_in(project, &layout.output)?;
    for name in disk.list(&layout.output)? {
        let folder = layout::join(&layout.output, &name);
        if !name.starts_with('.')
            && !disk.exists(&layout::stamp_of(&folder))
            && disk.list(&folder).is_ok()
        {
            recover_in(project, &folder)?;
        }
    }
    Ok(())
}

fn recover_in(project: &Project, parent: &str) -> Result<()> {
    let disk = &project.disk;
    let paths: Vec<String> = disk
        .list(parent)?
        .iter()
        .map(|name| layout::join(parent, name))
        .collect();
    let is_temporary = |path: &str| layout::split(path).1.starts_with(TEMPORARY);
    for staged in &paths {
        let inode = layout::split(staged)
            .1
            .strip_prefix(STAGED_STAMP)
            .and_then(|digits| digits.parse::<u64>().ok());
        let is_its_folder = |path: &&String| matches!(disk.stat(path), Ok(Some(stat)) if stat.is_folder() && Some(stat.inode) == inode);
        match inode.and_then(|_| paths.iter().find(is_its_folder)) {
            Some(staging) if is_temporary(staging) => {
                let text = std::fs::read(disk.absolute(staged)).unwrap_or_default();
                if let Ok(Stamp { node, .. }) = serde_json::from_slice(&text) {
                    let name = node.split_once('/').map_or(node.as_str(), |(_, item)| item);
                    let dest = layout::join(parent, &layout::encode(name));
                    swap(disk, staging, &dest)?;
                    place_stamp(disk, staged, &dest)?;
                }
            }
            Some(dest) => drop(place_stamp(disk, staged, dest)?),
            None => {}
        }
    }
    paths
        .iter()
        .filter(|path| is_temporary(path))
        .for_each(|path| _ = disk.remove(path));
    Ok(())
}

/// Lets tests end the process at a chosen point. It is not compiled into a release.
fn crash_point(name: &str) {
    if cfg!(debug_assertions)
        && std::env::var_os("MIMPORT_CRASH_AT").is_some_and(|point| point == name)
    {
        let _ =
            rustix::process::kill_process(rustix::process::getpid(), rustix::process::Signal::KILL);
    }
}
