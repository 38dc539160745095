//! The keys of a rule, or of one of its items with its overrides.

use std::time::Duration;

use regex_lite::Regex;
use serde_json::Value;

use super::action::{Action, StepInfo};
use super::document::{self, Content, Entry, Table};
use super::guards::{Check, Tolerance};
use super::reference::{Reference, Symbols, Target};
use super::runner::{Placement, Runner};
use super::setting::{Expression, Memory, Pool, Refresh, Secrets, Setting, Threads, Variable};
use super::template::{Filling, Part, Placeholder, Template, Values, Vars};
use crate::engine::error::{Error, Result, Span};
use crate::engine::store::layout;
use crate::formats::request::UNNAMED_INPUT;

#[derive(Debug)]
pub struct Spec {
    /// The merged keys as they were written.
    pub written: Table,
    /// The names in `in`, in order.
    pub slots: Vec<String>,
    pub dependencies: Vec<Dependency>,
    pub action: Action,
    out: Vec<Template>,
    /// The name of the one output where `out` gives none.
    pub default_out: Option<Expression>,
    /// Whether it needs the network, so that it does not run offline.
    pub is_remote: bool,
    pub tools: Vec<Template>,
    pub depfile: Option<Template>,
    pub env: Setting<Vec<Variable>>,
    pub secrets: Setting<Secrets>,
    pub threads: Setting<Threads>,
    pub memory: Setting<Memory>,
    pub pool: Setting<Pool>,
    pub timeout: Setting<Duration>,
    pub retries: Setting<u32>,
    pub runner: Setting<Runner>,
    pub slurm: Placement,
    pub progress: Setting<Regex>,
    pub refresh: Setting<Refresh>,
    pub check: Check,
    pub tolerate: Option<Tolerance>,
    pub required: Setting<bool>,
    pub manual: Setting<bool>,
    pub skip: Setting<bool>,
    pub description: Setting<String>,
    /// The placeholders that reach the command or name its outputs, once each.
    pub used: Vec<Placeholder>,
    /// Every `{item}` and `{item.FIELD}`, in any key.
    pub per_item: Vec<(Placeholder, Span)>,
    /// Whether [`Spec::check_item`] has anything to test.
    pub has_item_settings: bool,
}

#[derive(Debug)]
pub struct Dependency {
    pub role: Role,
    pub reference: Reference,
    pub is_per_item: bool,
}

#[derive(Debug)]
pub enum Role {
    /// Part of `in`, under this name.
    In(String),
    /// Copied to this place in the folder, or else to the folder itself.
    StartFrom(Option<Template>),
    After,
}

/// What a rule's keys are read against.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub vars: &'a Vars,
    pub symbols: &'a Symbols,
    pub steps: &'a [StepInfo],
}

