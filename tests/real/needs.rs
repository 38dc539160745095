//! What a test needs. Without it the test is reported as ignored, and in CI it fails.

#![allow(dead_code)]

use std::env;
use std::path::PathBuf;
use std::process::Command;

use libtest_mimic::Trial;

#[derive(Clone, Copy, Debug)]
pub enum Need {
    /// The folder that `MIMPORT_TEST_DATA` names.
    Data,
    /// A program on `PATH`.
    Program(&'static str),
    /// Whatever makes this shell command succeed.
    Succeeds(&'static str),
}

impl Need {
    fn is_met(self) -> bool {
        match self {
            Self::Data => data("").is_dir(),
            Self::Program(name) => program(name).is_some(),
            Self::Succeeds(script) => {
                let output = Command::new("bash").args(["-c", script]).output();
                output.is_ok_and(|output| output.status.success())
            }
        }
    }
}

/// A path inside the real test data.
pub fn data(path: &str) -> PathBuf {
    let folder =
        env::var_os("MIMPORT_TEST_DATA").and_then(|folder| std::path::absolute(folder).ok());
    folder.map(|folder| folder.join(path)).unwrap_or_default()
}

/// Where a program on `PATH` is.
pub fn program(name: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?)
        .map(|folder| folder.join(name))
        .find(|path| path.is_file())
}

pub fn trial(name: &str, needs: &[Need], test: impl FnOnce() + Send + 'static) -> Trial {
    let missing = needs.iter().copied().find(|need| !need.is_met());
    let in_ci = env::var("CI").is_ok_and(|value| !["", "0", "false"].contains(&value.as_str()));
    Trial::test(name, move || match missing {
        Some(need) => Err(format!("this test needs {need:?}").into()),
        None => {
            test();
            Ok(())
        }
    })
    .with_ignored_flag(missing.is_some() && !in_ci)
}
