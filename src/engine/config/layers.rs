//! Reads import.toml and what it includes, and merges them into one table.

use std::collections::HashSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::document::{self, Content, Entry, Table};
use super::reference::Pattern;
use super::template::{Template, Values, Vars};
use super::{Setup, keys, packs};
use crate::engine::error::{Error, Result};
use crate::engine::store::disk::Disk;
use crate::engine::store::listing::Listings;
use crate::formats::text;

const MAX_INCLUDE_DEPTH: usize = 64;
const MAX_FILE_BYTES: u64 = 64 << 20;

/// The file name under which errors show an override.
const OVERRIDE_SOURCE: &str = "--set";

/// The keys of which a rule has at most one.
pub const ACTIONS: &[&str] = &["run", "step", "url"];

/// The merged table, and the variables that only an override declares.
pub fn load(file: &Path, top: Table, disk: &Disk, setup: &Setup) -> Result<(Table, Table)> {
    let mut loader = Loader {
        disk,
        setup,
        merged: Table::new(),
        seen: HashSet::new(),
    };
    loader.seen.extend(file.canonicalize());
    loader.add(top, 0)?;
    let declared = section(&mut loader.merged, "vars").map_or(0, |vars| vars.len());
    for assignment in &setup.overrides {
        let layer = override_layer(assignment, &loader.merged)?;
        loader.add(layer, 0)?;
    }
    let added = section(&mut loader.merged, "vars").map(|vars| vars.clone().split_off(declared));
    Ok((loader.merged, added.unwrap_or_default()))
}

struct Loader<'a> {
    disk: &'a Disk,
    setup: &'a Setup,
    merged: Table,
    seen: HashSet<PathBuf>,
}

impl Loader<'_> {
    fn add(&mut self, mut layer: Table, depth: usize) -> Result<()> {
        document::check_keys(&layer, keys::TOP, "at the top level")?;
        if let Some(includes) = layer.shift_remove("include") {
            if depth >= MAX_INCLUDE_DEPTH {
                let message = format!("includes nest more than {MAX_INCLUDE_DEPTH} deep");
                return Err(includes.span.error(message));
            }
            let vars = self.vars_for_includes(&layer)?;
            for include in includes.one_or_many() {
                self.include(include, &vars, depth + 1)?;
            }
        }
        merge_layer(&mut self.merged, layer)
    }

    /// Included files are not read yet, so only the variables known by now can name them.
    fn vars_for_includes(&self, layer: &Table) -> Result<Vars> {
        let mut known = self.merged.clone();
        document::merge(&mut known, layer.clone());
        for assignment in &self.setup.overrides {
            let layer = override_layer(assignment, &known)?;
            document::merge(&mut known, layer);
        }
        Vars::of(&known)
    }

    fn include(&mut self, entry: &Entry, vars: &Vars, depth: usize) -> Result<()> {
        let written = entry.text()?;
        if written.starts_with(packs::PREFIX) {
            let text = packs::text(written).map_err(|error| error.at(&entry.span))?;
            if self.seen.insert(written.into()) {
                self.add(document::parse(written.into(), text.into())?, depth)?;
            }
            return Ok(());
        }
        let required = written.strip_suffix('?');
        let template = Template::parse(required.unwrap_or(written), &entry.span, vars)?;
        template.allow_only_vars("`include`")?;
        let paths = Listings::default().find(self.disk, &Pattern::new(template)?, Values::NONE)?;
        if paths.is_empty() && required.is_none() {
            let error = entry
                .span
                .error(format!("there is no file `{written}` to include"));
            return Err(error.suggest(&format!("{}{written}", packs::PREFIX), packs::names()));
        }
        for path in paths {
            let file = self.disk.absolute(&path);
            if self
                .seen
                .insert(file.canonicalize().unwrap_or_else(|_| file.clone()))
            {
                self.add(
                    read(&file, path).map_err(|error| error.at(&entry.span))?,
                    depth,
                )?;
            }
        }
        Ok(())
    }
}

