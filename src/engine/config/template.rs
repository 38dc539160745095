//! Text with placeholders, and the values that fill them.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use serde_json::{Map, Value};

use super::document::{self, Table};
use super::items::Item;
use crate::engine::error::{Result, Span};

/// The most texts that several lists in one text may multiply to.
const MAX_COMBINATIONS: usize = 1_000_000;

#[derive(Clone, Debug, PartialEq)]
pub enum Placeholder {
    /// `{vars.NAME}` or `{today}`, under that name.
    Known(String, Arc<Value>),
    Item,
    Field(String),
    In(Option<String>),
    Out,
    Dir,
    Dest,
    Root,
    Threads,
    Previous,
    State,
    /// `{secret.NAME}`, with its braces. It stands for itself, and the step looks up the value.
    Secret(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Part {
    Text(String),
    Hole(Placeholder),
}

#[derive(Clone, Debug)]
pub struct Template {
    pub parts: Vec<Part>,
    pub span: Span,
}

/// The project's `[vars]`.
pub struct Vars {
    values: Map<String, Value>,
    /// By path. All uses share one value, which may be a long list.
    used: RefCell<BTreeMap<String, Arc<Value>>>,
}

/// What placeholders stand for in one node.
#[derive(Clone, Copy)]
pub struct Values<'a> {
    pub item: Option<Item<'a>>,
    /// The placeholders that are known only once the node runs.
    pub running: &'a [(Placeholder, Value)],
}

/// The value of one placeholder.
#[derive(Clone, Copy)]
pub enum Filling<'a> {
    Text(&'a str),
    Value(&'a Value),
}

impl Vars {
    pub fn of(merged: &Table) -> Result<Self> {
        let table = merged.get("vars").map(|vars| vars.table()).transpose()?;
        Ok(Self {
            values: table.map(document::to_json).unwrap_or_default(),
            used: RefCell::default(),
        })
    }

    pub fn names(&self) -> Vec<String> {
        self.values.keys().cloned().collect()
    }

    pub fn is_used(&self, name: &str) -> bool {
        self.used().iter().any(|used| used == name)
    }

    pub fn used(&self) -> Vec<String> {
        let used = self.used.borrow();
        let names = used.keys().filter_map(|path| path.split('.').next());
        BTreeSet::from_iter(names)
            .into_iter()
            .map(Into::into)
            .collect()
    }

    fn get(&self, path: &str, span: &Span) -> Result<Arc<Value>> {
        let mut keys = path.split('.');
        let value = self.values.get(keys.next().unwrap_or_default());
        let value = value.and_then(|value| keys.try_fold(value, Value::get));
        let value = value.map(|value| {
            let mut used = self.used.borrow_mut();
            let shared = used.entry(path.to_owned());
            Arc::clone(shared.or_insert_with(|| Arc::new(value.clone())))
        });
        value.ok_or_else(|| {
            span.error(format!("there is no variable `{path}`"))
                .hint(format!(
                    "declare it under [vars], or give --set vars.{path}=VALUE"
                ))
                .suggest(path, self.values.keys())
        })
    }
}

impl Placeholder {
    /// The placeholder with this text between its braces, if there is one.
    fn parse(name: &str, span: &Span, vars: &Vars) -> Result<Option<Self>> {
        Ok(Some(match name.split_once('.') {
            Some(("vars", path)) => Self::Known(name.into(), vars.get(path, span)?),
            Some(("item", field)) => Self::Field(field.trim().to_lowercase()),
            Some(("in", slot)) => Self::In(Some(slot.into())),
            Some(("secret", _)) => Self::Secret(format!("{{{name}}}")),
            Some(_) => return Ok(None),
            None => match name {
                "today" => Self::Known(name.into(), Arc::new(today().to_string().into())),
                "item" => Self::Item,
                "in" => Self::In(None),
                "out" => Self::Out,
                "dir" => Self::Dir,
                "dest" => Self::Dest,
                "root" => Self::Root,
                "threads" => Self::Threads,
                "previous" => Self::Previous,
                "state" => Self::State,
                _ => return Ok(None),
            },
        }))
    }

    /// The variable that a `{secret.NAME}` names.
    pub fn secret(&self) -> Option<&str> {
        match self {
            Self::Secret(text) => text.strip_prefix("{secret.")?.strip_suffix('}'),
            _ => None,
        }
    }

    pub fn is_per_item(&self) -> bool {
        matches!(self, Self::Item | Self::Field(_))
    }

    pub fn is_known_only_when_running(&self) -> bool {
        !self.is_per_item() && !matches!(self, Self::Known(..))
    }
}

pub fn today() -> jiff::civil::Date {
    jiff::ZonedDateTime::now().date()
}

/// The text between the braces.
impl fmt::Display for Placeholder {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::Field(field) => return write!(out, "item.{field}"),
            Self::In(Some(slot)) => return write!(out, "in.{slot}"),
            Self::Known(name, _) => name,
            Self::Item => "item",
            Self::In(None) => "in",
            Self::Out => "out",
            Self::Dir => "dir",
            Self::Dest => "dest",
            Self::Root => "root",
            Self::Threads => "threads",
            Self::Previous => "previous",
            Self::State => "state",
            Self::Secret(text) => text.trim_matches(['{', '}']),
        })
    }
}