impl Spec {
    pub fn parse(written: Table, scope: Scope) -> Result<Self> {
        let vars = scope.vars;
        let mut written = written;
        for (_, entry) in written
            .iter_mut()
            .filter(|(key, _)| ["in", "start_from"].contains(&key.as_str()))
        {
            spread_table(entry, vars)?;
        }
        let key = |name: &str| written.get(name);
        let templates = |name: &str| -> Result<Vec<Template>> {
            let entries = key(name).map_or(&[][..], Entry::one_or_many);
            entries
                .iter()
                .map(|entry| Template::parse(entry.text()?, &entry.span, vars))
                .collect()
        };
        key("depfile").map(Entry::text).transpose()?;
        let mut spec = Self {
            slots: match key("in").and_then(Entry::as_table) {
                Some(table) => table.keys().cloned().collect(),
                None => vec![UNNAMED_INPUT.to_owned()],
            },
            dependencies: dependencies(&written, scope)?,
            action: Action::parse(&written, vars, scope.steps)?,
            out: templates("out")?,
            default_out: None,
            is_remote: false,
            tools: templates("tools")?,
            depfile: templates("depfile")?.pop(),
            env: Setting::parse(key("env"), vars)?,
            secrets: Setting::parse(key("secrets"), vars)?,
            threads: Setting::parse(key("threads"), vars)?,
            memory: Setting::parse(key("memory"), vars)?,
            pool: Setting::parse(key("pool"), vars)?,
            timeout: Setting::parse(key("timeout"), vars)?,
            retries: Setting::parse(key("retries"), vars)?,
            runner: Setting::parse(key("runner"), vars)?,
            slurm: Placement::of_rule(key("slurm"), vars)?,
            progress: Setting::parse(key("progress"), vars)?,
            refresh: Setting::parse(key("refresh"), vars)?,
            check: Check::parse(key("check"), vars)?,
            tolerate: key("tolerate")
                .map(|entry| Tolerance::parse(entry, vars))
                .transpose()?,
            required: Setting::parse(key("required"), vars)?,
            manual: Setting::parse(key("manual"), vars)?,
            skip: Setting::parse(key("skip"), vars)?,
            description: Setting::parse(key("description"), vars)?,
            used: Vec::new(),
            per_item: Vec::new(),
            has_item_settings: false,
            written,
        };
        spec.is_remote = spec.action.is_remote_step();
        spec.note_placeholders(vars)?;
        spec.check()?;
        Ok(spec)
    }

    fn note_placeholders(&mut self, vars: &Vars) -> Result<()> {
        let templates = self
            .action
            .templates()
            .into_iter()
            .chain(&self.out)
            .chain(&self.depfile);
        for placeholder in templates.flat_map(Template::placeholders) {
            if !self.used.contains(placeholder) {
                self.used.push(placeholder.clone());
            }
        }
        for (key, entry) in &self.written {
            let known = self.per_item.len();
            for template in Expression::parse(entry, vars)?.templates() {
                let per_item = template.placeholders().filter(|hole| hole.is_per_item());
                self.per_item
                    .extend(per_item.map(|hole| (hole.clone(), template.span.clone())));
            }
            self.has_item_settings |= self.per_item.len() > known
                && !["in", "run", "after", "start_from"].contains(&key.as_str());
        }
        Ok(())
    }

    /// Tests each text that is repeated for the entries of its lists.
    pub fn check_combinations(&self, values: Values) -> Result<()> {
        let words = [&self.action, &self.check.run].map(|action| match action {
            Action::Program(words) => words.as_slice(),
            _ => &[],
        });
        let dependencies = self.dependencies.iter();
        let references = dependencies.flat_map(|dependency| dependency.reference.templates());
        let templates = words.into_iter().flatten().chain(references);
        let mut templates = templates.chain(&self.out).chain(&self.tools);
        templates.try_for_each(|template| template.check_combinations(values))
    }

    fn check(&self) -> Result<()> {
        self.check_combinations(Values::NONE)?;
        for template in self.out.iter().chain(&self.tools) {
            template.refuse("this key", Placeholder::is_known_only_when_running)?;
        }
        if let Some(tool) = self.tools.iter().find(
            |tool| matches!(tool.parts.first(), Some(Part::Text(start)) if start.starts_with('@')),
        ) {
            return Err(tool
                .span
                .error("`tools` takes programs and files, not nodes")
                .hint("put this reference into `in`"));
        }
        if !self.out.iter().any(Template::is_per_item) {
            self.out(Values::NONE)?;
        }
        let named = self.written.get("in").and_then(Entry::as_table);
        for template in self
            .action
            .templates()
            .into_iter()
            .chain(&self.depfile)
            .chain(self.check.run.templates())
        {
            for placeholder in template.placeholders() {
                match placeholder {
                    Placeholder::In(Some(slot))
                        if !named.is_some_and(|named| named.contains_key(slot)) =>
                    {
                        let error = template
                            .span
                            .error(format!("this rule's `in` has no `{slot}`"));
                        let error = error.hint(format!("write in = {{ {slot} = \"...\" }}"));
                        return Err(error.suggest(slot, named.into_iter().flat_map(Table::keys)));
                    }
                    Placeholder::Secret(text) if !self.action.is_remote_step() => {
                        let error = template
                            .span
                            .error(format!("`{text}` works only in downloads"));
                        return Err(error.hint(
                            "list the variable in `secrets`, and read it from the environment",
                        ));
                    }
                    Placeholder::In(None) if !self.written.contains_key("in") => {
                        let error = template
                            .span
                            .error("the command uses `{in}`, but the rule has no `in`");
                        return Err(error.hint(
                            "list what it reads, such as in = \"{item.path}\" or in = \"@name\"",
                        ));
                    }
                    _ => {}
                }
            }
        }
        match (&self.action, named) {
            (Action::Step(step), Some(named)) => document::check_keys(
                named,
                step.info.inputs,
                &format!("among the inputs of `{}`", step.info.name),
            ),
            _ => Ok(()),
        }
    }

