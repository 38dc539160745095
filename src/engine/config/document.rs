//! TOML with the place of every value, and the merging of one file over another.

use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::Value;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::advice;
use crate::engine::error::{Error, Result, SourceFile, Span};

pub type Table = IndexMap<String, Entry>;

/// A value and where it was written.
#[derive(Clone, Debug)]
pub struct Entry {
    pub content: Content,
    pub span: Span,
    /// Where its key was written; for an entry of a list, the value's own place.
    pub key_span: Span,
}

#[derive(Clone, Debug)]
pub enum Content {
    Scalar(Value),
    List(Vec<Entry>),
    Table(Table),
}

pub fn parse(name: String, text: String) -> Result<Table> {
    let file = Arc::new(SourceFile { name, text });
    let table = DeTable::parse(&file.text).map_err(|cause| {
        let range = cause.span().unwrap_or(0..0);
        let advice = advice::for_syntax(&file.text, range.start, cause.message());
        Span {
            file: file.clone(),
            range,
        }
        .error(cause.message().trim_end())
        .prefer(advice)
    })?;
    convert_table(table.into_inner(), &file)
}

fn convert_table(table: DeTable, file: &Arc<SourceFile>) -> Result<Table> {
    let entries = table.into_iter().map(|(key, value)| {
        let mut entry = convert(value, file)?;
        entry.key_span.range = key.span();
        Ok((key.into_inner().into_owned(), entry))
    });
    entries.collect()
}

fn convert(value: Spanned<DeValue>, file: &Arc<SourceFile>) -> Result<Entry> {
    let span = Span {
        file: file.clone(),
        range: value.span(),
    };
    let number = |value: Option<serde_json::Number>| {
        let value = value.ok_or_else(|| span.error("this number is out of range"))?;
        Ok::<_, Error>(Content::Scalar(value.into()))
    };
    let content = match value.into_inner() {
        DeValue::String(text) => Content::Scalar(text.into()),
        DeValue::Boolean(flag) => Content::Scalar(flag.into()),
        DeValue::Datetime(date) => Content::Scalar(date.to_string().into()),
        DeValue::Integer(digits) => number(
            i64::from_str_radix(digits.as_str(), digits.radix())
                .ok()
                .map(Into::into),
        )?,
        DeValue::Float(digits) => number(
            digits
                .as_str()
                .parse()
                .ok()
                .and_then(serde_json::Number::from_f64),
        )?,
        DeValue::Array(list) => {
            let entries = list.into_iter().map(|value| convert(value, file));
            Content::List(entries.collect::<Result<_>>()?)
        }
        DeValue::Table(table) => Content::Table(convert_table(table, file)?),
    };
    Ok(Entry {
        content,
        key_span: span.clone(),
        span,
    })
}

/// Merges `later` into `table`: tables key by key, and anything else by replacing it.
pub fn merge(table: &mut Table, later: Table) {
    for (key, entry) in later {
        match (
            table.get_mut(&key).map(|old| &mut old.content),
            entry.content,
        ) {
            (Some(Content::Table(old)), Content::Table(new)) => merge(old, new),
            (_, content) => drop(table.insert(key, Entry { content, ..entry })),
        }
    }
}

/// Refuses a key that is not `known`. `place` completes "unknown key `x` ...".
pub fn check_keys(table: &Table, known: &[impl AsRef<str>], place: &str) -> Result<()> {
    match table
        .iter()
        .find(|(key, _)| known.iter().all(|it| it.as_ref() != *key))
    {
        Some((key, entry)) => Err(entry
            .key_span
            .error(format!("unknown key `{key}` {place}"))
            .suggest(key, known)
            .prefer(advice::for_key(key, entry, |name| {
                known.iter().any(|it| it.as_ref() == name)
            }))),
        None => Ok(()),
    }
}

pub fn to_json(table: &Table) -> serde_json::Map<String, Value> {
    table
        .iter()
        .map(|(key, entry)| (key.clone(), entry.to_json()))
        .collect()
}

impl Entry {
    pub fn to_json(&self) -> Value {
        match &self.content {
            Content::Scalar(value) => value.clone(),
            Content::List(list) => list.iter().map(Self::to_json).collect(),
            Content::Table(table) => to_json(table).into(),
        }
    }

    pub fn as_table(&self) -> Option<&Table> {
        match &self.content {
            Content::Table(table) => Some(table),
            _ => None,
        }
    }

    pub fn table(&self) -> Result<&Table> {
        self.as_table().ok_or_else(|| self.expected("a table"))
    }

    pub fn text(&self) -> Result<&str> {
        match &self.content {
            Content::Scalar(Value::String(text)) => Ok(text),
            _ => Err(self.expected("text in quotes")),
        }
    }

    /// The entries of a list, or else this one.
    pub fn one_or_many(&self) -> &[Entry] {
        match &self.content {
            Content::List(list) => list,
            _ => std::slice::from_ref(self),
        }
    }

    pub fn expected(&self, what: &str) -> Error {
        let found = match &self.content {
            Content::Scalar(Value::String(_)) => "text",
            Content::Scalar(Value::Bool(_)) => "true or false",
            Content::Scalar(_) => "a number",
            Content::List(_) => "a list",
            Content::Table(_) => "a table",
        };
        self.span.error(format!("expected {what}, found {found}"))
    }
}
