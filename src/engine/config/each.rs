//! The forms of a rule's `each`.

use std::sync::Arc;

use serde_json::Value;

use super::document::{Content, Entry};
use super::items::{self, Items};
use super::reference::{Glob, Pattern, Reference, Symbols, Target};
use super::setting::Expression;
use super::template::{Part, Placeholder, Template, Values, Vars};
use crate::engine::error::Result;

#[derive(Debug)]
pub enum Each {
    Listed(Arc<Items>),
    /// The items of an input or a rule.
    Inherited(Reference),
    /// The rows of a table file.
    Rows(Reference),
    /// The files that a glob matches; in the reference, `{item}` has become `*`.
    Files(Reference, Naming),
}

/// How a matching path gives an item its name.
#[derive(Debug)]
pub enum Naming {
    /// The text between the fixed start and the fixed end, whose lengths in bytes these are.
    Wildcards(usize, usize),
    /// The longest text that can stand for `{item}`, between these two.
    Marked(Template, Template),
}

const TABLE_EXTENSIONS: [&str; 3] = [".csv", ".tsv", ".json"];

impl Each {
    pub fn parse(entry: &Entry, vars: &Vars, symbols: &Symbols) -> Result<Self> {
        let expression = Expression::parse(entry, vars)?;
        let is_list = match &expression {
            Expression::Text(template) => {
                template.whole().is_some() && template.list_lengths(Values::NONE).count() == 1
            }
            _ => matches!(entry.content, Content::List(_)),
        };
        if is_list {
            let items = listed(&expression).map_err(|error| error.at(&entry.span))?;
            return Ok(Self::Listed(Arc::new(items)));
        }
        entry
            .text()
            .map_err(|_| entry.expected("a list, a glob, a table file or a reference"))?;
        let mut reference = Reference::parse(entry, vars, symbols)?;
        let pattern = match &mut reference.target {
            Target::Path(pattern) => pattern,
            Target::Named { item, file, .. } => {
                item.iter()
                    .try_for_each(|item| item.template.allow_only_vars("`each`"))?;
                match file {
                    Some(pattern) => pattern,
                    None => return Ok(Self::Inherited(reference)),
                }
            }
        };
        pattern
            .template
            .refuse("`each`", |hole| matches!(hole, Placeholder::Field(_)))?;
        if let Some(naming) = Naming::take_from(pattern)? {
            return Ok(Self::Files(reference, naming));
        }
        let path = pattern.template.text(Values::NONE).to_lowercase();
        if TABLE_EXTENSIONS
            .iter()
            .any(|extension| path.ends_with(extension))
        {
            return Ok(Self::Rows(reference));
        }
        Err(entry.span.error("this names no list of items").hint(
            "write a list such as [\"a\"], a glob such as \"feeds/*.zip\", a .csv, .tsv or .json file, or \"@name\"",
        ))
    }

    pub fn reference(&self) -> Option<&Reference> {
        match self {
            Self::Listed(_) => None,
            Self::Inherited(reference) | Self::Rows(reference) | Self::Files(reference, _) => {
                Some(reference)
            }
        }
    }
}

fn listed(list: &Expression) -> Result<Items> {
    let templates = list.templates();
    for template in &templates {
        template.allow_only_vars("a list of items")?;
    }
    let lengths = templates
        .iter()
        .flat_map(|it| it.list_lengths(Values::NONE));
    items::check_count(lengths.sum())?;
    let mut items = Items::default();
    if let Some(Value::Array(entries)) = list.evaluate(Values::NONE) {
        for entry in entries {
            items.push_entry(entry)?;
        }
    }
    Ok(items)
}

impl Naming {
    /// The naming that `pattern` asks for, if it is a glob; its `{item}` becomes a wildcard.
    fn take_from(pattern: &mut Pattern) -> Result<Option<Self>> {
        let template = &mut pattern.template;
        if let Some(Part::Text(start)) = template.parts.first_mut() {
            *start = start.trim_start_matches("./").to_owned();
        }
        if let Some(Part::Text(end)) = template.parts.last_mut() {
            end.truncate(end.trim_end_matches('/').len());
        }
        let marker = Part::Hole(Placeholder::Item);
        if let Some(at) = template.parts.iter().position(|part| *part == marker) {
            let side = |parts: &[Part]| Template {
                parts: parts.to_vec(),
                span: template.span.clone(),
            };
            let naming = Self::Marked(side(&template.parts[..at]), side(&template.parts[at + 1..]));
            for part in template.parts.iter_mut().filter(|part| **part == marker) {
                *part = Part::Text("?*".into());
            }
            pattern.is_glob = true;
            return Ok(Some(naming));
        }
        if !pattern.is_glob {
            return Ok(None);
        }
        // Values are masked, so that wildcards in them do not count.
        let masked = template.repeated(Values::NONE, |_, text| "x".repeat(text.len()));
        let [masked] = masked.as_slice() else {
            return Err(template.span.error("a glob in `each` cannot hold a list"));
        };
        let start = masked.find(['*', '?', '[']).unwrap_or(0);
        let end = masked
            .rfind(['*', '?', ']'])
            .map_or(0, |last| masked.len() - last - 1);
        Ok(Some(Self::Wildcards(start, end)))
    }

    pub fn groups(&self) -> bool {
        matches!(self, Self::Marked(..))
    }

    pub fn name<'p>(&self, path: &'p str) -> Option<&'p str> {
        match self {
            Self::Wildcards(start, end) => path.get(*start..path.len().checked_sub(*end)?),
            Self::Marked(before, after) => {
                let fits = |side: &Template, name: &str, text: &str| {
                    let escape = |hole: &Placeholder, value: &str| {
                        glob::Pattern::escape(if hole.is_per_item() { name } else { value })
                    };
                    let globs = side
                        .repeated(Values::NONE, escape)
                        .into_iter()
                        .map(Glob::new);
                    globs.into_iter().any(|glob| glob.matches_name(text))
                };
                let cuts = || path.char_indices().map(|(at, _)| at).chain([path.len()]);
                cuts()
                    .filter(|&start| fits(before, "", &path[..start]))
                    .find_map(|start| {
                        let ends = cuts().rev().take_while(|&end| end > start);
                        let names = ends.map(|end| path[start..].split_at(end - start));
                        let mut names = names.filter(|(name, _)| !name.contains('/'));
                        names
                            .find(|(name, rest)| fits(after, name, rest))
                            .map(|(name, _)| name)
                    })
            }
        }
    }
}
