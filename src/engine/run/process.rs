//! Runs one command, and leaves nothing of its process group behind.

use std::io::{self, PipeReader, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{
    Pid, Signal, WaitId, WaitIdOptions, getpgrp, kill_process, kill_process_group, waitid,
};

use super::machine;

/// How often the caller hears of a running command.
const TICK: Duration = Duration::from_millis(100);
/// How often to look for its end, where the system does not signal it on a descriptor.
const SHORT_TICK: Duration = Duration::from_millis(2);
const MEMORY_SAMPLING: Duration = Duration::from_secs(1);
/// From SIGTERM to SIGKILL, and for children to finish after the command has ended.
const GRACE: Duration = Duration::from_secs(2);
const KILL_ROUNDS: usize = 100;

pub struct Process {
    group: Pid,
    /// If it runs in this process's group, the members of that which are not the command's.
    elders: Option<Vec<i32>>,
    output: PipeReader,
    /// Held open, so that the command's end wakes this thread once and not twice.
    output_writer: Option<io::PipeWriter>,
    end_signal: Option<OwnedFd>,
}

/// Follows a running command.
pub trait Watcher {
    fn output(&mut self, bytes: &[u8]);
    /// Whether the command may go on.
    fn tick(&mut self) -> bool;
}

pub struct Exit {
    pub status: ExitStatus,
    /// In bytes: of the largest process, or of the whole group at one moment.
    pub peak_memory: u64,
    /// Whether it left processes running that had to be killed.
    pub left_children: bool,
    /// Whether it was killed for asking the terminal, which would have stopped it for good.
    pub wanted_terminal: bool,
}

impl Process {
    /// It gets a group of its own unless it `shares_group`: Slurm may know a job only by its group.
    pub fn start(mut command: Command, shares_group: bool) -> io::Result<Self> {
        let elders = shares_group.then(|| {
            machine::members(&[getpgrp().as_raw_nonzero().get()])
                .map(|(process, _)| process)
                .collect()
        });
        if !shares_group {
            command.process_group(0);
        }
        let (output, writer) = io::pipe()?;
        command
            .stdin(Stdio::null())
            .stdout(writer.try_clone()?)
            .stderr(writer.try_clone()?);
        // `wait` reaps it by its number, which alone gives its peak memory.
        #[allow(clippy::zombie_processes)]
        let group = Pid::from_child(&command.spawn()?);
        #[cfg(target_os = "linux")]
        let end_signal =
            rustix::process::pidfd_open(group, rustix::process::PidfdFlags::empty()).ok();
        #[cfg(not(target_os = "linux"))]
        let end_signal = None;
        Ok(Self {
            group,
            elders,
            output,
            output_writer: Some(writer),
            end_signal,
        })
    }

    pub fn group(&self) -> i32 {
        self.group.as_raw_nonzero().get()
    }

    pub fn wait(mut self, watcher: &mut impl Watcher) -> io::Result<Exit> {
        let start = Instant::now();
        let (mut next_tick, mut next_sample) = (TICK, MEMORY_SAMPLING / 4);
        let (mut stopped_at, mut peak_memory) = (None, 0);
        let mut wanted_terminal = false;
        loop {
            self.read_output(
                if self.end_signal.is_some() {
                    TICK
                } else {
                    SHORT_TICK
                },
                watcher,
            );
            // Left a zombie, it keeps the group's number from being given to another.
            let options = WaitIdOptions::EXITED
                | WaitIdOptions::STOPPED
                | WaitIdOptions::NOHANG
                | WaitIdOptions::NOWAIT;
            match waitid(WaitId::Pid(self.group), options)
                .map(|status| status.map(|status| status.stopping_signal()))
            {
                Ok(Some(Some(libc::SIGTTIN | libc::SIGTTOU))) => {
                    wanted_terminal = true;
                    self.signal(Signal::KILL);
                }
                Ok(None | Some(Some(_))) => {}
                Ok(Some(None)) | Err(_) => break,
            }
            let elapsed = start.elapsed();
            if elapsed >= next_tick {
                next_tick = elapsed + TICK;
                match stopped_at {
                    None if watcher.tick() => {}
                    None => stopped_at = Some(self.signal(Signal::TERM)),
                    Some(since) if since.elapsed() >= GRACE => _ = self.signal(Signal::KILL),
                    Some(_) => {}
                }
            }
            if elapsed >= next_sample {
                next_sample = elapsed + MEMORY_SAMPLING;
                peak_memory = peak_memory.max(self.members().iter().map(|(_, bytes)| bytes).sum());
            }
        }
        (self.output_writer, self.end_signal) = (None, None);
        // Bash does not wait for `>(xz > file)`, which may still be writing. The pipe ends with it.
        let patience = if stopped_at.is_some() {
            Duration::ZERO
        } else {
            GRACE
        };
        let left_children = !self.read_to_end(patience, watcher);
        self.signal(Signal::KILL);
        if left_children {
            self.read_to_end(2 * TICK, watcher);
        }
        let (status, largest) = reap(self.group())?;
        Ok(Exit {
            status,
            peak_memory: peak_memory.max(largest),
            left_children,
            wanted_terminal,
        })
    }

    /// Whether the output ended in time.
    fn read_to_end(&mut self, patience: Duration, watcher: &mut impl Watcher) -> bool {
        let start = Instant::now();
        while start.elapsed() < patience {
            if !self.read_output(TICK, watcher) {
                return true;
            }
        }
        false
    }

    fn members(&self) -> Vec<(i32, u64)> {
        let Some(elders) = &self.elders else {
            return machine::members(&[self.group()]).collect();
        };
        machine::members(&[self.group(), getpgrp().as_raw_nonzero().get()])
            .filter(|(process, _)| !elders.contains(process))
            .collect()
    }

    fn signal(&self, signal: Signal) -> Instant {
        let _ = kill_process_group(self.group, signal);
        // One by one, a member can fork before it is its turn.
        let rounds = if signal == Signal::KILL {
            KILL_ROUNDS
        } else {
            1
        };
        let left = std::iter::repeat_with(|| self.elders.as_ref().map(|_| self.members()));
        for members in left
            .take(rounds)
            .map_while(|members| members.filter(|it| !it.is_empty()))
        {
            for process in members
                .iter()
                .filter_map(|&(process, _)| Pid::from_raw(process))
            {
                let _ = kill_process(process, signal);
            }
        }
        Instant::now()
    }

    /// Waits for output or the command's end. False once the output has ended.
    fn read_output(&mut self, patience: Duration, watcher: &mut impl Watcher) -> bool {
        let descriptors = [
            Some(self.output.as_fd()),
            self.end_signal.as_ref().map(AsFd::as_fd),
        ];
        let mut watched: smallvec::SmallVec<[PollFd; 2]> = descriptors
            .into_iter()
            .flatten()
            .map(|descriptor| PollFd::from_borrowed_fd(descriptor, PollFlags::IN))
            .collect();
        let _ = poll(&mut watched, Timespec::try_from(patience).ok().as_ref());
        let events = watched[0].revents();
        if !events.contains(PollFlags::IN) {
            return events.is_empty();
        }
        let mut buffer = [0; 1 << 16];
        let length = (&self.output).read(&mut buffer).unwrap_or(0);
        watcher.output(&buffer[..length]);
        length > 0
    }
}

/// The exit status and the peak memory in bytes.
fn reap(process: i32) -> io::Result<(ExitStatus, u64)> {
    let mut status = 0;
    // SAFETY: `rusage` is plain integers, for which zero is valid.
    let mut usage: libc::rusage = unsafe { std::mem::zeroed() };
    // SAFETY: both pointers are to live locals. No safe wrapper gives one child's resource usage.
    while unsafe { libc::wait4(process, &raw mut status, 0, &raw mut usage) } < 0 {
        let cause = io::Error::last_os_error();
        if cause.kind() != io::ErrorKind::Interrupted {
            return Err(cause);
        }
    }
    let unit = if cfg!(target_vendor = "apple") {
        1
    } else {
        1024
    };
    Ok((
        ExitStatus::from_raw(status),
        u64::try_from(usage.ru_maxrss).unwrap_or(0) * unit,
    ))
}
