//! The files behind a node's references, with their fingerprints.

use compact_str::CompactString;
use rayon::prelude::*;
use smallvec::SmallVec;

use super::Plan;
use super::inputs::{self, find_paths};
use super::link::{self, Link};
use super::node::NodeId;
use super::offers::names_in;
use crate::engine::config::reference::{Pattern, Reference, Symbol, Target};
use crate::engine::config::setting::Coverage;
use crate::engine::config::template::{Template, Values};
use crate::engine::error::{Error, Result};

use crate::engine::store::files::{FileState, Found, Look};
use crate::engine::store::fingerprint::{Hash, Hasher};

use crate::engine::store::layout;

/// What one reference stands for.
#[derive(Clone, Default)]
pub struct Sources {
    pub list: SmallVec<[Source; 1]>,
    pub digest: Hash,
}

#[derive(Clone)]
pub enum Source {
    /// A whole node, not spelt out, since its record's digest says enough.
    Node(NodeId, Hash),
    Files(Box<Files>),
    /// What will be in this folder once its node has run.
    Unknown(String),
}

/// One file, one folder, or what one node offers.
#[derive(Clone, Debug, PartialEq)]
pub struct Files {
    /// What a command is given.
    pub paths: SmallVec<[CompactString; 1]>,
    pub files: SmallVec<[(CompactString, FileState); 1]>,
    /// The item of the input or rule that they belong to.
    pub item: Option<CompactString>,
    /// How many bytes of each file's path a copy leaves out.
    pub base: usize,
}

impl Files {
    pub fn digest(&self) -> Hash {
        let mut hasher = Hasher::default();
        self.paths.iter().for_each(|path| hasher.text(path));
        hasher.text("");
        self.files
            .iter()
            .for_each(|(path, state)| hasher.file(path, &state.fingerprint));
        hasher.finish()
    }

    /// Lets a copy of a folder keep the folder's name.
    pub(super) fn keep_name(mut self) -> Self {
        self.base = self.paths[0].rfind('/').map_or(0, |slash| slash + 1);
        self
    }
}

impl Sources {
    pub fn of(list: SmallVec<[Source; 1]>) -> Self {
        let digest = |source: &Source| match source {
            Source::Node(_, digest) => *digest,
            Source::Files(files) => files.digest(),
            Source::Unknown(_) => Hash::default(),
        };
        let digest = match list.as_slice() {
            [only] => digest(only),
            many => {
                let mut hasher = Hasher::default();
                many.iter().for_each(|source| hasher.hash(digest(source)));
                hasher.finish()
            }
        };
        Self { list, digest }
    }
}

impl From<Files> for Source {
    fn from(files: Files) -> Self {
        Self::Files(Box::new(files))
    }
}

