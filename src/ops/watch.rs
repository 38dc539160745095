//! Waits until there is a reason to build again.
//!
//! The system's notifications only wake it. What changed is always found by looking, which a timer
//! also sets off, since a network file system does not tell of what other machines write.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use notify::{RecursiveMode, Watcher};

use super::deliveries;
use crate::engine::{Inbox, Trail};

/// How long a changed file must rest before it is taken to be written.
const SETTLING: Duration = Duration::from_millis(100);

/// How many of those periods to wait for a file that keeps changing.
const LONGEST_SETTLING: u32 = 600;

const JAM_PAUSE: Duration = Duration::from_secs(60);

/// Looking at all files takes at most this share of the time.
const POLLING_SHARE: u32 = 1000;

/// What a build leaves to watch.
#[derive(Default)]
pub struct Lookout {
    /// Every path that the build looked at.
    pub trail: Trail,
    pub inboxes: Vec<Inbox>,
    /// The inputs whose inbox could not be emptied. They are tried again only after a pause.
    pub jammed: Vec<String>,
    /// When to build again in any case, and why.
    pub due: Option<(Timestamp, String)>,
}

impl Lookout {
    /// Says what happened.
    pub fn wait(&self, poll: Duration) -> String {
        let start = Instant::now();
        let (sender, woken) = mpsc::channel();
        let mut watcher = self.watch(sender.clone());
        let (mut next_sweep, mut is_stirred) = (Instant::now(), true);
        loop {
            let is_due = |inbox: &&Inbox| {
                if self.jammed.contains(&inbox.input) {
                    start.elapsed() >= JAM_PAUSE
                } else {
                    deliveries::is_due(inbox)
                }
            };
            if let Some(inbox) = self.inboxes.iter().find(is_due) {
                return format!("delivery for {}", inbox.input);
            }
            if is_stirred || Instant::now() >= next_sweep {
                let start = Instant::now();
                if let Some(path) = self.trail.first_change() {
                    self.trail.wait_until_at_rest(SETTLING, LONGEST_SETTLING);
                    let here = std::env::current_dir().unwrap_or_default();
                    return format!(
                        "change to {}",
                        path.strip_prefix(here).unwrap_or(&path).display()
                    );
                }
                next_sweep = Instant::now() + poll.max(start.elapsed() * POLLING_SHARE);
            }
            let mut patience = poll;
            if let Some((time, trigger)) = &self.due {
                match Duration::try_from(time.duration_since(Timestamp::now())) {
                    Ok(left) => patience = patience.min(left),
                    Err(_) => return trigger.clone(),
                }
            }
            let paths = gather(&woken, patience);
            is_stirred = paths.iter().any(|path| {
                !self
                    .inboxes
                    .iter()
                    .any(|inbox| path.starts_with(&inbox.folder))
            });
            // A folder that was missing may be there now, and can be watched itself.
            if paths
                .iter()
                .any(|path| path.is_dir() && self.folders().contains(path))
            {
                drop(watcher);
                watcher = self.watch(sender.clone());
            }
        }
    }

    /// For each path, the nearest folder that exists, also behind links.
    fn folders(&self) -> BTreeSet<PathBuf> {
        let inboxes = self
            .inboxes
            .iter()
            .filter(|inbox| inbox.is_enabled)
            .map(|inbox| inbox.folder.clone());
        let nearest = |path: PathBuf| {
            path.ancestors()
                .find(|folder| folder.is_dir())
                .map(Path::to_path_buf)
        };
        self.trail
            .folders()
            .into_iter()
            .chain(inboxes)
            .filter_map(nearest)
            .collect()
    }

    /// Where the system refuses a watch, the timer still serves.
    fn watch(&self, sender: Sender<Vec<PathBuf>>) -> Option<impl Watcher> {
        let forward = move |event: notify::Result<notify::Event>| match event {
            Ok(event) if event.kind.is_access() => {}
            Ok(event) => _ = sender.send(event.paths),
            Err(_) => {}
        };
        let mut watcher = notify::recommended_watcher(forward).ok()?;
        self.folders()
            .iter()
            .for_each(|folder| _ = watcher.watch(folder, RecursiveMode::NonRecursive));
        Some(watcher)
    }
}

/// The paths of the next burst of notifications; none if there is none in time.
fn gather(woken: &Receiver<Vec<PathBuf>>, patience: Duration) -> BTreeSet<PathBuf> {
    let Ok(first) = woken.recv_timeout(patience) else {
        return BTreeSet::new();
    };
    std::thread::sleep(SETTLING / 5);
    first
        .into_iter()
        .chain(woken.try_iter().flatten())
        .collect()
}
