//! What a built node offers to the references that name it.

use smallvec::SmallVec;

use super::Plan;
use super::link::Link;
use super::node::NodeRef;
use super::sources::{Files, Source};
use crate::engine::config::reference::{Pattern, Reference, Symbol};
use crate::engine::config::template::Values;
use crate::engine::error::{Error, Result};
use crate::engine::store::disk::Stat;
use crate::engine::store::files::{FileState, Look};
use crate::engine::store::fingerprint::Reading;
use crate::engine::store::outputs::{OutputFile, Outputs};
use crate::engine::store::{layout, seen};

impl Plan<'_> {
    pub(super) fn add_nodes(
        &self,
        reference: &Reference,
        file: Option<&Pattern>,
        links: &[Link],
        values: Values,
        look: Look,
        list: &mut SmallVec<[Source; 1]>,
    ) -> Result<()> {
        let mut is_any_built = false;
        for &link in links {
            if self.expansion(link.rule as usize).is_none() {
                list.push(Source::Unknown(
                    self.project
                        .layout
                        .folder(&self.project.rules[link.rule as usize].name, None),
                ));
            }
            for node in self.linked(link) {
                let Some(record) = node.node.built() else {
                    if node.node.outcome.get().is_none() {
                        list.push(Source::Unknown(node.folder()));
                    }
                    continue;
                };
                is_any_built = true;
                let Some(pattern) = file else {
                    list.push(match look {
                        Look::Remembered => Source::Node(node.id, record.digest),
                        Look::Again => self.offered(node, &record.outputs, look)?.into(),
                    });
                    continue;
                };
                for name in names_in(node, &record.outputs, reference, pattern, values)? {
                    let files = self.output_files(
                        node,
                        &record.outputs,
                        std::slice::from_ref(&name),
                        look,
                    )?;
                    let is_folder = record.outputs.get(&name).is_none() && !pattern.is_glob;
                    list.push(
                        if is_folder {
                            Files {
                                base: files.paths[0].len() + 1,
                                ..files
                            }
                        } else {
                            files.keep_name()
                        }
                        .into(),
                    );
                }
            }
        }
        if is_any_built {
            self.require_match(reference, values, list.len())
                .map_err(Error::into_failure)
        } else {
            Ok(())
        }
    }

    /// What `@node` stands for: its `out` files, or else its folder.
    pub(crate) fn offered(&self, node: NodeRef, outputs: &Outputs, look: Look) -> Result<Files> {
        let mut names = node.spec().out(node.values())?;
        if names.is_empty() {
            names.push(String::new());
        }
        self.output_files(node, outputs, &names, look)
    }

    fn output_files(
        &self,
        node: NodeRef,
        outputs: &Outputs,
        names: &[String],
        look: Look,
    ) -> Result<Files> {
        let folder = node.folder();
        let files = names.iter().flat_map(|name| outputs.at(name)).map(|file| {
            let path = layout::join(&folder, &file.name);
            Ok((path.as_str().into(), self.output_state(&path, file, look)?))
        });
        Ok(Files {
            paths: names
                .iter()
                .map(|name| layout::join(&folder, name).into())
                .collect(),
            files: files.collect::<Result<_>>()?,
            item: node.item().map(Into::into),
            base: folder.len() + 1,
        })
    }

    pub(super) fn output_state(
        &self,
        path: &str,
        file: &OutputFile,
        look: Look,
    ) -> Result<FileState> {
        if look == Look::Remembered {
            return Ok(FileState {
                fingerprint: file.reading.fingerprint,
                identity: 0,
            });
        }
        let disk = &self.project.disk;
        let stat = disk.stat(path)?.filter(Stat::is_file);
        let stat =
            stat.ok_or_else(|| Error::failure(format!("{path} was deleted during the build")))?;
        let reading = Reading::take(
            disk,
            path,
            &stat,
            self.project.settings.coverage,
            Some(file.reading),
            |_| {},
        )?;
        Ok(FileState {
            fingerprint: reading.fingerprint,
            identity: seen::identity(&stat),
        })
    }

    /// The node in whose folder `path` lies, and the path in there.
    pub(crate) fn owner<'t>(&self, path: &'t str) -> Option<(NodeRef<'_>, &'t str)> {
        let first = |path: &'t str| path.split_once('/').unwrap_or((path, ""));
        let (name, rest) = first(self.project.layout.within(path)?);
        let &Symbol::Rule(rule) = self.project.symbols.get(name)? else {
            return None;
        };
        let group = self.group(rule)?;
        let (item, rest) = match &group.items {
            Some(items) => (
                items.position(&layout::decode(first(rest).0))?,
                first(rest).1,
            ),
            None => (0, rest),
        };
        Some((self.node_in(rule, group, item), rest))
    }
}

/// The files and folders among a node's outputs that `pattern` names.
pub(super) fn names_in(
    node: NodeRef,
    outputs: &Outputs,
    reference: &Reference,
    pattern: &Pattern,
    values: Values,
) -> Result<Vec<String>> {
    let mut names = Vec::new();
    if pattern.is_glob {
        for glob in pattern.globs(values) {
            for file in outputs.starting_with(glob.prefix()) {
                let folders = file
                    .name
                    .match_indices('/')
                    .map(|(slash, _)| &file.name[..slash]);
                let mut candidates = folders
                    .filter(|_| !glob.text.ends_with("**"))
                    .chain([file.name.as_str()]);
                names.extend(
                    candidates
                        .find(|name| glob.matches_path(name))
                        .map(String::from),
                );
            }
        }
        names.dedup();
        return Ok(names);
    }
    for name in pattern.names(values) {
        let name = layout::tidy(&name);
        if !outputs.at(&name).is_empty() {
            names.push(name.into_owned());
        } else if !reference.optional {
            let error = Error::failure(format!("{node} did not make `{name}`")).at(&reference.span);
            return Err(error.suggest(&name, outputs.files.iter().map(|file| &file.name)));
        }
    }
    Ok(names)
}
