//! Finds what globs match. Each folder is listed once per build, however many nodes search it.

use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;

use super::disk::{self, Disk};
use super::layout;
use crate::engine::config::reference::{Glob, Pattern};
use crate::engine::config::template::Values;
use crate::engine::error::Result;

#[derive(Default)]
pub struct Listings(Mutex<HashMap<String, Arc<[String]>>>);

impl Listings {
    /// The sorted names in a folder.
    pub fn of(&self, disk: &Disk, folder: &str) -> Result<Arc<[String]>> {
        let mut listings = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(names) = listings.get(folder) {
            return Ok(names.clone());
        }
        let names: Arc<[String]> = disk.list(folder)?.into();
        listings.insert(folder.to_owned(), names.clone());
        Ok(names)
    }

    /// The files and folders that exist for `pattern`; a glob's are sorted.
    pub fn find(&self, disk: &Disk, pattern: &Pattern, values: Values) -> Result<Vec<String>> {
        let mut paths = Vec::new();
        for name in pattern.names(values) {
            // A name such as `map [2024].pbf` only looks like a glob.
            if disk.stat(&name)?.is_some() {
                paths.push(name.into_owned());
            }
        }
        if pattern.is_glob && paths.is_empty() {
            for glob in pattern.globs(values) {
                paths.append(&mut self.matches(disk, &glob)?);
            }
        }
        Ok(paths)
    }

    fn matches(&self, disk: &Disk, glob: &Glob) -> Result<Vec<String>> {
        let mut paths = vec![if glob.text.starts_with('/') { "/" } else { "." }.to_owned()];
        let text = layout::tidy(&glob.text);
        let mut steps = text.split('/').filter(|step| !step.is_empty()).peekable();
        while let Some(step) = steps.next() {
            let step = Glob::new(step.to_owned());
            let mut next = Vec::new();
            for folder in &paths {
                if step.text == "**" {
                    let tree = if disk.is_folder(folder) {
                        disk.walk(folder)?
                    } else {
                        continue;
                    };
                    let below = match steps.peek() {
                        Some(_) => [vec![String::new()], tree.folders].concat(),
                        None => tree.files,
                    };
                    let visible = below
                        .iter()
                        .filter(|path| !path.starts_with('.') && !path.contains("/."));
                    next.extend(
                        visible.map(|path| layout::tidy(&layout::join(folder, path)).into_owned()),
                    );
                } else if Glob::has_wildcard(&step.text) {
                    let names = self.of(disk, folder)?;
                    let names =
                        &names[names.partition_point(|name| name.as_str() < step.prefix())..];
                    let names = names
                        .iter()
                        .take_while(|name| name.starts_with(step.prefix()));
                    next.extend(
                        names
                            .filter(|name| step.matches_path(name))
                            .map(|name| layout::join(folder, name)),
                    );
                } else {
                    next.push(layout::join(folder, &step.text));
                }
            }
            paths.clear();
            for path in next {
                match disk.stat(&path)? {
                    Some(stat) if stat.is_folder() && disk.is_output(&path) => {}
                    Some(_) => paths.push(path),
                    None if path.contains(char::REPLACEMENT_CHARACTER) => {
                        return Err(disk::not_utf8(&path));
                    }
                    None => {}
                }
            }
        }
        paths.retain(|path| !glob.text.ends_with('/') || disk.is_folder(path));
        paths.sort_unstable();
        paths.dedup();
        Ok(paths)
    }
}