impl Plan<'_> {
    pub(super) fn sources(
        &self,
        reference: &Reference,
        links: &[Link],
        values: Values,
        look: Look,
    ) -> Result<Sources> {
        // By far the most common case, for which the node itself need not be touched.
        if let ([link], Look::Remembered, Target::Named { file: None, .. }) =
            (links, look, &reference.target)
            && let Some((id, digests)) = link.node().zip(self.digests(link.rule))
        {
            let digest = digests[id.item as usize];
            return Ok(Sources {
                list: SmallVec::from_buf([Source::Node(id, digest)]),
                digest,
            });
        }
        let mut list = SmallVec::new();
        let coverage = self.project.settings.coverage;
        let mut add_path = |path: &str, coverage, is_match: bool, item: Option<&str>| {
            match self.files_at(path, coverage, look)? {
                Some(files) => {
                    let files = Files {
                        item: item.map(Into::into),
                        ..files
                    };
                    list.push(if is_match { files.keep_name() } else { files }.into());
                }
                None if reference.optional
                    || self.project.is_delivered(reference)
                        && matches!(reference.target, Target::Named { file: None, .. }) => {}
                None => return Err(inputs::not_found(self.project, reference, path)),
            }
            Ok(())
        };
        match &reference.target {
            Target::Path(pattern) if pattern.is_glob => {
                for path in find_paths(self.project, &self.listings, reference, pattern, values)? {
                    add_path(&self.project.disk.relative(&path), coverage, true, None)?;
                }
            }
            Target::Path(pattern) => {
                for name in pattern.names(values) {
                    let path = self.project.disk.relative(&name);
                    // A field may name what its item was found in, which is built by then.
                    let is_built = || {
                        self.owner(&path)
                            .is_some_and(|(node, _)| node.node.built().is_some())
                    };
                    if !(pattern.template.is_per_item() && is_built()) {
                        inputs::refuse_node_path(self.project, reference, &path)?;
                    }
                    add_path(&path, coverage, false, None)?;
                }
            }
            Target::Named {
                symbol: Symbol::Input(input),
                file,
                ..
            } => {
                let coverage = self.project.inputs[*input].coverage;
                let is_match = file.as_ref().is_some_and(|file| file.is_glob);
                let mut count = 0;
                for (folder, item) in self.input_paths(*input, reference, values)? {
                    let paths = match file {
                        Some(pattern) => self.find_below(folder, pattern, values)?,
                        None => vec![folder.to_owned()],
                    };
                    count += paths.len();
                    paths
                        .iter()
                        .try_for_each(|path| add_path(path, coverage, is_match, item))?;
                }
                self.require_match(reference, values, count)?;
            }
            Target::Named { file, .. } => {
                self.add_nodes(reference, file.as_ref(), links, values, look, &mut list)?
            }
        }
        Ok(Sources::of(list))
    }

    /// Whatever is at `path`, be it a node's output or not.
    pub(crate) fn look_at(&self, path: &str, coverage: Coverage, look: Look) -> Result<Found> {
        let recorded = self
            .owner(path)
            .and_then(|(node, name)| node.node.built()?.outputs.get(name));
        match recorded.and_then(|file| self.output_state(path, file, look).ok()) {
            Some(state) => Ok(Found::File(state)),
            None => self.files.look(&self.project.disk, path, coverage, look),
        }
    }

    /// The file at `path`, or all below the folder there.
    pub(crate) fn files_at(
        &self,
        path: &str,
        coverage: Coverage,
        look: Look,
    ) -> Result<Option<Files>> {
        let (files, base) = match self.look_at(path, coverage, look)? {
            Found::Nothing => return Ok(None),
            Found::Special => {
                return Err(Error::config(format!(
                    "{path} is neither a file nor a folder"
                )));
            }
            Found::File(state) => (
                [(path.into(), state)].into(),
                path.rfind('/').map_or(0, |slash| slash + 1),
            ),
            Found::Folder => {
                let read = |name: &String| {
                    let path = layout::join(path, name);
                    match self.look_at(&path, coverage, look) {
                        Ok(Found::File(state)) => Some(Ok((path.into(), state))),
                        Ok(_) => None,
                        Err(error) => Some(Err(error)),
                    }
                };
                let files: Vec<_> = self
                    .project
                    .disk
                    .walk(path)?
                    .files
                    .par_iter()
                    .filter_map(read)
                    .collect::<Result<_>>()?;
                (files.into(), layout::prefix(path).len())
            }
        };
        Ok(Some(Files {
            paths: [path.into()].into(),
            files,
            item: None,
            base,
        }))
    }

    /// The paths of an input that a reference chooses, each with its item's name.
    fn input_paths(
        &self,
        input: usize,
        reference: &Reference,
        values: Values,
    ) -> Result<Vec<(&str, Option<&str>)>> {
        let given = self.inputs[input].as_ref().map_err(Error::clone)?;
        let entry = |index: usize| {
            (
                given.paths[index].as_str(),
                given
                    .items
                    .as_ref()
                    .ok()
                    .map(|items| items.get(index).name()),
            )
        };
        let Target::Named {
            item: Some(pattern),
            ..
        } = &reference.target
        else {
            return Ok((0..given.paths.len()).map(entry).collect());
        };
        let mut chosen = Vec::new();
        link::choose(
            given.items.as_ref().map_err(Error::clone)?,
            reference,
            pattern,
            values,
            |index| chosen.push(entry(index)),
        )?;
        Ok(chosen)
    }

    fn find_below(&self, folder: &str, pattern: &Pattern, values: Values) -> Result<Vec<String>> {
        let mut template = Template::new(&pattern.template.span);
        template.push_value(&layout::prefix(folder));
        template
            .parts
            .extend(pattern.template.parts.iter().cloned());
        let pattern = Pattern {
            template,
            is_glob: pattern.is_glob,
        };
        match pattern.is_glob {
            true => self.listings.find(&self.project.disk, &pattern, values),
            false => Ok(pattern
                .names(values)
                .iter()
                .map(|name| layout::tidy(name).into_owned())
                .collect()),
        }
    }

    /// The paths that `@name:pattern` stands for, each with the place where the pattern starts.
    pub(super) fn files_inside(
        &self,
        reference: &Reference,
        links: &[Link],
        values: Values,
    ) -> Result<Vec<(String, usize)>> {
        let Target::Named {
            symbol,
            file: Some(pattern),
            ..
        } = &reference.target
        else {
            return Ok(Vec::new());
        };
        let mut found = Vec::new();
        let is_every_file = pattern.is_glob && pattern.template.text(values) == "**";
        if let Symbol::Input(input) = symbol {
            for (folder, _) in self.input_paths(*input, reference, values)? {
                if is_every_file
                    && self
                        .project
                        .disk
                        .stat(folder)?
                        .is_some_and(|it| it.is_file())
                {
                    found.push((folder.to_owned(), 0));
                    continue;
                }
                let start = layout::prefix(folder).len();
                let paths = self.find_below(folder, pattern, values)?.into_iter();
                found.extend(
                    paths
                        .filter(|path| pattern.is_glob || self.project.disk.exists(path))
                        .map(|path| (path, start)),
                );
            }
        }
        for node in links.iter().flat_map(|&link| self.linked(link)) {
            let (Some(record), folder) = (node.node.built(), node.folder()) else {
                continue;
            };
            let names = names_in(node, &record.outputs, reference, pattern, values)?;
            found.extend(
                names
                    .iter()
                    .map(|name| (layout::join(&folder, name), folder.len() + 1)),
            );
        }
        self.require_match(reference, values, found.len())?;
        if is_every_file {
            found.sort();
            found.dedup_by(|a, b| a.0 == b.0);
            name_twins_by_path(&mut found);
        }
        Ok(found)
    }

    pub(super) fn require_match(
        &self,
        reference: &Reference,
        values: Values,
        count: usize,
    ) -> Result<()> {
        let may_be_empty = reference.optional || self.project.is_delivered(reference);
        match &reference.target {
            Target::Named {
                file: Some(pattern),
                ..
            } if count == 0 && !may_be_empty && !pattern.is_unset(values) => {
                let error = reference
                    .span
                    .error(format!("`{}` matches nothing", reference.written));
                Err(error.hint("end it in `?` if it may match nothing"))
            }
            _ => Ok(()),
        }
    }
}

/// Files that would share a name take their whole paths as names.
fn name_twins_by_path(files: &mut [(String, usize)]) {
    let mut counts = foldhash::HashMap::<String, usize>::default();
    for (path, start) in files.iter() {
        *counts.entry(path[*start..].to_owned()).or_default() += 1;
    }
    for (path, start) in files {
        if counts[&path[*start..]] > 1 {
            *start = 0;
        }
    }
}
