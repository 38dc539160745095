//! The places outside the output folder that mimport changes: inboxes and the publish folder.

use std::path::PathBuf;

use super::action::Action;
use super::document::{self, Entry};
use super::setting::{Expression, Setting};
use super::template::{Filling, Values, Vars};
use super::{Project, keys};
use crate::engine::error::{Error, Result};
use crate::engine::store::disk::Disk;
use crate::engine::store::layout;

/// An input that senders deliver to.
#[derive(Clone, Debug)]
pub struct Inbox {
    pub input: String,
    pub folder: PathBuf,
    /// Where the input's files are kept.
    pub received: PathBuf,
    pub is_enabled: bool,
}

/// `[publish]`.
#[derive(Debug)]
pub struct Publishing {
    pub to: PathBuf,
    pub nodes: Vec<String>,
    pub keep: u32,
    pub(crate) run: Action,
}

const RECEIVED: &str = "received";

pub fn received_folder(input: &str) -> String {
    layout::join(RECEIVED, input)
}

fn path(entry: &Entry, vars: &Vars, disk: &Disk) -> Result<String> {
    entry.text()?;
    Ok(disk.relative(&Setting::<String>::constant(Some(entry), vars)?.unwrap_or_default()))
}

impl Inbox {
    pub(super) fn parse(
        name: &str,
        table: &document::Table,
        vars: &Vars,
        disk: &Disk,
    ) -> Result<Option<Self>> {
        let Some(entry) = table.get("deliveries") else {
            return Ok(None);
        };
        let folder = path(entry, vars, disk)?;
        let absolute = disk.absolute(&folder);
        // A delivery without a label takes every file that lies there.
        if absolute
            .canonicalize()
            .is_ok_and(|inbox| disk.root().starts_with(inbox))
            || layout::below(&folder, RECEIVED).is_some()
            || disk.is_output(&folder)
        {
            return Err(entry
                .span
                .error("an inbox must be a folder of its own")
                .hint("name one such as \"inbox\""));
        }
        Ok(Some(Self {
            input: name.to_owned(),
            folder: absolute,
            received: disk.absolute(&received_folder(name)),
            is_enabled: Setting::constant(table.get("enabled"), vars)?.unwrap_or(true),
        }))
    }
}

impl Publishing {
    pub(super) fn parse(entry: &Entry, vars: &Vars, project: &Project) -> Result<Self> {
        let table = entry.table()?;
        document::check_keys(table, keys::PUBLISH, "in [publish]")?;
        let required = |key: &str| {
            table
                .get(key)
                .ok_or_else(|| entry.key_span.error(format!("[publish] needs `{key}`")))
        };
        let mut nodes = Vec::new();
        for entry in required("nodes")?.one_or_many() {
            let names = Expression::parse(entry, vars)?
                .evaluate(Values::NONE)
                .unwrap_or_default();
            for name in Filling::Value(&names).entries() {
                project
                    .split_name(&name)
                    .map_err(|error| error.at(&entry.span))?;
                nodes.push(name.into_owned());
            }
        }
        if nodes.is_empty() {
            return Err(required("nodes")?.span.error("this names no node"));
        }
        let run = table
            .get("run")
            .map_or(Ok(Action::Nothing), |run| Action::parse_run(run, vars))?;
        run.templates()
            .iter()
            .try_for_each(|template| template.allow_only_vars("[publish]"))?;
        let keep = Setting::constant(table.get("keep"), vars)?.unwrap_or(3);
        if keep == 0 {
            return Err(required("keep")?
                .span
                .error("`keep` counts the current generation too, so it is at least 1"));
        }
        let to = path(required("to")?, vars, &project.disk)?;
        if project.layout.within(&to).is_some() {
            return Err(required("to")?
                .span
                .error("this lies in the output folder")
                .hint("publish to a place of its own"));
        }
        Ok(Self {
            to: project.disk.absolute(&to),
            nodes,
            keep,
            run,
        })
    }
}

impl Project {
    pub fn inboxes(&self) -> impl Iterator<Item = &Inbox> {
        self.inputs.iter().filter_map(|input| input.inbox.as_ref())
    }

    pub fn publishing(&self) -> Result<&Publishing> {
        self.publishing.as_ref().ok_or_else(|| {
            Error::config("import.toml has no [publish]")
                .hint("add one with to = \"PATH\" and nodes = [\"NODE\"]")
        })
    }

    pub fn output_folder(&self) -> PathBuf {
        self.disk.absolute(&self.layout.output)
    }

    /// A file beside the lock and the index.
    pub fn own_file(&self, name: &str) -> PathBuf {
        self.disk.absolute(&self.layout.own(name))
    }
}
