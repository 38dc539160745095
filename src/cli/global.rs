//! The options that every command takes, and the project that they lead to.

use std::env;
use std::path::PathBuf;

use anyhow::Result;

use super::output;
use crate::engine::{self, Error, Goal, Lock, Plan, Project, Setup, StepInfo};
use crate::steps;

#[derive(clap::Args)]
pub struct Global {
    /// Act as if started in this folder
    #[arg(short = 'C', long = "directory", value_name = "DIR", global = true)]
    folder: Option<PathBuf>,
    /// Use this file instead of the nearest import.toml
    #[arg(short, long, value_name = "FILE", global = true)]
    file: Option<PathBuf>,
    /// Override a variable, or any other key
    #[arg(long = "set", value_name = "vars.NAME=VALUE", global = true)]
    overrides: Vec<String>,
    /// Print results as JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// Print only results, warnings and errors
    #[arg(short, long, global = true, conflicts_with = "verbose")]
    pub quiet: bool,
    /// Also print commands, reasons and progress
    #[arg(short, long, global = true)]
    pub verbose: bool,
}

impl Global {
    pub fn enter_folder(&self) -> Result<()> {
        let Some(folder) = &self.folder else {
            return Ok(());
        };
        env::set_current_dir(folder).map_err(|cause| {
            Error::config(format!("cannot enter {}: {cause}", folder.display()))
                .hint("-C takes a folder that exists, such as the one with import.toml")
                .into()
        })
    }

    /// The configuration file that exists for this call, as short as it can be named.
    pub fn existing_file(&self) -> Result<Option<PathBuf>> {
        if let Some(file) = &self.file {
            return Ok(file.exists().then(|| file.clone()));
        }
        let here = env::current_dir()?;
        Ok(Project::find(&here)
            .map(|file| file.strip_prefix(&here).map_or(file.clone(), Into::into)))
    }

    /// Where `init` writes.
    pub fn new_file(&self) -> PathBuf {
        self.file
            .clone()
            .unwrap_or_else(|| engine::FILE_NAME.into())
    }

    pub fn setup(&self, discover: &[PathBuf]) -> Result<Setup> {
        let info = |step: &steps::Step| StepInfo {
            name: step.name,
            version: step.version,
            inputs: step.inputs,
            is_remote: step.is_remote,
            check: step.check,
        };
        Ok(Setup {
            steps: steps::ALL.iter().map(info).collect(),
            // After an upgrade under a running `watch`, only this name still leads to its own code.
            program: env::current_exe()
                .ok()
                .filter(|path| path.exists())
                .unwrap_or_else(|| format!("/proc/{}/exe", std::process::id()).into()),
            environment: env::vars_os().collect(),
            overrides: self.overrides.clone(),
            trail: None,
            discover: (!discover.is_empty()).then(|| discover.to_vec()),
        })
    }

    pub fn project(&self) -> Result<Project> {
        self.project_from(&[])
    }

    /// The project, with `discover` replaced if any paths are given.
    pub fn project_from(&self, discover: &[PathBuf]) -> Result<Project> {
        let file = self.file()?;
        if !discover.is_empty() && self.file.is_none() && file.is_absolute() {
            self.inform(output::Plain(format_args!("note: using {}, in a folder above; to start a project here, run `mimport init PATH`", file.display())));
        }
        Ok(Project::load(&file, self.setup(discover)?)?)
    }

    pub fn file(&self) -> Result<PathBuf> {
        let missing = || {
            let name = engine::FILE_NAME;
            let hint =
                "run `mimport init`, or `mimport build --from PATH` to import the files there";
            Error::config(format!("there is no {name} in this folder or above it")).hint(hint)
        };
        Ok(self
            .existing_file()?
            .or_else(|| self.file.clone())
            .ok_or_else(missing)?)
    }

    /// The folder of a node that has been built, such as `contract/car`.
    pub fn built_folder(&self, rule: &str, item: Option<&str>) -> Result<PathBuf> {
        let project = self.project()?;
        Ok(project.built_folder(rule, item).map_err(|error| {
            item.and_then(|item| unknown_profile(&project, rule, item))
                .unwrap_or(error)
        })?)
    }

    /// Prints a line of progress, unless asked to be quiet.
    pub fn inform(&self, text: impl std::fmt::Display) {
        if !self.quiet {
            output::tell(text);
        }
    }
}

/// The error for a profile that no build would make.
fn unknown_profile(project: &Project, rule: &str, profile: &str) -> Option<Error> {
    let plan = Plan::survey(project, &Goal::of(vec![rule.to_owned()])).ok()?;
    let known: Vec<&str> = plan
        .statuses()
        .filter(|it| it.rule == rule)
        .filter_map(|it| it.item)
        .collect();
    (!known.is_empty() && !known.contains(&profile)).then(|| {
Error::config(format!("this project has no profile `{profile}`")).hint(format!(
"choose from: {}; `profiles` under [vars] adds others, and `mimport query walk` finds walks", known.join(", ")))
})
}

pub fn lock(project: &Project) -> Result<Lock<'_>> {
    Ok(Lock::take(project, || {
        output::tell("waiting for another mimport that is working in this folder")
    })?)
}
