//! A key's value with its placeholders, and the types that keys take.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::document::{Content, Entry};
use super::template::{Filling, Placeholder, Template, Values, Vars};
use crate::engine::error::{Result, Span};

/// Any TOML value whose texts may hold placeholders.
#[derive(Clone, Debug)]
pub enum Expression {
    Constant(Value),
    Text(Template),
    List(Vec<Expression>),
    Table(Vec<(String, Expression)>),
    /// What a function makes of the values of others: for defaults that follow from other keys.
    Derived(Vec<Expression>, fn(&[Option<Value>]) -> Option<Value>),
}

impl Expression {
    pub fn parse(entry: &Entry, vars: &Vars) -> Result<Self> {
        Ok(match &entry.content {
            Content::Scalar(Value::String(text)) => {
                Self::Text(Template::parse(text, &entry.span, vars)?)
            }
            Content::Scalar(value) => Self::Constant(value.clone()),
            Content::List(list) => Self::List(
                list.iter()
                    .map(|entry| Self::parse(entry, vars))
                    .collect::<Result<_>>()?,
            ),
            Content::Table(table) => {
                let entries = table
                    .iter()
                    .map(|(key, entry)| Ok((key.clone(), Self::parse(entry, vars)?)));
                Self::Table(entries.collect::<Result<_>>()?)
            }
        })
    }

    pub fn templates(&self) -> Vec<&Template> {
        match self {
            Self::Constant(_) => Vec::new(),
            Self::Text(template) => vec![template],
            Self::List(list) | Self::Derived(list, _) => {
                list.iter().flat_map(Self::templates).collect()
            }
            Self::Table(table) => table
                .iter()
                .flat_map(|(_, value)| value.templates())
                .collect(),
        }
    }

    /// The value, or none if it is a field that is empty or absent.
    pub fn evaluate(&self, values: Values) -> Option<Value> {
        match self {
            Self::Constant(value) => Some(value.clone()),
            Self::Text(template) => match template.whole() {
                Some(placeholder) => {
                    let value = values.get(placeholder).to_json();
                    let is_empty = value.is_null() || value == "";
                    (!is_empty || !placeholder.is_per_item()).then_some(value)
                }
                None => Some(template.text(values).into()),
            },
            Self::List(list) => {
                let spliced = list
                    .iter()
                    .flat_map(|entry| match (entry, entry.evaluate(values)) {
                        (Self::Text(_), Some(Value::Array(entries))) => entries,
                        (_, value) => Vec::from_iter(value),
                    });
                Some(spliced.collect())
            }
            Self::Table(table) => {
                let entries = table
                    .iter()
                    .filter_map(|(key, value)| Some((key.clone(), value.evaluate(values)?)));
                Some(Value::Object(entries.collect()))
            }
            Self::Derived(list, derive) => {
                derive(&Vec::from_iter(list.iter().map(|it| it.evaluate(values))))
            }
        }
    }
}

/// A type that a key takes. Text is always accepted, since a CSV field is nothing else.
pub trait Typed: Clone + Sized {
    const EXPECTED: &str;
    fn read(value: &Value) -> Option<Self>;
}

/// One key of a rule, which may differ from item to item.
#[derive(Debug)]
pub enum Setting<T> {
    Fixed(Option<T>),
    PerItem(Expression, Span),
}

impl<T: Typed> Setting<T> {
    pub fn parse(entry: Option<&Entry>, vars: &Vars) -> Result<Self> {
        let Some(entry) = entry else {
            return Ok(Self::Fixed(None));
        };
        let expression = Expression::parse(entry, vars)?;
        for template in expression.templates() {
            template.refuse("this key", Placeholder::is_known_only_when_running)?;
        }
        Self::of(expression, entry.span.clone())
    }

    pub fn of(expression: Expression, span: Span) -> Result<Self> {
        let templates = expression.templates();
        let is_per_item = templates.iter().any(|template| template.is_per_item());
        let setting = Self::PerItem(expression, span);
        Ok(if is_per_item {
            setting
        } else {
            Self::Fixed(setting.get(Values::NONE)?)
        })
    }

    /// The value of a key that has no item.
    pub fn constant(entry: Option<&Entry>, vars: &Vars) -> Result<Option<T>> {
        match Self::parse(entry, vars)? {
            Self::Fixed(value) => Ok(value),
            Self::PerItem(_, span) => Err(span.error("there is no item here")),
        }
    }

    pub fn get(&self, values: Values) -> Result<Option<T>> {
        match self {
            Self::Fixed(value) => Ok(value.clone()),
            Self::PerItem(expression, span) => {
                let read = |value: Value| {
                    T::read(&value).ok_or_else(|| {
                        span.error(format!("expected {}, found {value}", T::EXPECTED))
                    })
                };
                expression.evaluate(values).map(read).transpose()
            }
        }
    }
}

fn scalar(value: &Value) -> Option<String> {
    (!value.is_array() && !value.is_object()).then(|| Filling::Value(value).text().into_owned())
}

impl Typed for String {
    const EXPECTED: &str = "text";
    fn read(value: &Value) -> Option<Self> {
        scalar(value)
    }
}

impl Typed for bool {
    const EXPECTED: &str = "true or false";
    fn read(value: &Value) -> Option<Self> {
        match scalar(value)?.to_lowercase().as_str() {
            "true" | "yes" | "1" => Some(true),
            "false" | "no" | "0" => Some(false),
            _ => None,
        }
    }
}

