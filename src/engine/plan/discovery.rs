//! Sorts the files and folders in `discover` into inputs, by their content.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use borsh::BorshSerialize;
use rayon::prelude::*;

use super::inputs::find_paths;
use crate::engine::config::Project;
use crate::engine::config::reference::{Symbol, Target};
use crate::engine::config::template::Values;
use crate::engine::error::{Attempted, Error, Result};
use crate::engine::store::disk::{self, Stat};
use crate::engine::store::index::Index;
use crate::engine::store::layout;
use crate::engine::store::listing::Listings;
use crate::engine::store::seen::{self, Seen};
use crate::formats::kinds::{self, Verdict};

type Verdicts = BTreeMap<String, (Seen, Verdict)>;

#[derive(Default)]
pub struct Discovery {
    places: Vec<String>,
    /// Each file or folder with what it was taken for.
    pub found: Vec<(String, Verdict)>,
    problem: Option<Error>,
    /// The verdicts on files, if the index lacks some.
    unsaved: Option<Verdicts>,
}

fn part() -> String {
    format!("kinds-{}", kinds::VERSION)
}

impl Discovery {
    pub(crate) fn run(project: &Project, index: &Index, listings: &Listings) -> Self {
        let mut discovery = Self::default();
        discovery.problem = discovery.search(project, index, listings).err();
        discovery
    }

    fn search(&mut self, project: &Project, index: &Index, listings: &Listings) -> Result<()> {
        self.places = places(project, listings)?;
        if self.places.is_empty() {
            return Ok(());
        }
        let mut files = Vec::new();
        let mut visited = HashSet::new();
        for place in self.places.clone() {
            self.visit(project, place, &mut visited, &mut files)?;
        }
        let mut known = Verdicts::new();
        if let Some(mut part) = index.load(&part()) {
            known = part.read().unwrap_or_default();
            if part.is_from_earlier_boot {
                known
                    .values_mut()
                    .for_each(|(seen, _)| seen.doubt_unless_synced());
            }
        }
        let identify = |(path, stat): (String, Stat)| {
            if let Some(known) = known.get(&path).filter(|(seen, _)| seen.matches(&stat)) {
                return Ok((path, known.clone()));
            }
            seen::wait_past(stat.changed);
            let seen = Seen::before_reading(&stat);
            let verdict =
                kinds::identify_file(&project.disk.absolute(&path)).cannot("read", &path)?;
            Ok((path, (seen, verdict)))
        };
        let verdicts: Verdicts = files.into_par_iter().map(identify).collect::<Result<_>>()?;
        self.found.extend(
            verdicts
                .iter()
                .map(|(path, (_, verdict))| (path.clone(), verdict.clone())),
        );
        self.found.sort_by(|(a, _), (b, _)| a.cmp(b));
        for (_, verdict) in &mut self.found {
            if let Verdict::Is(kind) = verdict
                && let Some(Symbol::Rule(_)) = project.symbols.get(kind.input())
            {
                *verdict = Verdict::PassedOver(format!(
                    "{}, but the rule `{}` makes that input",
                    kind.label(),
                    kind.input()
                ));
            }
        }
        self.unsaved = (verdicts != known).then_some(verdicts);
        Ok(())
    }

    fn visit(
        &mut self,
        project: &Project,
        path: String,
        visited: &mut HashSet<(u64, u64)>,
        files: &mut Vec<(String, Stat)>,
    ) -> Result<()> {
        let disk = &project.disk;
        let mut pass_over = |why: &str| {
            self.found
                .push((path.clone(), Verdict::PassedOver(why.to_owned())));
            Ok(())
        };
        let stat = match disk.stat(&path)? {
            Some(stat) if stat.is_file() || stat.is_folder() => stat,
            Some(_) => return pass_over("not a file or folder"),
            None if path.contains(char::REPLACEMENT_CHARACTER) => {
                return Err(disk::not_utf8(&path));
            }
            None => return pass_over("a link that leads nowhere"),
        };
        if !visited.insert((stat.device, stat.inode)) {
            return pass_over("already found");
        }
        if stat.is_file() {
            files.push((path, stat));
        } else if disk.is_output(&path) || disk.exists(&layout::join(&path, ".mimport")) {
            return pass_over("an output folder");
        } else if let Some(verdict) =
            kinds::identify_folder(&disk.absolute(&path)).cannot("list", &path)?
        {
            self.found.push((path, verdict));
        } else {
            for name in disk.list(&path)? {
                let inner = layout::join(&path, &name);
                match name.starts_with('.') || name == "__MACOSX" {
                    true => self
                        .found
                        .push((inner, Verdict::PassedOver("hidden".to_owned()))),
                    false => self.visit(project, inner, visited, files)?,
                }
            }
        }
        Ok(())
    }

