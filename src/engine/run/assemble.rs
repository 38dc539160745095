//! Fills a staging folder from `start_from`.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::engine::config::spec::{self, Role};
use crate::engine::config::template::{Part, Placeholder, Template, Values};
use crate::engine::error::{Attempted, Error, Result};
use crate::engine::plan::describe::{Description, Input};
use crate::engine::plan::sources::Files;
use crate::engine::store::disk::Disk;
use crate::engine::store::layout;

/// Each file to copy, and where to.
pub fn copies(description: &Description, staging: &str) -> Result<Vec<(String, String)>> {
    let mut copies = Vec::new();
    for input in &description.inputs {
        let Some(Role::StartFrom(place)) = input.role else {
            continue;
        };
        // A later entry may cover an earlier one, but within one entry that would lose a file.
        let mut origins: HashMap<String, &str> = HashMap::new();
        for (name, origin) in destinations(input, place.as_ref(), description.node.values())? {
            if let Some(other) = origins
                .insert(name.clone(), origin)
                .filter(|other| *other != origin)
            {
                return Err(Error::failure(format!(
                    "`start_from` copies both {other} and {origin} to {name}"
                ))
                .hint("give each its own place, as in start_from = { \"{item}\" = \"@name\" }"));
            }
            copies.push((origin.to_owned(), layout::join(staging, &name)));
        }
    }
    Ok(copies)
}

/// Each file's name in the folder, and its path now.
fn destinations<'a>(
    input: &'a Input,
    place: Option<&Template>,
    values: Values,
) -> Result<Vec<(String, &'a str)>> {
    let mut placed: Vec<(String, &Files)> = Vec::new();
    let mut counts: HashMap<String, usize> = HashMap::new();
    for files in input.files() {
        let folder = place
            .map(|place| resolve(place, files, values))
            .transpose()?
            .unwrap_or_default();
        *counts.entry(folder.clone()).or_default() += files.files.len();
        placed.push((folder, files));
    }
    let is_folder = place.is_none_or(
        |place| matches!(place.parts.last(), Some(Part::Text(end)) if end.ends_with('/')),
    );
    let mut found = Vec::new();
    for (folder, files) in placed {
        for (path, _) in &files.files {
            let is_single_file = !is_folder && counts[&folder] == 1 && files.paths.contains(path);
            found.push((
                if is_single_file {
                    folder.clone()
                } else {
                    layout::join(&folder, &path[files.base..])
                },
                path.as_str(),
            ));
        }
    }
    Ok(found)
}

/// In a rule without items, `{item}` is the item that the files belong to.
fn resolve(place: &Template, files: &Files, values: Values) -> Result<String> {
    let mut place = place.clone();
    for part in place
        .parts
        .iter_mut()
        .filter(|part| values.item.is_none() && **part == Part::Hole(Placeholder::Item))
    {
        let stem = || {
            std::path::Path::new(files.paths.first()?.as_str())
                .file_stem()?
                .to_str()
        };
        *part = Part::Text(
            layout::encode(files.item.as_deref().or_else(stem).unwrap_or_default()).into_owned(),
        );
    }
    Ok(spec::paths_inside(&place, values)?.join(" "))
}

/// A copy that a tool may change in place. The system shares its blocks where it can.
pub fn copy(disk: &Disk, from: &str, to: &str) -> Result<()> {
    disk.create_folder(layout::split(to).0)?;
    let target = disk.absolute(to);
    fs::copy(disk.absolute(from), &target).cannot("copy", from)?;
    let mode = target
        .metadata()
        .cannot("look at", to)?
        .permissions()
        .mode();
    fs::set_permissions(&target, fs::Permissions::from_mode(mode | 0o200)).cannot("change", to)
}
