//! The lock that lets one process at a time change the output folder.

use std::fs::{File, OpenOptions, TryLockError};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::made::Made;
use super::{commit, seen};
use crate::engine::config::Project;
use crate::engine::error::{Attempted, Result};

/// The right to change a project's output folder.
pub struct Lock<'p> {
    pub(crate) project: &'p Project,
    pub(crate) file: File,
    pub(crate) made: Made<'p>,
    /// A folder for scripts and events. While it exists, temporary folders may too.
    pub(crate) scratch: String,
    prefix: String,
    counter: AtomicU64,
}

impl<'p> Lock<'p> {
    /// Takes the lock, and tidies up after a holder that was interrupted. If another process has
    /// it, `on_wait` is called before waiting.
    pub fn take(project: &'p Project, on_wait: impl FnOnce()) -> Result<Self> {
        let Project { disk, layout, .. } = project;
        let path = layout.own("lock");
        disk.create_folder(&layout.own(""))?;
        let mut options = OpenOptions::new();
        let file = options
            .create(true)
            .append(true)
            .open(disk.absolute(&path))
            .cannot("open", &path)?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => {
                on_wait();
                file.lock().cannot("lock", &path)?;
            }
            other => other.cannot("lock", &path)?,
        }
        let scratch = layout.own("running");
        if disk.exists(&scratch) {
            crate::engine::run::guard::kill_strays(&disk.absolute(&scratch));
            crate::engine::run::slurm::recall_all(&disk.absolute(&layout.own("")));
            commit::recover(project)?;
            disk.remove(&scratch)?;
        }
        let prefix = format!("{:x}{:x}", seen::now() / 1_000_000, std::process::id());
        Ok(Self {
            project,
            file,
            made: Made::of(project),
            scratch,
            prefix,
            counter: AtomicU64::new(0),
        })
    }

    pub fn project(&self) -> &'p Project {
        self.project
    }

    /// Runs `work`, which makes temporary folders, so that the next holder tidies up if it is cut off.
    pub(crate) fn changing<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.project.disk.create_folder(&self.scratch)?;
        let result = work();
        let _ = self.project.disk.remove(&self.scratch);
        result
    }

    /// A name that no other attempt of any build has.
    pub(crate) fn unique_name(&self) -> String {
        format!("{}-{}", self.prefix, self.counter.fetch_add(1, Relaxed))
    }
}