    pub(crate) fn paths_for(&self, input: &str) -> impl Iterator<Item = &str> {
        let fits =
            move |verdict: &Verdict| matches!(verdict, Verdict::Is(kind) if kind.input() == input);
        self.found
            .iter()
            .filter(move |(_, verdict)| fits(verdict))
            .map(|(path, _)| path.as_str())
    }

    /// Refuses what looks like an input but is damaged, which would else be left out silently.
    pub(crate) fn check(&self) -> Result<()> {
        self.problem.clone().map_or(Ok(()), Err)?;
        let damaged = self
            .found
            .iter()
            .filter_map(|(path, verdict)| match verdict {
                Verdict::Damaged(why) => Some(format!("{path} is damaged or incomplete: {why}")),
                _ => None,
            });
        match damaged.collect::<Vec<_>>().join("\n") {
            message if message.is_empty() => Ok(()),
            message => Err(Error::config(message)
                .hint("replace it, or move it out of the folders in `discover`")),
        }
    }

    /// Continues "looked in [inputs]".
    pub(crate) fn summary(&self) -> String {
        if self.places.is_empty() {
            return String::new();
        }
        let passed = self
            .found
            .iter()
            .filter(|(_, verdict)| matches!(verdict, Verdict::PassedOver(_)))
            .count();
        let passed = if passed > 0 {
            format!(" ({passed} passed over; `mimport plan --explain` says why)")
        } else {
            String::new()
        };
        format!(" and in {}{passed}", self.places.join(", "))
    }

    pub(crate) fn save(&self, index: &Index) -> Result<()> {
        self.unsaved
            .iter()
            .try_for_each(|verdicts| index.save(&part(), |bytes| verdicts.serialize(bytes)))
    }
}

fn places(project: &Project, listings: &Listings) -> Result<Vec<String>> {
    let mut places = Vec::new();
    for path in project.setup.discover.iter().flatten() {
        places.push(place(project.root(), path)?);
    }
    for reference in project
        .discover
        .iter()
        .filter(|_| project.setup.discover.is_none())
    {
        if let Target::Path(pattern) = &reference.target {
            places.append(&mut find_paths(
                project,
                listings,
                reference,
                pattern,
                Values::NONE,
            )?);
        }
    }
    Ok(places
        .iter()
        .map(|path| project.disk.relative(path))
        .collect())
}

/// A path from the command line as import.toml would name it. Links in it stay, since one such as
/// `latest` is meant to be followed anew each time.
pub fn place(root: &Path, path: &Path) -> Result<String> {
    let missing = |cause| Error::config(format!("cannot look in {}: {cause}", path.display()));
    path.metadata().map_err(|cause| {
        missing(cause)
            .hint("name a file or folder that exists, starting from the folder that you are in")
    })?;
    let mut here = std::env::current_dir().map_err(missing)?;
    let mut rest = path;
    while let (true, Ok(up)) = (
        here != root && here.starts_with(root),
        rest.strip_prefix(".."),
    ) {
        here.pop();
        rest = up;
    }
    let whole = here.join(rest);
    let text = whole.strip_prefix(root).unwrap_or(&whole).to_str();
    text.map(|text| layout::tidy(text).into_owned())
        .ok_or_else(|| disk::not_utf8(&path.to_string_lossy()))
}
