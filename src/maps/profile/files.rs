//! Finds a profile and those that it extends, and merges them.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::de::DeserializeOwned;
use toml::{Table, Value};

use super::Profile;
use crate::formats::text;

pub(super) const BUNDLED: [(&str, &str); 5] = [
    ("car", include_str!("../../../rules/profiles/car.toml")),
    ("bus", include_str!("../../../rules/profiles/bus.toml")),
    ("bike", include_str!("../../../rules/profiles/bike.toml")),
    ("foot", include_str!("../../../rules/profiles/foot.toml")),
    (
        "motor_scooter",
        include_str!("../../../rules/profiles/motor_scooter.toml"),
    ),
];
const MAX_CHAIN: usize = 32;
const MAX_BYTES: u64 = 1 << 20;

impl Profile {
    /// Loads the profile `name`: the file `NAME.toml` in `folder`, or else the bundled one.
    /// A name that ends in `.toml` is a path. `on_read` is told every path that is looked at.
    pub fn load(
        name: &str,
        folder: Option<&Path>,
        on_read: &mut dyn FnMut(&Path) -> Result<()>,
    ) -> Result<Self> {
        let mut typos = Vec::new();
        let extends = |own: Self, file: Option<&Path>| {
            typos.extend(file.into_iter().flat_map(|file| own.find_typos(file)));
            own.extends
        };
        let mut profile = load_extending(name, folder, &BUNDLED, extends, on_read)?;
        profile.typos = typos;
        ensure!(
            !profile.way_keys.is_empty(),
            "the profile `{name}` uses no ways: give it `extends = \"car\"`, or `way_keys`"
        );
        Ok(profile)
    }
}

/// Loads any kind of profile as [`Profile::load`] does. `bundled` holds names and their texts.
/// `extends` gets each profile of the chain alone, with its file unless it is a bundled one.
pub(crate) fn load_extending<T: DeserializeOwned>(
    name: &str,
    folder: Option<&Path>,
    bundled: &[(&str, &str)],
    mut extends: impl FnMut(T, Option<&Path>) -> Option<String>,
    on_read: &mut dyn FnMut(&Path) -> Result<()>,
) -> Result<T> {
    let (mut tables, mut read) = (Vec::new(), Vec::new());
    // The name to load next, and the file that asks for it.
    let mut next = Some((name.to_owned(), PathBuf::new()));
    let mut folder = folder;
    while let Some((name, from)) = next {
        ensure!(
            tables.len() < MAX_CHAIN,
            "{}: profiles extend each other in a circle",
            from.display()
        );
        let path = if name.to_lowercase().ends_with(".toml") {
            Some(from.with_file_name(&name))
        } else {
            // A file may extend the bundled profile whose name it takes.
            let path = folder.map(|folder| folder.join(format!("{name}.toml")));
            let is_bundled = bundled.iter().any(|(other, _)| *other == name);
            path.filter(|path| !(is_bundled && read.contains(path)))
        };
        path.as_deref().map(&mut *on_read).transpose()?;
        let text = path.as_deref().map(read_text).transpose()?.flatten();
        let is_file = text.is_some();
        let text = match text {
            Some(text) => text,
            None => {
                folder = None;
                find(bundled, &name, path.as_deref())?.to_owned()
            }
        };
        let path = path.unwrap_or_default();
        // Each file is checked alone, because only then can an error show its line.
        let own: T = toml::from_str(&text).with_context(|| path.display().to_string())?;
        tables.push(text.parse::<Table>()?);
        read.push(path.clone());
        next = extends(own, is_file.then_some(&path)).map(|name| (name, path));
    }
    Ok(tables.into_iter().rfold(Table::new(), merge).try_into()?)
}

fn read_text(path: &Path) -> Result<Option<String>> {
    match text::read(path, MAX_BYTES) {
        Ok(read) => Ok(Some(read.text)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error).with_context(|| format!("cannot read {}", path.display())),
    }
}

fn find<'a>(bundled: &[(&str, &'a str)], name: &str, tried: Option<&Path>) -> Result<&'a str> {
    if let Some((_, text)) = bundled.iter().find(|(known, _)| *known == name) {
        return Ok(text);
    }
    let names = Vec::from_iter(bundled.iter().map(|(name, _)| *name)).join(", ");
    match tried {
        Some(path) => bail!(
            "there is no profile `{name}`: write {}, or use one of {names}",
            path.display()
        ),
        None => bail!("there is no profile `{name}`: use one of {names}, or a .toml file"),
    }
}

/// Tables are merged key by key; any other value replaces the one before.
fn merge(mut base: Table, changes: Table) -> Table {
    for (key, value) in changes {
        let merged = match (base.remove(&key), value) {
            (Some(Value::Table(old)), Value::Table(new)) => Value::Table(merge(old, new)),
            (_, value) => value,
        };
        base.insert(key, merged);
    }
    base
}
