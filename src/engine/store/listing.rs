//! Finds what globs match. Each folder is listed once per build, however many nodes search it.

use std::sync::{Arc, Mutex};

use foldhash::HashMap;

use super::disk::{self, Disk, Entry};
use super::layout;
use crate::engine::config::reference::{Glob, Pattern};
use crate::engine::config::template::Values;
use crate::engine::error::Result;
use crate::formats::sync::Locked;

#[derive(Default)]
pub struct Listings(Mutex<HashMap<String, Arc<[Entry]>>>);

impl Listings {
    /// The sorted entries of a folder.
    pub fn of(&self, disk: &Disk, folder: &str) -> Result<Arc<[Entry]>> {
        let mut listings = self.0.locked();
        if let Some(names) = listings.get(folder) {
            return Ok(names.clone());
        }
        let names: Arc<[Entry]> = disk.entries(folder)?.into();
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
            // Each path, and whether it is known to be a file.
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
                    next.extend(visible.map(|path| {
                        (
                            layout::tidy(&layout::join(folder, path)).into_owned(),
                            steps.peek().is_none(),
                        )
                    }));
                } else if Glob::has_wildcard(&step.text) {
                    let (entries, prefix) = (self.of(disk, folder)?, step.prefix());
                    let entries =
                        &entries[entries.partition_point(|it| it.name.as_str() < prefix)..];
                    let entries = entries.iter().take_while(|it| it.name.starts_with(prefix));
                    let entries = entries.filter(|it| step.matches_path(&it.name));
                    next.extend(entries.map(|it| (layout::join(folder, &it.name), it.is_file)));
                } else {
                    next.push((layout::join(folder, &step.text), false));
                }
            }
            paths.clear();
            for (path, is_file) in next {
                if is_file {
                    paths.push(path);
                    continue;
                }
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
