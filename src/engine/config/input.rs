//! An entry of `[inputs]`, and the paths in `discover`.

use super::document::{self, Entry};
use super::reference::{Reference, Symbols, Target};
use super::setting::{Coverage, Setting};
use super::surroundings::Inbox;
use super::template::Vars;
use super::{Settings, keys};
use crate::engine::error::Result;
use crate::engine::store::disk::Disk;

#[derive(Debug)]
pub struct Input {
    pub name: String,
    pub paths: Vec<Reference>,
    pub inbox: Option<Inbox>,
    pub coverage: Coverage,
}

impl Input {
    pub(super) fn parse(
        name: &str,
        entry: &Entry,
        vars: &Vars,
        symbols: &Symbols,
        settings: &Settings,
        disk: &Disk,
    ) -> Result<Self> {
        let inbox = entry
            .as_table()
            .map(|table| Inbox::parse(name, table, vars, disk))
            .transpose()?
            .flatten();
        let (path, coverage) = match entry.as_table() {
            Some(table) => {
                let foreign = if inbox.is_some() { "path" } else { "enabled" };
                let keys = keys::without(keys::INPUT, &[foreign]);
                document::check_keys(table, &keys, &format!("in the input `{name}`"))?;
                (
                    table.get("path"),
                    Setting::constant(table.get("fingerprint"), vars)?,
                )
            }
            None => (Some(entry), None),
        };
        Ok(Self {
            name: name.to_owned(),
            paths: paths(path, "an input", vars, symbols)?,
            inbox,
            coverage: coverage.unwrap_or(settings.coverage),
        })
    }
}

/// References that can only be files, folders and globs.
pub(super) fn paths(
    entry: Option<&Entry>,
    place: &str,
    vars: &Vars,
    symbols: &Symbols,
) -> Result<Vec<Reference>> {
    let parse = |entry| {
        let reference = Reference::parse(entry, vars, symbols)?;
        match &reference.target {
            Target::Path(pattern) => pattern.template.allow_only_vars(place)?,
            Target::Named { .. } => {
                let error = reference
                    .span
                    .error(format!("{place} takes files, folders and globs, not nodes"));
                return Err(
                    error.hint("make it a rule with `start_from`, which can stand in for an input")
                );
            }
        }
        Ok(reference)
    };
    entry
        .map_or(&[][..], Entry::one_or_many)
        .iter()
        .map(parse)
        .collect()
}