pub fn read(file: &Path, name: String) -> Result<Table> {
    let read = text::read(file, MAX_FILE_BYTES).map_err(|cause| {
        let error = Error::config(format!("cannot read {name}: {cause}"));
        match cause.kind() {
            ErrorKind::NotFound => {
                error.hint("check the name, or write a new file with `mimport init`")
            }
            ErrorKind::FileTooLarge => error.hint("put long lists into a CSV file for `each`"),
            _ => error,
        }
    })?;
    if let Some(line) = read.garbled_line {
        return Err(Error::config(format!("{name}:{line}: this is not UTF-8"))
            .hint("save the file as UTF-8"));
    }
    document::parse(name, read.text)
}

fn section<'t>(table: &'t mut Table, name: &str) -> Option<&'t mut Table> {
    match &mut table.get_mut(name)?.content {
        Content::Table(section) => Some(section),
        _ => None,
    }
}

fn merge_layer(merged: &mut Table, layer: Table) -> Result<()> {
    let entries = |name| {
        Ok::<_, Error>(
            layer
                .get(name)
                .map(Entry::table)
                .transpose()?
                .into_iter()
                .flatten(),
        )
    };
    for (name, entry) in entries("rules")? {
        if layer
            .get("inputs")
            .and_then(Entry::as_table)
            .is_some_and(|inputs| inputs.contains_key(name))
        {
            let message = format!("`{name}` is both an input and a rule");
            return Err(entry
                .key_span
                .error(message)
                .hint("rename or remove one of them"));
        }
        section(merged, "inputs").map(|inputs| inputs.shift_remove(name));
        if let Some(rule) = section(merged, "rules").and_then(|rules| section(rules, name)) {
            make_way(rule, entry.table()?);
        }
    }
    for (name, _) in entries("inputs")? {
        section(merged, "rules").map(|rules| rules.shift_remove(name));
    }
    document::merge(merged, layer);
    Ok(())
}

/// Unsets what in `rule` would contradict the action that `later` sets.
pub fn make_way(rule: &mut Table, later: &Table) {
    let Some(action) = ACTIONS.iter().find(|action| later.contains_key(**action)) else {
        return;
    };
    // Another URL is still a download, for which the options hold.
    let stays_download = *action == "url" && rule.contains_key("url");
    if !stays_download
        && rule.get(*action).map(Entry::to_json) != later.get(*action).map(Entry::to_json)
    {
        rule.retain(|key, _| key != "with" && !ACTIONS.contains(&key.as_str()));
    }
}

/// `vars.NAME=VALUE` as one more layer. The value is text, unless it reads as TOML without loss.
fn override_layer(assignment: &str, merged: &Table) -> Result<Table> {
    let Some((key, text)) = assignment
        .split_once('=')
        .filter(|(key, _)| key.contains('.'))
    else {
        return Err(Error::config(format!("cannot read `--set {assignment}`"))
            .hint("write --set vars.NAME=VALUE"));
    };
    let declared = serde_json::Value::from(document::to_json(merged));
    let declared = key
        .trim()
        .split('.')
        .try_fold(&declared, |value, key| value.get(key));
    let typed = text
        .parse::<toml::Value>()
        .ok()
        .filter(|value| match value {
            toml::Value::String(_) => true,
            _ if declared.is_some_and(|old| old.is_string()) && key.starts_with("vars.") => false,
            toml::Value::Array(_) | toml::Value::Table(_) => true,
            other => other.to_string() == text || declared.is_some_and(|old| old.is_number()),
        });
    let mut value = typed.unwrap_or_else(|| text.into());
    if declared.is_some_and(|old| old.is_array()) && !value.is_array() {
        value = vec![value].into();
    }
    document::parse(OVERRIDE_SOURCE.into(), format!("{key} = {value}"))
}