    /// Tests the keys that depend on the item, so that a bad row stops the build before it starts.
    pub fn check_item(&self, values: Values) -> Result<()> {
        self.secrets.get(values)?;
        self.threads.get(values)?;
        self.memory.get(values)?;
        self.pool.get(values)?;
        self.timeout.get(values)?;
        self.retries.get(values)?;
        self.runner.get(values)?;
        self.slurm.check(values)?;
        self.progress.get(values)?;
        self.refresh.get(values)?;
        self.required.get(values)?;
        self.check.min_size.get(values)?;
        self.check.max_shrink.get(values)?;
        self.tolerate
            .iter()
            .try_for_each(|tolerance| tolerance.age(values).map(drop))?;
        self.out(values)?;
        match &self.action {
            Action::Step(step) => step.check_early(values),
            _ => Ok(()),
        }
    }

    /// The `out` files, relative to the node's folder; none if it has no `out`.
    pub fn out(&self, values: Values) -> Result<Vec<String>> {
        let names = self
            .out
            .iter()
            .map(|template| paths_inside(template, values));
        let mut names = names.collect::<Result<Vec<_>>>()?.concat();
        if let Some(default) = self.default_out.as_ref().filter(|_| names.is_empty())
            && let Some(Value::String(name)) = default.evaluate(values)
        {
            names.push(name);
        }
        Ok(names)
    }

    pub fn is_env_per_item(&self) -> bool {
        matches!(self.env, Setting::PerItem(..)) || matches!(self.secrets, Setting::PerItem(..))
    }

    pub fn uses(&self, placeholder: &Placeholder) -> bool {
        self.used.contains(placeholder)
    }

    /// The keys that decide what the node makes, as text, with the variables in them.
    pub fn facts(&self) -> Vec<(String, String)> {
        let text = |value: &Value| {
            value
                .as_str()
                .map_or_else(|| value.to_string(), String::from)
        };
        let mut facts = Vec::new();
        for key in ["run", "step", "url", "with", "out", "depfile"] {
            match self.written.get(key).map(Entry::to_json) {
                Some(Value::Object(options)) => {
                    facts.extend(
                        options
                            .iter()
                            .map(|(name, value)| (format!("{key}.{name}"), value.to_string())),
                    );
                }
                Some(value) => facts.push((key.to_owned(), text(&value))),
                None => {}
            }
        }
        if self.slots.len() > 1 && self.uses(&Placeholder::In(None)) {
            facts.push(("in".to_owned(), self.slots.join(" ")));
        }
        // The same files can be laid out in several ways, so here the wording counts.
        let copied = self
            .dependencies
            .iter()
            .filter_map(|dependency| match &dependency.role {
                Role::StartFrom(_) => Some(dependency.reference.written.as_str()),
                _ => None,
            });
        facts.extend(
            self.written
                .get("start_from")
                .map(|_| ("start_from".to_owned(), Vec::from_iter(copied).join(" "))),
        );
        if let Action::Step(step) = &self.action {
            facts.push(("version".to_owned(), step.info.version.to_string()));
        }
        for placeholder in &self.used {
            if let Placeholder::Known(name, value) = placeholder {
                facts.push((name.clone(), fact_text(Filling::Value(value))));
            }
        }
        facts
    }
}

