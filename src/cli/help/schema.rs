//! `mimport schema`: a JSON Schema for import.toml.

use std::io::Write;

use anyhow::Result;
use serde_json::{Map, Value, json};

use crate::cli::output;
use crate::engine::bundled_step_rules;
use crate::engine::keys::{self, Key, Shape};
use crate::steps::{self, Step};

pub fn run() -> Result<()> {
    let mut schema = table(keys::TOP);
    schema["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    schema["title"] = "import.toml".into();
    schema["definitions"] = json!({
        "rule": rule(),
        "placeholder": {"type": "string", "pattern": "\\{[a-z]+[^{}]*\\}"},
    });
    for step in steps::ALL {
        let own = definition(&format!("with-{}", step.name));
        let items = json!({"additionalProperties": {"if": has_no_action(), "then": own}});
        let keys = json!({"properties": {"with": options(step), "items": items}});
        schema["definitions"][format!("with-{}", step.name)] = keys;
    }
    // A rule that adds to a pack's has that rule's step.
    for (rule, step) in bundled_step_rules() {
        let parts = ["rule", &format!("with-{step}")].map(definition);
        let cases = json!([parts[0], {"if": has_no_action(), "then": parts[1]}]);
        schema["properties"]["rules"]["properties"][rule] = json!({"allOf": cases});
    }
    Ok(output::print(|out| writeln!(out, "{schema:#}"))?)
}

fn definition(name: &str) -> Value {
    json!({"$ref": format!("#/definitions/{name}")})
}

fn has_no_action() -> Value {
    json!({"properties": {"run": false, "step": false, "url": false}})
}

fn rule() -> Value {
    let mut rule = table(keys::RULE);
    let names = steps::ALL
        .iter()
        .map(|it| json!({"const": it.name, "description": it.about}));
    rule["properties"]["step"]["anyOf"] = or_placeholder(names);
    let cases = steps::ALL.iter().map(|step| {
        let named = json!({"required": ["step"], "properties": {"step": {"const": step.name}}});
        let is_used = match step.name {
            "download" => json!({"anyOf": [named, {"required": ["url"]}]}),
            _ => named,
        };
        let options = definition(&format!("with-{}", step.name));
        json!({"if": is_used, "then": {"allOf": [options, {"properties": {"in": inputs(step)}}]}})
    });
    rule["allOf"] = cases.collect();
    rule
}

/// No option is required, as an included file may have set it.
fn options(step: &Step) -> Value {
    let options = (step.options)().into_iter().map(|option| {
        let mut schema =
            json!({"description": option.about, "anyOf": or_placeholder([option.schema])});
        if let Some(default) = option.default {
            schema["default"] = default;
        }
        (option.name, schema)
    });
    closed(options.collect())
}

fn inputs(step: &Step) -> Value {
    let input = |&name: &&str| {
        (
            name.to_owned(),
            json!({"description": steps::about_input(name)}),
        )
    };
    closed(step.inputs.iter().map(input).collect())
}

/// A table of these keys and no others. It says nothing of a value that is no table.
fn closed(properties: Map<String, Value>) -> Value {
    json!({"properties": properties, "additionalProperties": false})
}

/// A placeholder that is the whole string can stand for a value of any type.
fn or_placeholder(choices: impl IntoIterator<Item = Value>) -> Value {
    let placeholder = definition("placeholder");
    choices.into_iter().chain([placeholder]).collect()
}

fn table(keys: &[Key]) -> Value {
    let property = |key: &Key| {
        let mut schema = match key.shape {
            Shape::Text | Shape::Table(_) | Shape::Named(Shape::Rule) => value(key.shape),
            other => json!({"anyOf": or_placeholder([value(other)])}),
        };
        schema["description"] = key.about.into();
        (key.name.to_owned(), schema)
    };
    let mut schema = closed(keys.iter().map(property).collect());
    schema["type"] = "object".into();
    schema
}

fn value(shape: Shape) -> Value {
    match shape {
        Shape::Any => json!({}),
        Shape::Text => json!({"type": "string"}),
        Shape::Flag => json!({"type": "boolean"}),
        Shape::Count => json!({"type": "integer", "minimum": 0}),
        Shape::Words(words) => json!({"enum": words}),
        Shape::List(&entry) => json!({"type": "array", "items": value(entry)}),
        Shape::Table(keys) => table(keys),
        Shape::Named(&entry) => json!({"type": "object", "additionalProperties": value(entry)}),
        Shape::Either(shapes) => {
            json!({"anyOf": Value::from_iter(shapes.iter().copied().map(value))})
        }
        Shape::Rule => definition("rule"),
    }
}
