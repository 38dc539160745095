//! What a build saw of the paths outside the output folder, so that a watcher can tell a change.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use crate::formats::sync::Locked;

/// The paths that a build looked at, each as it was before the first look.
#[derive(Clone, Debug, Default)]
pub struct Trail(Arc<Mutex<BTreeMap<(PathBuf, Interest), Sight>>>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Interest {
    /// Of a folder, only that it is one.
    Itself,
    Entries,
}

type Sight = Option<[i64; 6]>;

fn sight(path: &Path, interest: Interest) -> Sight {
    let found = path.metadata().ok()?;
    Some(match found.is_dir() && interest == Interest::Itself {
        true => [0; 6],
        false => [
            found.ino() as i64,
            found.size() as i64,
            found.mtime(),
            found.mtime_nsec(),
            found.ctime(),
            found.ctime_nsec(),
        ],
    })
}

impl Trail {
    fn sights(&self) -> MutexGuard<'_, BTreeMap<(PathBuf, Interest), Sight>> {
        self.0.locked()
    }

    pub(crate) fn note(&self, path: PathBuf, interest: Interest) {
        self.sights()
            .entry((path, interest))
            .or_insert_with_key(|(path, _)| sight(path, interest));
    }

    /// Notes a file that is read before there is a project.
    pub fn note_file(&self, path: &Path) {
        self.note(
            std::path::absolute(path).unwrap_or_else(|_| path.into()),
            Interest::Itself,
        );
    }

    /// A path that differs now; a file rather than the folder that it is in.
    pub fn first_change(&self) -> Option<PathBuf> {
        let sights = self.sights();
        let mut changed = sights
            .iter()
            .rev()
            .filter(|((path, interest), then)| sight(path, *interest) != **then);
        changed.next().map(|((path, _), _)| path.clone())
    }

    /// Waits until the paths that differ have stayed as they are for `period`, as have the entries
    /// of the folders among them. A file that never rests is waited for only so long.
    pub fn wait_until_at_rest(&self, period: Duration, patience: u32) {
        let snapshot = || {
            let sights = self.sights();
            let changed = sights
                .iter()
                .filter(|((path, interest), then)| sight(path, *interest) != **then);
            let with_entries = changed.flat_map(|((path, _), _)| {
                let entries = path
                    .read_dir()
                    .into_iter()
                    .flatten()
                    .flatten()
                    .map(|entry| entry.path());
                entries.chain([path.clone()])
            });
            with_entries
                .map(|path| sight(&path, Interest::Itself))
                .collect::<Vec<Sight>>()
        };
        let mut last = snapshot();
        for _ in 0..patience {
            std::thread::sleep(period);
            if std::mem::replace(&mut last, snapshot()) == last {
                return;
            }
        }
    }

    /// The folders in which a change to these paths would show, also behind links.
    pub fn folders(&self) -> BTreeSet<PathBuf> {
        let mut folders = BTreeSet::new();
        for (path, interest) in self.sights().keys() {
            let target = path
                .is_symlink()
                .then(|| path.canonicalize().ok())
                .flatten();
            let parents = [Some(path), target.as_ref()]
                .into_iter()
                .flatten()
                .filter_map(|path| path.parent());
            folders.extend(
                parents
                    .chain((*interest == Interest::Entries).then_some(path.as_path()))
                    .map(Path::to_path_buf),
            );
        }
        folders
    }
}
