//! The guard: a process that outlives mimport just long enough to kill what it left running.
//!
//! It waits for the end of a pipe, which only `kill -9` or a crash closes without a word. The
//! running groups stand in a file, one slot per worker, so that noting them never wakes it.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use super::{machine, slurm};
use crate::engine::error::{Attempted, Result};
use crate::engine::store::lock::Lock;
use crate::formats::events;

/// The subcommand with which [`Setup::program`](crate::engine::Setup) must call [`stand_guard`].
pub const GUARD_COMMAND: &str = "stand-guard";

const GROUPS_FILE: &str = "groups";

pub struct Guard {
    groups: File,
    process: Child,
}

impl Guard {
    pub fn post(lock: &Lock) -> Result<Self> {
        let (disk, program) = (&lock.project.disk, &lock.project.setup.program);
        let path = format!("{}/{GROUPS_FILE}", lock.scratch);
        let groups = disk.create_file(&path).cannot("create", &path)?;
        let mut command = Command::new(program);
        command
            .arg(GUARD_COMMAND)
            .arg(disk.absolute(&lock.scratch))
            .process_group(0);
        // It shares the lock, so that the next build starts only after it is done.
        command.stdout(lock.file.try_clone().cannot("share", "the lock")?);
        let process = command.stdin(Stdio::piped()).stderr(Stdio::null()).spawn();
        Ok(Self {
            groups,
            process: process.cannot("start", program.display())?,
        })
    }

    /// Notes the group that a worker runs; zero for none.
    pub fn note(&self, worker: usize, group: i32) {
        // On a full disk this fails, and the search for strays stands in.
        let _ = self
            .groups
            .write_all_at(&group.to_le_bytes(), worker as u64 * 4);
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        let _ = self
            .process
            .stdin
            .take()
            .map(|mut pipe| pipe.write_all(b"."));
        let _ = self.process.wait();
    }
}

/// The whole life of the guard process.
pub fn stand_guard(scratch: &Path) {
    if std::io::stdin().read_exact(&mut [0]).is_ok() {
        return;
    }
    let groups = fs::read(scratch.join(GROUPS_FILE)).unwrap_or_default();
    for group in groups
        .as_chunks()
        .0
        .iter()
        .filter_map(|bytes| Pid::from_raw(i32::from_le_bytes(*bytes).max(0)))
    {
        let _ = kill_process_group(group, Signal::KILL);
    }
    // A command that was just being started is not in the file, and needs a moment to show.
    std::thread::sleep(Duration::from_millis(5));
    kill_strays(scratch);
    scratch.parent().inspect(|own| slurm::recall_all(own));
}

/// Kills the processes whose events file is `place` or lies in it, and their groups.
pub fn kill_strays(place: &Path) {
    let mark = [
        events::VARIABLE.as_bytes(),
        b"=",
        place.as_os_str().as_bytes(),
    ]
    .concat();
    let own_group = rustix::process::getpgrp();
    for number in machine::processes() {
        let environment = fs::read(format!("/proc/{number}/environ")).unwrap_or_default();
        if let Some(process) = Pid::from_raw(number)
            && environment
                .split(|&byte| byte == 0)
                .any(|entry| entry.starts_with(&mark))
            && rustix::process::getpgid(Some(process)).is_ok_and(|group| group != own_group)
        {
            let _ = kill_process_group(process, Signal::KILL);
            let _ = kill_process(process, Signal::KILL);
        }
    }
}
