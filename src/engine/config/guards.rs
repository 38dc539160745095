//! `check` and `tolerate`: the keys that guard unattended builds. Neither counts toward staleness.

use std::time::Duration;

use bytesize::ByteSize;
use serde_json::Value;

use super::action::Action;
use super::document::{self, Entry};
use super::keys;
use super::setting::{Setting, Typed};
use super::template::Vars;
use crate::engine::error::Result;

const DEFAULT_AGE: Duration = Duration::from_secs(14 * 24 * 3600);

/// What new outputs must pass before they replace the old.
#[derive(Debug)]
pub struct Check {
    pub min_size: Setting<ByteSize>,
    pub max_shrink: Setting<Percent>,
    pub run: Action,
}

#[derive(Debug)]
pub struct Tolerance {
    failures: Allowance,
    age: Setting<Duration>,
}

#[derive(Clone, Copy, Debug)]
pub struct Percent(pub f64);

#[derive(Clone, Copy, Debug)]
enum Allowance {
    Count(u32),
    Share(Percent),
}

impl Check {
    pub fn parse(entry: Option<&Entry>, vars: &Vars) -> Result<Self> {
        let table = entry.map(Entry::table).transpose()?;
        table
            .iter()
            .try_for_each(|table| document::check_keys(table, keys::CHECK, "in `check`"))?;
        let key = |name: &str| table.and_then(|table| table.get(name));
        Ok(Self {
            min_size: Setting::parse(key("min_size"), vars)?,
            max_shrink: Setting::parse(key("max_shrink"), vars)?,
            run: key("run").map_or(Ok(Action::Nothing), |run| Action::parse_run(run, vars))?,
        })
    }
}

impl Tolerance {
    pub fn parse(entry: &Entry, vars: &Vars) -> Result<Self> {
        let (failures, age) = match entry.as_table() {
            Some(table) => {
                document::check_keys(table, keys::TOLERATE, "in `tolerate`")?;
                (table.get("failures"), table.get("age"))
            }
            None => (Some(entry), None),
        };
        let failures = Setting::constant(failures, vars)?;
        let unsaid = || {
            entry
                .span
                .error("say how many items may fail")
                .hint("write failures = 3 or failures = \"5%\"")
        };
        Ok(Self {
            failures: failures.ok_or_else(unsaid)?,
            age: Setting::parse(age, vars)?,
        })
    }

    /// How many of this many items may fail.
    pub fn budget(&self, items: usize) -> usize {
        match self.failures {
            Allowance::Count(count) => count as usize,
            // Less a hair, as 7% of 100 is not exactly 7 in binary.
            Allowance::Share(Percent(percent)) => {
                (items as f64 * percent / 100.0 - 1e-9).ceil() as usize
            }
        }
    }

    /// How long an item's last good output stands in for it.
    pub fn age(&self, values: super::template::Values) -> Result<Duration> {
        Ok(self.age.get(values)?.unwrap_or(DEFAULT_AGE))
    }
}

impl Typed for Percent {
    const EXPECTED: &str = "a share from \"0%\" to \"100%\"";
    fn read(value: &Value) -> Option<Self> {
        let percent = value
            .as_str()?
            .trim()
            .strip_suffix('%')?
            .trim()
            .replace(',', ".")
            .parse()
            .ok()?;
        (0.0..=100.0).contains(&percent).then_some(Self(percent))
    }
}

impl Typed for Allowance {
    const EXPECTED: &str = "a count such as 3, or a share such as \"5%\"";
    fn read(value: &Value) -> Option<Self> {
        u32::read(value)
            .map(Self::Count)
            .or_else(|| Percent::read(value).map(Self::Share))
    }
}
