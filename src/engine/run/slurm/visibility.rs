//! Waits for a network file system to show on one machine what another has written.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::engine::config::setting::Coverage;
use crate::engine::error::Result;
use crate::engine::store::disk::{Disk, Stat};
use crate::engine::store::fingerprint::{Fingerprint, Reading};
use crate::engine::store::seen::Seen;

/// A file as one machine saw it. Numbers of devices and inodes may differ on another.
#[derive(Serialize, Deserialize)]
pub struct Sighting {
    pub path: String,
    fingerprint: Fingerprint,
    modified: i64,
    changed: i64,
}

pub enum View {
    /// With what vouches for it on this machine.
    Same(Seen),
    /// It has changed since it was sighted.
    Newer,
    /// It is missing, or an older one is in its place.
    Behind,
}

/// Whether it came to hold in time.
pub fn wait_until(
    patience: Duration,
    must_stop: &dyn Fn() -> bool,
    mut holds: impl FnMut() -> bool,
) -> bool {
    let start = Instant::now();
    while !holds() {
        if start.elapsed() >= patience || must_stop() {
            return false;
        }
        std::thread::sleep(
            (start.elapsed() / 4).clamp(Duration::from_millis(10), Duration::from_millis(500)),
        );
    }
    true
}

/// Opens the folders above these paths, from the top. That makes an NFS client check what it
/// remembers of the names in them.
pub fn refresh(paths: &[PathBuf]) {
    let folders: BTreeSet<&Path> = paths
        .iter()
        .flat_map(|path| path.ancestors().skip(1))
        .collect();
    folders
        .into_iter()
        .for_each(|folder| _ = std::fs::read_dir(folder));
}

impl Sighting {
    /// None if what is at `path` cannot be the file with that fingerprint.
    pub fn of(disk: &Disk, path: &str, fingerprint: Fingerprint) -> Result<Option<Self>> {
        let is_it = |stat: &Stat| stat.is_file() && stat.size == fingerprint.size;
        Ok(disk.stat(path)?.filter(is_it).map(|stat| Self {
            path: path.to_owned(),
            fingerprint,
            modified: stat.modified,
            changed: stat.changed,
        }))
    }

    /// Looks until the file is no longer behind, but not past `deadline`.
    pub fn await_view(&self, disk: &Disk, deadline: Instant, must_stop: &dyn Fn() -> bool) -> View {
        let (mut view, mut known) = (View::Behind, None);
        wait_until(
            deadline.saturating_duration_since(Instant::now()),
            must_stop,
            || {
                view = self.view(disk, &mut known).unwrap_or(View::Behind);
                let is_behind = matches!(view, View::Behind);
                if is_behind {
                    refresh(&[disk.absolute(&self.path)]);
                }
                !is_behind
            },
        );
        view
    }

    /// Reads the file only if its time does not tell, and then once.
    fn view(&self, disk: &Disk, known: &mut Option<Reading>) -> Option<View> {
        // This has the client ask for the file's metadata anew.
        disk.open_file(&self.path).ok()?;
        let stat = disk.stat(&self.path).ok()??;
        if stat.size == self.fingerprint.size {
            if stat.modified == self.modified {
                return Some(View::Same(Seen::before_reading(&stat)));
            }
            let coverage = if self.fingerprint.rest.is_some() {
                Coverage::Full
            } else {
                Coverage::Head
            };
            let reading = known
                .insert(Reading::take(disk, &self.path, &stat, coverage, *known, |_| {}).ok()?);
            if reading.fingerprint == self.fingerprint {
                return Some(View::Same(reading.seen));
            }
        }
        (stat.changed > self.changed).then_some(View::Newer)
    }
}