impl Template {
    pub fn new(span: &Span) -> Self {
        Self {
            parts: Vec::new(),
            span: span.clone(),
        }
    }

    pub fn parse(text: &str, span: &Span, vars: &Vars) -> Result<Self> {
        let is_name = |c: char| c.is_alphanumeric() || "_-. ".contains(c);
        let mut template = Self::new(span);
        let mut rest = text;
        while let Some((before, after)) = rest.split_once('{') {
            template.push_text(before);
            let name = after.split(|c| !is_name(c)).next().unwrap_or_default();
            let tail = after[name.len()..]
                .strip_prefix('}')
                .filter(|_| !before.ends_with('$'));
            let is_doubled = text[..text.len() - after.len()].ends_with("{{")
                && tail.is_some_and(|tail| tail.starts_with('}'));
            let parsed = tail.map(|tail| (Placeholder::parse(name, span, vars), tail));
            rest = match parsed {
                None | Some((Ok(None), _)) => {
                    template.push_text("{");
                    after
                }
                // The outer braces stay as the literal ones.
                Some((_, tail)) if is_doubled => {
                    template.push_text(name);
                    tail
                }
                Some((placeholder, tail)) => {
                    template.parts.extend(placeholder?.map(Part::Hole));
                    tail
                }
            };
        }
        template.push_text(rest);
        Ok(template)
    }

    pub fn push_text(&mut self, text: &str) {
        match self.parts.last_mut() {
            Some(Part::Text(last)) => last.push_str(text),
            _ if text.is_empty() => {}
            _ => self.parts.push(Part::Text(text.to_owned())),
        }
    }

    /// Adds text in which nothing is a wildcard.
    pub fn push_value(&mut self, text: &str) {
        self.parts.push(Part::Hole(Placeholder::Known(
            String::new(),
            Arc::new(text.into()),
        )));
    }

    /// The text with its values put in, where `{item}` stays if there is no item.
    pub fn text_keeping_item(&self, values: Values) -> String {
        let kept = |hole: &Placeholder, text: &str| match (hole, values.item) {
            (Placeholder::Item, None) => "{item}".to_owned(),
            _ => text.to_owned(),
        };
        self.repeated(values, kept).join(" ")
    }

    pub fn placeholders(&self) -> impl Iterator<Item = &Placeholder> {
        self.parts.iter().filter_map(|part| match part {
            Part::Hole(placeholder) => Some(placeholder),
            Part::Text(_) => None,
        })
    }

    /// The placeholder that is the whole text.
    pub fn whole(&self) -> Option<&Placeholder> {
        match self.parts.as_slice() {
            [Part::Hole(placeholder)] => Some(placeholder),
            _ => None,
        }
    }

    /// The text, if it has no placeholder.
    pub fn literal(&self) -> Option<&str> {
        match self.parts.as_slice() {
            [] => Some(""),
            [Part::Text(text)] => Some(text),
            _ => None,
        }
    }

    pub fn is_per_item(&self) -> bool {
        self.placeholders().any(Placeholder::is_per_item)
    }

    pub fn allow_only_vars(&self, place: &str) -> Result<()> {
        self.refuse(place, |placeholder| {
            !matches!(placeholder, Placeholder::Known(..))
        })
    }

