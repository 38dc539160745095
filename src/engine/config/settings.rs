//! `[settings]`.

use super::document::{self, Table};
use super::keys;
use super::runner::{Runner, Slurm};
use super::setting::{Coverage, Memory, Secrets, Setting, Variable};
use super::template::Vars;
use crate::engine::error::Result;
use crate::engine::store::disk::Disk;

#[derive(Debug)]
pub struct Settings {
    pub jobs: Option<u32>,
    pub memory: Option<Memory>,
    pub coverage: Coverage,
    pub env: Vec<Variable>,
    pub secrets: Secrets,
    pub runner: Runner,
    pub slurm: Slurm,
}

impl Settings {
    /// The settings and the output folder.
    pub(super) fn parse(table: &Table, vars: &Vars, disk: &Disk) -> Result<(Self, String)> {
        document::check_keys(table, keys::SETTINGS, "in [settings]")?;
        let settings = Self {
            jobs: Setting::constant(table.get("jobs"), vars)?,
            memory: Setting::constant(table.get("memory"), vars)?,
            coverage: Setting::constant(table.get("fingerprint"), vars)?.unwrap_or_default(),
            env: Setting::constant(table.get("env"), vars)?.unwrap_or_default(),
            secrets: Setting::constant(table.get("secrets"), vars)?.unwrap_or_default(),
            runner: Setting::constant(table.get("runner"), vars)?.unwrap_or_default(),
            slurm: Slurm::parse(table.get("slurm"), vars)?,
        };
        if let (Some(0), Some(entry)) = (settings.jobs, table.get("jobs")) {
            return Err(entry
                .span
                .error("`jobs` must be at least 1")
                .hint("leave it out to use all cores"));
        }
        let Some(entry) = table.get("output") else {
            return Ok((settings, "data".to_owned()));
        };
        entry.text()?;
        let output =
            disk.relative(&Setting::<String>::constant(Some(entry), vars)?.unwrap_or_default());
        if disk
            .absolute(&output)
            .canonicalize()
            .is_ok_and(|output| disk.root().starts_with(output))
        {
            return Err(entry
                .span
                .error("the output folder must not hold import.toml")
                .hint("name a folder of its own, such as \"data\""));
        }
        Ok((settings, output))
    }
}
