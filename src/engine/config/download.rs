//! `url` on a rule or as an input: short for an ordinary rule with the step `download`.

use std::path::Path;

use serde_json::{Value, json};

use super::document::{Content, Entry, Table};
use super::setting::{Expression, Setting};
use super::spec::Spec;
use super::template::{Part, Placeholder, Template, Values, Vars};
use crate::engine::error::{Result, Span};
use crate::formats::address::{self, Address};

pub const STEP: &str = "download";

const REFRESH: &str = "1h";
/// How many downloads from one host run at once.
const PER_HOST: u32 = 4;

/// The step's options: those in `with`, and what the step needs of the build.
pub fn options(url: &Entry, with: Option<&Entry>, vars: &Vars) -> Result<Expression> {
    let hole = |placeholder| {
        Expression::Text(Template {
            parts: vec![Part::Hole(placeholder)],
            span: url.span.clone(),
        })
    };
    let mut tables = vec![Expression::Table(vec![
        ("url".into(), sources(url, vars)?),
        ("out".into(), hole(Placeholder::Out)),
        ("previous".into(), hole(Placeholder::Previous)),
        ("state".into(), hole(Placeholder::State)),
    ])];
    tables.extend(with.map(|with| Expression::parse(with, vars)).transpose()?);
    Ok(Expression::Derived(tables, |tables| match tables {
        [Some(Value::Object(own)), Some(Value::Object(with))] => {
            Some(with.clone().into_iter().chain(own.clone()).collect())
        }
        _ => tables.iter().flatten().next_back().cloned(),
    }))
}

fn sources(url: &Entry, vars: &Vars) -> Result<Expression> {
    if url.one_or_many().is_empty() {
        return Err(url.span.error("this names no URL"));
    }
    for entry in url.one_or_many() {
        let template = Template::parse(entry.text()?, &entry.span, vars)?;
        template.refuse("`url`", |hole| {
            hole.is_known_only_when_running() && hole.secret().is_none()
        })?;
        // A bad URL in one row of a list fails that item alone.
        if template
            .literal()
            .is_some_and(|text| Address::of(text).is_none())
        {
            let error = entry.span.error("this is not a URL that mimport can fetch");
            return Err(error.hint("start it with https://, http:// or s3://"));
        }
    }
    Expression::parse(url, vars)
}

/// Of mirrors, the first names the file and the pool.
fn first_url(urls: Option<&Value>) -> &str {
    let first = urls.map(|urls| urls.get(0).unwrap_or(urls));
    first.and_then(Value::as_str).unwrap_or_default()
}

/// Fills in the keys that a download leaves out. An item whose own command replaces the rule's
/// `url` gets them too, or it would never be fetched again.
pub fn add_defaults(spec: &mut Spec, url: &Entry, vars: &Vars) -> Result<()> {
    let sources = sources(url, vars)?;
    let written = |key: &str| match spec.written.get(key) {
        Some(entry) => Ok((Expression::parse(entry, vars)?, entry.span.clone())),
        None => Result::Ok((Expression::Constant(Value::Null), url.span.clone())),
    };
    let ((pool, pool_span), (threads, threads_span)) = (written("pool")?, written("threads")?);
    let ((refresh, refresh_span), (with, _)) = (written("refresh")?, written("with")?);
    let sha256 = Expression::Derived(vec![with], |with| with[0].as_ref()?.get("sha256").cloned());

    let pool = Expression::Derived(vec![pool, sources.clone()], |values| {
        let host = Address::of(first_url(values[1].as_ref())).map_or("", |url| url.host);
        let mut pool = given(&values[0]).unwrap_or_else(|| json!({}));
        if let Some(pool) = pool.as_object_mut().filter(|it| !it.contains_key("name")) {
            pool.insert("name".into(), host.to_lowercase().into());
            pool.entry("size").or_insert(PER_HOST.into());
        }
        Some(pool)
    });
    let threads = Expression::Derived(vec![threads], |values| given(&values[0]).or(Some(0.into())));
    let refresh = Expression::Derived(vec![refresh, sha256], |values| {
        given(&values[0]).or_else(|| values[1].is_none().then(|| REFRESH.into()))
    });
    spec.pool = Setting::of(pool, pool_span)?;
    spec.threads = Setting::of(threads, threads_span)?;
    spec.refresh = Setting::of(refresh, refresh_span)?;

    // The name of the file depends on these, even where a command does not.
    for hole in sources
        .templates()
        .into_iter()
        .flat_map(Template::placeholders)
    {
        if !spec.used.contains(hole) && !hole.is_known_only_when_running() {
            spec.used.push(hole.clone());
        }
    }
    spec.default_out = Some(Expression::Derived(vec![sources], |urls| {
        address::output_name(first_url(urls[0].as_ref())).map(Value::from)
    }));
    spec.is_remote = true;
    Ok(())
}

fn given(value: &Option<Value>) -> Option<Value> {
    value.clone().filter(|value| !value.is_null())
}

