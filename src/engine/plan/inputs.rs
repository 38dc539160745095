//! The paths behind each input.

use std::sync::Arc;

use super::discovery::Discovery;
use crate::engine::config::items::Items;
use crate::engine::config::reference::{Glob, Pattern, Reference, Symbol, Target};
use crate::engine::config::template::Values;
use crate::engine::config::{Input, Project, surroundings};
use crate::engine::error::{Error, Result};
use crate::engine::store::layout;
use crate::engine::store::listing::Listings;

pub struct Given {
    /// None if the input is not given.
    pub paths: Vec<String>,
    /// Two paths with one name are a mistake only for those who need the names.
    pub items: Result<Arc<Items>>,
}

impl Given {
    pub fn find(
        project: &Project,
        input: &Input,
        discovery: &Discovery,
        listings: &Listings,
    ) -> Result<Self> {
        let mut paths = Vec::from_iter(
            input
                .inbox
                .as_ref()
                .map(|_| surroundings::received_folder(&input.name)),
        );
        for reference in &input.paths {
            if let Target::Path(pattern) = &reference.target {
                let found = find_paths(project, listings, reference, pattern, Values::NONE);
                paths.extend(
                    found
                        .map_err(|error| error.about(&input.name))?
                        .iter()
                        .map(|path| project.disk.relative(path)),
                );
            }
        }
        paths.extend(discovery.paths_for(&input.name).map(String::from));
        let mut distinct = std::collections::HashSet::new();
        paths.retain(|path| distinct.insert(path.clone()));
        let named = paths
            .iter()
            .map(|path| (item_name(project, path), path.clone()));
        let items = Items::of_files(named.collect(), false).map(Arc::new);
        Ok(Self {
            items: items.map_err(|error| error.about(&input.name).hint("rename one of them")),
            paths,
        })
    }
}

/// The file name less its extension, or the whole name of a folder.
fn item_name(project: &Project, path: &str) -> String {
    let absolute = project.disk.absolute(path);
    let name = match absolute.is_dir() {
        true if absolute.file_name().is_none() => absolute
            .canonicalize()
            .ok()
            .and_then(|path| path.file_name().map(Into::into)),
        true => absolute.file_name().map(std::ffi::OsStr::to_os_string),
        false => absolute.file_stem().map(Into::into),
    };
    name.map_or_else(
        || path.to_owned(),
        |name| name.to_string_lossy().into_owned(),
    )
}

/// What a path or glob that the user wrote stands for. Nothing is an error, unless it is optional.
pub fn find_paths(
    project: &Project,
    listings: &Listings,
    reference: &Reference,
    pattern: &Pattern,
    values: Values,
) -> Result<Vec<String>> {
    if !pattern.is_glob {
        let mut paths = Vec::new();
        for name in pattern.names(values) {
            refuse_node_path(project, reference, &project.disk.relative(&name))?;
            match project.disk.stat(&name)? {
                Some(_) => paths.push(name.into_owned()),
                None if reference.optional => {}
                None => return Err(not_found(project, reference, &name)),
            }
        }
        return Ok(paths);
    }
    let paths = listings.find(&project.disk, pattern, values)?;
    if paths.is_empty() {
        let text = pattern.template.text(values);
        let tidy = project.disk.relative(&text);
        refuse_node_path(project, reference, &tidy)?;
        if !reference.optional {
            let hint = match project.layout.within(&tidy) {
                Some(_) => {
                    "globs pass over the output folder; keep inputs elsewhere, or set `output` under [settings]"
                }
                None => "paths are relative to import.toml; end it in `?` if it may match nothing",
            };
            return Err(reference
                .span
                .error(format!("`{text}` matches nothing"))
                .hint(hint));
        }
    }
    Ok(paths)
}

pub fn not_found(project: &Project, reference: &Reference, path: &str) -> Error {
    let error = reference
        .span
        .error(format!("there is no file or folder `{path}`"));
    if path.starts_with('@') || Glob::has_wildcard(path) {
        return error.hint("a placeholder's value is taken literally; write the `@` or `*` in the reference itself");
    }
    if project.symbols.contains_key(path) {
        return error.hint(format!("did you mean `@{path}`?"));
    }
    if let Some(advice) = project.advice_for_path(path) {
        return error.hint(advice);
    }
    let (folder, name) = layout::split(path);
    let siblings = project.disk.list(folder).unwrap_or_default();
    match siblings.iter().find(|sibling| {
        strsim::damerau_levenshtein(&sibling.to_lowercase(), &name.to_lowercase())
            <= name.len().min(8) / 4
    }) {
        Some(sibling) if sibling != name => {
            error.hint(format!("did you mean `{}`?", layout::join(folder, sibling)))
        }
        _ => error.hint("paths are relative to import.toml; end it in `?` if it may be absent"),
    }
}

/// A path into a node's folder would hide the dependency on that node.
pub fn refuse_node_path(project: &Project, reference: &Reference, path: &str) -> Result<()> {
    let Some(inside) = project.layout.within(path) else {
        return Ok(());
    };
    let (name, mut file) = inside.split_once('/').unwrap_or((inside, ""));
    let mut suggestion = format!("@{name}");
    match project.symbols.get(name) {
        Some(&Symbol::Rule(rule)) if project.rules[rule].each.is_some() && !file.is_empty() => {
            let (item, rest) = file.split_once('/').unwrap_or((file, ""));
            suggestion += &format!("/{}", layout::decode(item));
            file = rest;
        }
        Some(Symbol::Rule(_)) => {}
        _ if inside.is_empty() => {
            let hint = "refer to nodes as `@name`; keep inputs elsewhere, or set `output` under [settings]";
            return Err(reference
                .span
                .error(format!("`{path}` is the output folder"))
                .hint(hint));
        }
        _ => return Ok(()),
    }
    if !file.is_empty() {
        suggestion += &format!(":{file}");
    }
    Err(reference
        .span
        .error(format!("`{path}` lies in the folder of a node"))
        .hint(format!("write `{suggestion}`, so that it is built first")))
}
