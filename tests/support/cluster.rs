//! A Slurm cluster on loopback for one test or benchmark.
//!
//! `MIMPORT_TEST_SLURM` names a script that takes `start DIR` and `stop DIR`. Its cluster has the
//! partition `build` with the machines n1, n2 (2 cores, 2000 MiB) and n3 (4, 8000). It reads further
//! settings from `DIR/extra.conf`, and keeps `DIR/slurm.conf` and each daemon's `DIR/NAME.pid`.

#![allow(dead_code)]

use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

pub struct Cluster {
    folder: TempDir,
}

impl Cluster {
    /// `settings` are further lines of slurm.conf.
    pub fn start(settings: &str) -> Self {
        // The folder holds sockets, whose paths must be short.
        let cluster = Self {
            folder: TempDir::new_in("/tmp").unwrap(),
        };
        // On a loaded machine, a daemon that answers late must not count as lost.
        let settings = format!("SlurmdTimeout=300\n{settings}\n");
        fs::write(cluster.path("extra.conf"), settings).unwrap();
        fs::create_dir(cluster.path("bin")).unwrap();
        for program in ["sbatch", "squeue"] {
            cluster.wrap(program, "exec \"$real\" \"$@\"");
        }
        // Another cluster may take the same ports in the same moment.
        assert!(
            (0..3).any(|_| cluster.script("start")),
            "the cluster does not start"
        );
        cluster
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder().join(name)
    }

    fn script(&self, verb: &str) -> bool {
        let script = std::env::var_os("MIMPORT_TEST_SLURM").expect("set MIMPORT_TEST_SLURM");
        let output = Command::new("bash")
            .arg(script)
            .arg(verb)
            .arg(self.folder())
            .output()
            .unwrap();
        eprint!("{}", String::from_utf8_lossy(&output.stderr));
        output.status.success()
    }

    /// Has the commands that join the cluster run `body` in place of `program`, which is `$real` there.
    pub fn wrap(&self, program: &str, body: &str) {
        let (path, folder) = (
            self.path(&format!("bin/{program}")),
            self.folder().display(),
        );
        let start = format!(
            "real=$(PATH=${{PATH#*:}} command -v {program})\necho \"$*\" >> {folder}/{program}.calls"
        );
        fs::write(&path, format!("#!/bin/sh\n{start}\n{body}\n")).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// The arguments of each call of `sbatch` or `squeue` by the commands that joined.
    pub fn calls(&self, program: &str) -> Vec<String> {
        let calls = fs::read_to_string(self.path(&format!("{program}.calls")));
        calls
            .unwrap_or_default()
            .lines()
            .map(String::from)
            .collect()
    }

    pub fn join<'c>(&self, command: &'c mut Command) -> &'c mut Command {
        let mut path = OsString::from(self.path("bin"));
        path.extend([":".into(), std::env::var_os("PATH").unwrap()]);
        command
            .env("SLURM_CONF", self.path("slurm.conf"))
            .env("PATH", path)
    }

    /// What one of Slurm's programs prints.
    pub fn ask(&self, program: &str, arguments: &[&str]) -> String {
        let mut command = Command::new(program);
        let output = command
            .args(arguments)
            .env("SLURM_CONF", self.path("slurm.conf"))
            .output()
            .unwrap();
        assert!(output.status.success(), "{command:?}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    /// Kills `slurmctld`, or the daemon of a machine.
    pub fn kill(&self, daemon: &str) {
        let saved = fs::read_to_string(self.path(&format!("{daemon}.pid"))).unwrap();
        let process =
            rustix::process::Pid::from_raw(saved.split(' ').next().unwrap().parse().unwrap());
        rustix::process::kill_process(process.unwrap(), rustix::process::Signal::KILL).unwrap();
    }

    pub fn revive(&self) {
        assert!(self.script("start"));
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.script("stop");
    }
}
