//! References to files, inputs and nodes. They are parsed before values are put in.

use std::borrow::Cow;

use smallvec::{SmallVec, smallvec};

use super::document::Entry;
use super::template::{Filling, Part, Placeholder, Template, Values, Vars};
use crate::engine::error::{Result, Span};

/// An input or a rule, by its place in the project.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Symbol {
    Input(usize),
    Rule(usize),
}

/// The namespace that inputs and rules share.
pub type Symbols = indexmap::IndexMap<String, Symbol>;

#[derive(Clone, Debug)]
pub struct Reference {
    pub target: Target,
    pub optional: bool,
    pub written: String,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Target {
    Path(Pattern),
    Named {
        symbol: Symbol,
        item: Option<Pattern>,
        file: Option<Pattern>,
    },
}

/// A name or a glob. Only the author's own text can hold wildcards; values never do.
#[derive(Clone, Debug)]
pub struct Pattern {
    pub template: Template,
    pub is_glob: bool,
}

/// A pattern with its values put in.
pub struct Glob {
    pub text: String,
    compiled: glob::Pattern,
}

const WILDCARDS: [char; 3] = ['*', '?', '['];

impl Reference {
    pub fn parse(entry: &Entry, vars: &Vars, symbols: &Symbols) -> Result<Self> {
        Self::parse_text(entry.text()?, &entry.span, vars, symbols)
    }

    pub fn parse_text(written: &str, span: &Span, vars: &Vars, symbols: &Symbols) -> Result<Self> {
        let text = written.strip_suffix('?').unwrap_or(written);
        let pattern = |text: &str| {
            if text.is_empty() {
                return Err(span
                    .error("this reference is incomplete")
                    .hint("write a path, `@name`, `@name/item` or `@name:file`"));
            }
            let template = Template::parse(text, span, vars)?;
            template.refuse("a reference", Placeholder::is_known_only_when_running)?;
            Pattern::new(template)
        };
        let target = match text.strip_prefix('@') {
            None => Target::Path(pattern(text)?),
            Some(node) => {
                let (node, file) = split(node, ':');
                let (name, item) = split(node, '/');
                let symbol = *symbols.get(name).ok_or_else(|| {
                    span.error(format!("there is no input or rule `{name}`"))
                        .suggest(name, symbols.keys())
                        .prefer(super::packs::advice(name))
                })?;
                Target::Named {
                    symbol,
                    item: item.map(pattern).transpose()?,
                    file: file.map(pattern).transpose()?,
                }
            }
        };
        Ok(Self {
            target,
            optional: text.len() < written.len(),
            written: written.into(),
            span: span.clone(),
        })
    }

    pub fn symbol(&self) -> Option<Symbol> {
        match self.target {
            Target::Named { symbol, .. } => Some(symbol),
            Target::Path(_) => None,
        }
    }

    pub fn rule(&self) -> Option<usize> {
        match self.symbol()? {
            Symbol::Rule(rule) => Some(rule),
            Symbol::Input(_) => None,
        }
    }

    pub fn templates(&self) -> impl Iterator<Item = &Template> {
        let patterns = match &self.target {
            Target::Path(path) => [Some(path), None],
            Target::Named { item, file, .. } => [item.as_ref(), file.as_ref()],
        };
        patterns
            .into_iter()
            .flatten()
            .map(|pattern| &pattern.template)
    }
}

/// The reference that stands for exactly this path.
pub fn as_reference(path: &str) -> String {
    let start = if path.starts_with('@') { "./" } else { "" };
    format!("{start}{}", glob::Pattern::escape(path).replace('{', "[{]"))
}

fn split(text: &str, separator: char) -> (&str, Option<&str>) {
    text.split_once(separator)
        .map_or((text, None), |(head, tail)| (head, Some(tail)))
}

impl Pattern {
    pub fn new(template: Template) -> Result<Self> {
        template.check_combinations(Values::NONE)?;
        let has_wildcard =
            |part: &Part| matches!(part, Part::Text(text) if text.contains(WILDCARDS));
        let pattern = Self {
            is_glob: template.parts.iter().any(has_wildcard),
            template,
        };
        if pattern.is_glob {
            for text in pattern.template.repeated(Values::NONE, |_, _| "x".into()) {
                glob::Pattern::new(&text).map_err(|cause| {
                    let error = pattern
                        .template
                        .span
                        .error(format!("this glob is not valid: {}", cause.msg));
                    error.hint("write `[[]`, `[*]` or `[?]` for the character itself")
                })?;
            }
        }
        Ok(pattern)
    }

    /// The names that it stands for, taken literally: one per entry of a list, and none for an
    /// empty field.
    pub fn names<'a>(&'a self, values: Values<'a>) -> SmallVec<[Cow<'a, str>; 1]> {
        if let Some(Filling::Text(name)) = self.template.whole().map(|hole| values.get(hole))
            && !name.is_empty()
        {
            return SmallVec::from_buf([name.into()]);
        }
        let has_lists = self.template.list_lengths(values).next().is_some();
        let mut names: SmallVec<[Cow<str>; 1]> = match has_lists {
            true => self
                .template
                .words(values)
                .into_iter()
                .map(Cow::from)
                .collect(),
            false => smallvec![self.template.text(values)],
        };
        names.retain(|name| !name.is_empty());
        names
    }

    /// Whether it is a field that this item leaves empty, and so no reference at all.
    pub fn is_unset(&self, values: Values) -> bool {
        self.template.whole().is_some() && self.names(values).is_empty()
    }

    pub fn globs(&self, values: Values) -> Vec<Glob> {
        let texts = self
            .template
            .repeated(values, |_, text| glob::Pattern::escape(text));
        texts.into_iter().map(Glob::new).collect()
    }
}

impl Glob {
    pub fn new(text: String) -> Self {
        // An empty value between two stars makes a `**` that the author did not write.
        let compiled =
            glob::Pattern::new(&text).or_else(|_| glob::Pattern::new(&text.replace("**", "*")));
        Self {
            compiled: compiled.unwrap_or_default(),
            text,
        }
    }

    pub fn has_wildcard(text: &str) -> bool {
        text.contains(WILDCARDS)
    }

    /// The text before the first wildcard.
    pub fn prefix(&self) -> &str {
        self.text.split(WILDCARDS).next().unwrap_or_default()
    }

    pub fn matches_name(&self, name: &str) -> bool {
        self.compiled.matches(name)
    }

    /// As in a shell, a wildcard matches neither `/` nor a leading dot.
    pub fn matches_path(&self, path: &str) -> bool {
        let options = glob::MatchOptions {
            case_sensitive: true,
            require_literal_separator: true,
            require_literal_leading_dot: true,
        };
        self.compiled.matches_with(path, options)
    }
}
