//! `runner` and `slurm`: where nodes run. Neither counts toward staleness.

use std::time::Duration;

use serde_json::Value;

use super::Settings;
use super::action::Action;
use super::document::{self, Entry, Table};
use super::keys::{self, Key};
use super::setting::{Setting, Threads, Typed};
use super::spec::Spec;
use super::template::{Values, Vars};
use crate::engine::error::Result;

const DEFAULT_JOBS: u32 = 1000;
/// NFS clients cache for up to a minute.
const DEFAULT_LATENCY: Duration = Duration::from_secs(90);
const DEFAULT_PATIENCE: Duration = Duration::from_secs(3600);

/// The options of `sbatch` with which mimport would lose track of a job, those that it sets
/// itself, and those that have a key.
const RESERVED: &[&str] = &[
    "account",
    "array",
    "clusters",
    "cpus-per-task",
    "export",
    "export-file",
    "job-name",
    "nodes",
    "ntasks",
    "partition",
    "quiet",
    "requeue",
    "test-only",
    "wait",
    "wrap",
];

/// What runs a node's command.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Runner {
    /// This machine.
    #[default]
    Local,
    /// A job on a Slurm cluster that shares the project's file system.
    Slurm,
}

/// `[settings.slurm]`.
#[derive(Debug)]
pub struct Slurm {
    pub placement: Placement,
    /// How many jobs may be in flight.
    pub jobs: u32,
    /// How late the file system may show a file on another machine.
    pub latency: Duration,
    /// How long the controller may be away, or take no job.
    pub patience: Duration,
}

/// The part of the options that a rule can have too.
#[derive(Debug)]
pub struct Placement {
    pub partition: Setting<String>,
    pub account: Setting<String>,
    pub args: Setting<Arguments>,
}

#[derive(Clone, Debug, Default)]
pub struct Arguments(pub Vec<String>);

fn options<'e>(entry: Option<&'e Entry>, known: &[Key]) -> Result<Option<&'e Table>> {
    let table = entry.map(Entry::table).transpose()?;
    if let Some(table) = table {
        document::check_keys(table, known, "in `slurm`")?;
    }
    Ok(table)
}

impl Slurm {
    pub fn parse(entry: Option<&Entry>, vars: &Vars) -> Result<Self> {
        let table = options(entry, keys::SLURM)?;
        let key = |name: &str| table.and_then(|table| table.get(name));
        let jobs = Setting::constant(key("jobs"), vars)?;
        if let (Some(0), Some(entry)) = (jobs, key("jobs")) {
            return Err(entry.span.error("`jobs` must be at least 1"));
        }
        Ok(Self {
            placement: Placement {
                partition: Setting::Fixed(Setting::constant(key("partition"), vars)?),
                account: Setting::Fixed(Setting::constant(key("account"), vars)?),
                args: Setting::Fixed(Setting::constant(key("args"), vars)?),
            },
            jobs: jobs.unwrap_or(DEFAULT_JOBS),
            latency: Setting::constant(key("latency"), vars)?.unwrap_or(DEFAULT_LATENCY),
            patience: Setting::constant(key("patience"), vars)?.unwrap_or(DEFAULT_PATIENCE),
        })
    }
}

impl Placement {
    pub fn of_rule(entry: Option<&Entry>, vars: &Vars) -> Result<Self> {
        let table = options(entry, keys::PLACEMENT)?;
        let key = |name: &str| table.and_then(|table| table.get(name));
        Ok(Self {
            partition: Setting::parse(key("partition"), vars)?,
            account: Setting::parse(key("account"), vars)?,
            args: Setting::parse(key("args"), vars)?,
        })
    }

    pub fn check(&self, values: Values) -> Result<()> {
        self.partition.get(values)?;
        self.account.get(values)?;
        self.args.get(values).map(drop)
    }
}

impl Runner {
    /// For one node, in a build that may have been `asked` for one.
    pub(crate) fn of(
        spec: &Spec,
        values: Values,
        asked: Option<Self>,
        settings: &Settings,
    ) -> Result<Self> {
        // Copies are not worth a job, and the machines of a cluster often have no internet.
        let is_slight = spec.is_remote
            || matches!(spec.action, Action::Nothing)
            || spec.threads.get(values)? == Some(Threads::Count(0));
        Ok(match (asked, spec.runner.get(values)?) {
            (Some(Self::Local), _) => Self::Local,
            (_, Some(own)) => own,
            _ if is_slight => Self::Local,
            _ => asked.unwrap_or(settings.runner),
        })
    }
}

impl std::str::FromStr for Runner {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        match text.trim().to_lowercase().as_str() {
            "local" => Ok(Self::Local),
            "slurm" => Ok(Self::Slurm),
            _ => Err(format!("expected {}", Self::EXPECTED)),
        }
    }
}

impl Typed for Runner {
    const EXPECTED: &str = "\"local\" or \"slurm\"";
    fn read(value: &Value) -> Option<Self> {
        value.as_str()?.parse().ok()
    }
}

impl Typed for Arguments {
    const EXPECTED: &str = "long options of sbatch, each in one text, such as [\"--qos=high\"] (but not --account, --partition or \
        --cpus-per-task, which have keys, nor --array, --clusters, --export, --job-name, --nodes, --ntasks, --quiet, --requeue, --test-only, --wait or --wrap)";
    fn read(value: &Value) -> Option<Self> {
        let argument = |entry: &Value| {
            let text = entry.as_str()?.trim();
            let name = text.strip_prefix("--")?.split('=').next()?;
            let is_name =
                !name.is_empty() && !name.contains(char::is_whitespace) && !text.contains(" --");
            (is_name && !RESERVED.contains(&name)).then(|| text.to_owned())
        };
        let entries = value
            .as_array()
            .map_or(std::slice::from_ref(value), Vec::as_slice);
        entries
            .iter()
            .map(argument)
            .collect::<Option<_>>()
            .map(Self)
    }
}