/// A value as a fact. Text that would read as another type is quoted, so that the two differ.
pub fn fact_text(filling: Filling) -> String {
    match filling.to_json() {
        Value::String(text) if !text.starts_with(['[', '{', '"']) => text,
        other => other.to_string(),
    }
}

/// The paths that `template` names inside a node's folder.
pub fn paths_inside(template: &Template, values: Values) -> Result<Vec<String>> {
    let encode = |hole: &Placeholder, text: &str| match hole {
        Placeholder::Item => layout::encode(text).into_owned(),
        _ => text.to_owned(),
    };
    let mut texts = template.repeated(values, encode);
    texts.retain(|text| !text.is_empty() || template.whole().is_none());
    texts
        .iter()
        .map(|text| inside(text).map_err(|error| error.at(&template.span)))
        .collect()
}

pub fn inside(text: &str) -> Result<String> {
    let path = layout::tidy(text);
    if path.starts_with('/') || path == "." || path.split('/').any(|name| name == "..") {
        return Err(
            Error::config(format!("`{text}` is not inside the node's folder"))
                .hint("give a relative name without `..`, such as \"map.osm.pbf\""),
        );
    }
    Ok(path.into_owned())
}

/// Turns a variable that holds a table into a table of its entries' placeholders.
fn spread_table(entry: &mut Entry, vars: &Vars) -> Result<()> {
    if let Expression::Text(template) = Expression::parse(entry, vars)?
        && let Some(Placeholder::Known(name, value)) = template.whole()
        && let Value::Object(table) = &**value
    {
        let spread = |key: &String| {
            (
                key.clone(),
                Entry {
                    content: Content::Scalar(format!("{{{name}.{key}}}").into()),
                    ..entry.clone()
                },
            )
        };
        entry.content = Content::Table(table.keys().map(spread).collect());
    }
    Ok(())
}

fn dependencies(rule: &Table, scope: Scope) -> Result<Vec<Dependency>> {
    let mut found = Vec::new();
    let mut add = |entry: &Entry, role: &dyn Fn() -> Role| {
        for entry in entry.one_or_many() {
            let reference = Reference::parse(entry, scope.vars, scope.symbols)?;
            let is_per_item = reference.templates().any(Template::is_per_item);
            found.push(Dependency {
                role: role(),
                reference,
                is_per_item,
            });
        }
        Ok::<_, Error>(())
    };
    if let Some(entry) = rule.get("in") {
        match entry.as_table() {
            Some(named) => named
                .iter()
                .try_for_each(|(slot, entry)| add(entry, &|| Role::In(slot.clone())))?,
            None => add(entry, &|| Role::In(UNNAMED_INPUT.to_owned()))?,
        }
    }
    if let Some(entry) = rule.get("start_from") {
        if entry.as_table().is_none() {
            add(entry, &|| Role::StartFrom(None))?;
        }
        for (place, entry) in entry.as_table().into_iter().flatten() {
            let template = Template::parse(place, &entry.key_span, scope.vars)?;
            template.refuse("a destination", Placeholder::is_known_only_when_running)?;
            add(entry, &|| {
                Role::StartFrom(Some(template.clone()).filter(|_| layout::tidy(place) != "."))
            })?;
        }
    }
    if let Some(entry) = rule.get("after") {
        add(entry, &|| Role::After)?;
    }
    let is_path = |dependency: &&Dependency| matches!(dependency.reference.target, Target::Path(_));
    match found
        .iter()
        .filter(is_path)
        .find(|dependency| matches!(dependency.role, Role::After))
    {
        Some(path) => Err(path
            .reference
            .span
            .error("`after` takes nodes, not files")
            .hint("write `@name`")),
        None => Ok(found),
    }
}