/// Turns the inputs that are URLs into rules. A list of them gives a rule with items, and so does a
/// single download that another rule takes by its items, as the packs do with `timetables`.
pub fn rewrite_inputs(merged: &mut Table, vars: &Vars) -> Result<()> {
    let mut downloads = Table::new();
    if let Some(Content::Table(inputs)) = merged.get_mut("inputs").map(|it| &mut it.content) {
        for (name, entry) in inputs.iter() {
            downloads.extend(rule_for(entry, vars)?.map(|rule| (name.clone(), rule)));
        }
        inputs.retain(|name, _| !downloads.contains_key(name));
    }
    if let Some(first) = downloads.values().next() {
        let empty = table([], &first.span);
        merged.entry("rules".into()).or_insert(empty);
    }
    let Some(Content::Table(rules)) = merged.get_mut("rules").map(|it| &mut it.content) else {
        return Ok(());
    };
    downloads.append(rules);
    *rules = downloads;
    for index in 0..rules.len() {
        let (name, rule) = rules.get_index(index).expect("it is below the length");
        let keys = rule.as_table().filter(|keys| !keys.contains_key("each"));
        let Some(url) = keys.and_then(|keys| keys.get("url")) else {
            continue;
        };
        if rules.values().any(|rule| takes_items_of(name, rule)) {
            let urls = sources(url, vars)?.evaluate(Values::NONE);
            let name = text(&item_name(first_url(urls.as_ref())), &url.span);
            let each = entry(Content::List(vec![name]), &url.span);
            if let Content::Table(keys) = &mut rules[index].content {
                keys.insert("each".into(), each);
            }
        }
    }
    Ok(())
}

/// The rule that an input stands for, if it names URLs.
fn rule_for(input: &Entry, vars: &Vars) -> Result<Option<Entry>> {
    let value = Expression::parse(input, vars)?.evaluate(Values::NONE);
    let is_url = |value: &Value| {
        let text = value.as_str().unwrap_or_default();
        Address::of(text).is_some() || text.starts_with("{secret.")
    };
    let span = &input.span;
    let mut rule = match value {
        Some(url) if is_url(&url) => table([("url", input.clone())], span),
        Some(Value::Array(urls)) if !urls.is_empty() && urls.iter().all(is_url) => {
            let urls = urls.iter().filter_map(Value::as_str);
            let mut items = Table::new();
            for url in urls {
                let name = item_name(url);
                let keys = table([("url", text(url, span))], span);
                if items.insert(name.clone(), keys).is_some() {
                    let error =
                        span.error(format!("two of these URLs give an item named `{name}`"));
                    return Err(error.hint(
                        "name them in a rule: each = [{ name = \"a\", url = \"...\" }, ...] and url = \"{item.url}\"",
                    ));
                }
            }
            let names = items.keys().map(|name| text(name, span)).collect();
            let first = items[0].table()?["url"].clone();
            let (each, items) = (Content::List(names), Content::Table(items));
            let keys = [
                ("each", entry(each, span)),
                ("url", first),
                ("items", entry(items, span)),
            ];
            table(keys, span)
        }
        Some(Value::Array(list)) if list.iter().any(is_url) => {
            let error = span.error("an input takes either paths or URLs, not both");
            return Err(error.hint(
                "make it a rule with `each` and `url`, in which the items on disk have a `run` such as \"cp FILE {out}\"",
            ));
        }
        _ => return Ok(None),
    };
    rule.key_span = input.key_span.clone();
    Ok(Some(rule))
}

/// As for the files of an input: the file name less its extension, or the name of the folder.
fn item_name(url: &str) -> String {
    let Some(name) = address::output_name(url) else {
        return address::file_name(url.trim().trim_end_matches('/'));
    };
    let stem = Path::new(&name).file_stem().unwrap_or_default();
    stem.to_string_lossy().into_owned()
}

fn takes_items_of(name: &str, rule: &Entry) -> bool {
    fn names_an_item(start: &str, entry: &Entry) -> bool {
        match &entry.content {
            Content::Scalar(value) => value.as_str().is_some_and(|it| it.starts_with(start)),
            Content::List(list) => list.iter().any(|it| names_an_item(start, it)),
            Content::Table(table) => table.values().any(|it| names_an_item(start, it)),
        }
    }
    let each = rule
        .as_table()
        .and_then(|keys| keys.get("each")?.text().ok());
    let source = each.and_then(|each| each.trim_end_matches('?').strip_prefix('@'));
    source == Some(name) || names_an_item(&format!("@{name}/"), rule)
}

fn entry(content: Content, span: &Span) -> Entry {
    Entry {
        content,
        span: span.clone(),
        key_span: span.clone(),
    }
}

fn text(text: &str, span: &Span) -> Entry {
    entry(Content::Scalar(text.into()), span)
}

fn table<const N: usize>(keys: [(&str, Entry); N], span: &Span) -> Entry {
    let keys = keys.map(|(key, entry)| (key.to_owned(), entry));
    entry(Content::Table(keys.into()), span)
}