impl Typed for u32 {
    const EXPECTED: &str = "a whole number";
    fn read(value: &Value) -> Option<Self> {
        scalar(value)?.parse().ok()
    }
}

impl Typed for Duration {
    const EXPECTED: &str = "a duration such as \"90s\", \"2h\" or \"7d\"";
    fn read(value: &Value) -> Option<Self> {
        humantime::parse_duration(&scalar(value)?).ok()
    }
}

impl Typed for bytesize::ByteSize {
    const EXPECTED: &str = "a size such as \"512MiB\" or \"4GiB\"";
    fn read(value: &Value) -> Option<Self> {
        scalar(value)?.parse().ok()
    }
}

/// An amount of memory, in bytes.
#[derive(Clone, Copy, Debug)]
pub struct Memory(pub u64);

impl std::str::FromStr for Memory {
    type Err = String;

    /// A small bare number was meant in some larger unit, and nobody knows which.
    fn from_str(text: &str) -> std::result::Result<Self, String> {
        let lacks_unit = text
            .trim()
            .parse::<f64>()
            .is_ok_and(|number| number > 0.0 && number < 1e6);
        let size = text
            .parse::<bytesize::ByteSize>()
            .ok()
            .filter(|_| !lacks_unit);
        size.map(|size| Self(size.0))
            .ok_or_else(|| format!("expected {}", Self::EXPECTED))
    }
}

impl Typed for Memory {
    const EXPECTED: &str = "a size with its unit, such as \"4GiB\"";
    fn read(value: &Value) -> Option<Self> {
        scalar(value)?.parse().ok()
    }
}

impl Typed for regex_lite::Regex {
    const EXPECTED: &str =
        "a regular expression with a group for the percentage, such as '(\\d+)%'";
    fn read(value: &Value) -> Option<Self> {
        Self::new(value.as_str()?)
            .ok()
            .filter(|regex| regex.captures_len() > 1)
    }
}

/// The cores that a node asks for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Threads {
    Count(u32),
    /// An even share of those that are free when it starts.
    Auto,
}

impl Typed for Threads {
    const EXPECTED: &str = "a whole number, \"all\" or \"auto\"";
    fn read(value: &Value) -> Option<Self> {
        match value.as_str() {
            Some("all") => Some(Self::Count(u32::MAX)),
            Some("auto") => Some(Self::Auto),
            _ => u32::read(value).map(Self::Count),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Pool {
    pub name: String,
    pub size: u32,
}

impl Typed for Pool {
    const EXPECTED: &str = "{ name = \"...\", size = N } with a size of at least 1";
    fn read(value: &Value) -> Option<Self> {
        let Some(table) = value.as_object() else {
            return Some(Self {
                name: value.as_str()?.to_owned(),
                size: 1,
            });
        };
        table
            .keys()
            .all(|key| super::keys::POOL.iter().any(|known| known.name == key))
            .then_some(())?;
        Some(Self {
            name: table.get("name").map_or(Some(String::new()), scalar)?,
            size: table
                .get("size")
                .map_or(Some(1), u32::read)
                .filter(|&size| size > 0)?,
        })
    }
}

/// How long a node stays fresh; `"always"` is zero.
#[derive(Clone, Copy, Debug)]
pub struct Refresh(pub Duration);

impl Refresh {
    /// A tenth less, so that a daily job with "1d" never finds it a few seconds too young.
    pub fn lifetime(self) -> Duration {
        self.0 - self.0 / 10
    }
}

impl Typed for Refresh {
    const EXPECTED: &str = "\"always\" or a duration such as \"12h\" or \"7d\"";
    fn read(value: &Value) -> Option<Self> {
        if value == "always" {
            Some(Self(Duration::ZERO))
        } else {
            Duration::read(value).map(Self)
        }
    }
}

/// How much of a large file its fingerprint covers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Coverage {
    #[default]
    Full,
    Head,
}

impl Typed for Coverage {
    const EXPECTED: &str = "\"full\" or \"head\"";
    fn read(value: &Value) -> Option<Self> {
        match value.as_str()? {
            "full" => Some(Self::Full),
            "head" => Some(Self::Head),
            _ => None,
        }
    }
}

/// An entry of `env`: a variable that is set, or else passed on.
#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    pub value: Option<String>,
}

impl Typed for Vec<Variable> {
    const EXPECTED: &str = "a list such as [\"JAVA_OPTS\", \"TZ=UTC\"]";
    fn read(value: &Value) -> Option<Self> {
        let variable = |entry: &Value| {
            let text = entry.as_str()?;
            let (name, value) = text
                .split_once('=')
                .map_or((text, None), |(name, value)| (name, Some(value)));
            is_variable_name(name).then(|| Variable {
                name: name.into(),
                value: value.map(Into::into),
            })
        };
        entries(value).iter().map(variable).collect()
    }
}

/// The names in `secrets`.
#[derive(Clone, Debug, Default)]
pub struct Secrets(pub Vec<String>);

impl Typed for Secrets {
    const EXPECTED: &str = "a list of variable names, such as [\"API_KEY\"]";
    fn read(value: &Value) -> Option<Self> {
        let name = |entry: &Value| {
            entry
                .as_str()
                .filter(|name| is_variable_name(name))
                .map(String::from)
        };
        entries(value)
            .iter()
            .map(name)
            .collect::<Option<_>>()
            .map(Self)
    }
}

fn entries(value: &Value) -> &[Value] {
    value
        .as_array()
        .map_or(std::slice::from_ref(value), Vec::as_slice)
}

fn is_variable_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