    pub fn refuse(&self, place: &str, is_refused: impl Fn(&Placeholder) -> bool) -> Result<()> {
        match self
            .placeholders()
            .find(|placeholder| is_refused(placeholder))
        {
            Some(name) => Err(self
                .span
                .error(format!("`{{{name}}}` has no value in {place}"))
                .hint(format!("write `{{{{{name}}}}}` to keep it as text"))),
            None => Ok(()),
        }
    }

    /// The text with its values put in. Lists are joined with spaces.
    pub fn text<'a>(&'a self, values: Values<'a>) -> Cow<'a, str> {
        let text_of = |part: &'a Part| match part {
            Part::Text(text) => Cow::from(text),
            Part::Hole(placeholder) => values.get(placeholder).text(),
        };
        match self.parts.as_slice() {
            [part] => text_of(part),
            parts => parts.iter().map(text_of).collect::<String>().into(),
        }
    }

    /// The lengths of the lists among its values.
    pub fn list_lengths<'a>(&'a self, values: Values<'a>) -> impl Iterator<Item = usize> {
        self.placeholders()
            .filter_map(move |hole| match values.get(hole) {
                Filling::Value(Value::Array(list)) => Some(list.len()),
                _ => None,
            })
    }

    /// Refuses a text that [`Self::repeated`] would make too many of.
    pub fn check_combinations(&self, values: Values) -> Result<()> {
        let lengths = || self.list_lengths(values).filter(|&length| length > 1);
        if lengths().count() < 2 || lengths().fold(1, usize::saturating_mul) <= MAX_COMBINATIONS {
            return Ok(());
        }
        let message = format!("the lists in this have more than {MAX_COMBINATIONS} combinations");
        let hint = "it is repeated for every combination of their entries; use one list at a time";
        Err(self.span.error(message).hint(hint))
    }

    /// The text once for each entry of the lists in it. `escape` gets every value.
    pub fn repeated(
        &self,
        values: Values,
        escape: impl Fn(&Placeholder, &str) -> String,
    ) -> Vec<String> {
        let mut texts = vec![String::new()];
        for part in &self.parts {
            let endings = match part {
                Part::Text(text) => vec![text.clone()],
                Part::Hole(hole) => values
                    .get(hole)
                    .entries()
                    .map(|text| escape(hole, &text))
                    .collect(),
            };
            let continued = |start: &String| {
                endings
                    .iter()
                    .map(|end| format!("{start}{end}"))
                    .collect::<Vec<_>>()
            };
            texts = texts.iter().flat_map(continued).collect();
        }
        texts
    }

    /// The text once for each entry of the lists in it.
    pub fn words(&self, values: Values) -> Vec<String> {
        self.repeated(values, |_, text| text.to_owned())
    }
}

impl<'a> Values<'a> {
    pub const NONE: Self = Self::of(None);

    pub const fn of(item: Option<Item<'a>>) -> Self {
        Self { item, running: &[] }
    }

    pub fn get(self, placeholder: &'a Placeholder) -> Filling<'a> {
        let filling = match placeholder {
            Placeholder::Known(_, value) => Some(Filling::Value(value)),
            Placeholder::Secret(text) => Some(Filling::Text(text)),
            Placeholder::Item => self.item.map(|item| Filling::Text(item.name())),
            Placeholder::Field(field) => self.item.and_then(|item| item.field(field)),
            _ => {
                let running = self.running.iter().find(|(known, _)| known == placeholder);
                running.map(|(_, value)| Filling::Value(value))
            }
        };
        filling.unwrap_or(Filling::Text(""))
    }
}

impl<'a> Filling<'a> {
    pub fn text(self) -> Cow<'a, str> {
        match self {
            Self::Text(text) => text.into(),
            Self::Value(Value::String(text)) => text.into(),
            Self::Value(Value::Null) => "".into(),
            Self::Value(Value::Array(_)) => self.entries().collect::<Vec<_>>().join(" ").into(),
            Self::Value(other) => other.to_string().into(),
        }
    }

    /// The entries of a list, or else the one value.
    pub fn entries(self) -> impl Iterator<Item = Cow<'a, str>> {
        let (single, list) = match self {
            Self::Value(Value::Array(list)) => (None, list.as_slice()),
            other => (Some(other), &[][..]),
        };
        single
            .into_iter()
            .chain(list.iter().map(Self::Value))
            .map(Self::text)
    }

    pub fn to_json(self) -> Value {
        match self {
            Self::Text(text) => text.into(),
            Self::Value(value) => value.clone(),
        }
    }
}
