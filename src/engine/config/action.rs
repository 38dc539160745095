//! What a rule does: a script, a program with arguments, a built-in step, or nothing.

use serde_json::{Map, Value};

use super::document::{Content, Entry, Table};
use super::download;
use super::layers::ACTIONS;
use super::script::Script;
use super::setting::{Expression, Setting};
use super::template::{Filling, Placeholder, Template, Values, Vars};
use crate::engine::error::{Result, Span, closest};

/// What the engine knows of a built-in step.
#[derive(Clone, Copy, Debug)]
pub struct StepInfo {
    pub name: &'static str,
    pub version: u32,
    /// The names that it takes in a rule's `in`.
    pub inputs: &'static [&'static str],
    /// Whether it talks to other machines: it then takes `{secret.NAME}`, gets the S3 variables,
    /// and does not run offline.
    pub is_remote: bool,
    /// Tests options without running anything.
    pub check: fn(&Map<String, Value>) -> serde_json::Result<()>,
}

#[derive(Debug)]
pub enum Action {
    /// The rule only assembles its `start_from`.
    Nothing,
    Shell(Script),
    Program(Vec<Template>),
    Step(Step),
}

#[derive(Debug)]
pub struct Step {
    pub info: StepInfo,
    pub options: Expression,
    with: Option<Entry>,
    span: Span,
}

impl Action {
    pub fn parse(rule: &Table, vars: &Vars, steps: &[StepInfo]) -> Result<Self> {
        let mut given = ACTIONS
            .iter()
            .filter_map(|key| Some((*key, rule.get(*key)?)));
        let first = given.next();
        if let (Some((one, _)), Some((other, entry))) = (first, given.next()) {
            return Err(entry
                .key_span
                .error(format!("this rule has both `{one}` and `{other}`"))
                .hint("remove one"));
        }
        let with = rule.get("with");
        if let (Some(with), None | Some(("run", _))) = (with, first) {
            return Err(with
                .key_span
                .error("`with` holds the options of a `step`, and there is none"));
        }
        match first {
            None => Ok(Self::Nothing),
            Some(("run", entry)) => Self::parse_run(entry, vars),
            Some(("url", entry)) => {
                let options = download::options(entry, with, vars)?;
                Step::new(download::STEP, entry, options, with, steps).map(Self::Step)
            }
            Some((_, entry)) => Step::parse(entry, with, vars, steps).map(Self::Step),
        }
    }

    pub fn parse_run(entry: &Entry, vars: &Vars) -> Result<Self> {
        let word = |entry: &Entry| match &entry.content {
            Content::Scalar(value) => {
                Template::parse(&Filling::Value(value).text(), &entry.span, vars)
            }
            _ => Err(entry.expected("text in quotes")),
        };
        match &entry.content {
            Content::List(list) if list.is_empty() => {
                Err(entry.span.error("this names no program"))
            }
            Content::List(list) => list
                .iter()
                .map(word)
                .collect::<Result<_>>()
                .map(Self::Program),
            Content::Scalar(Value::String(_)) => Script::parse(word(entry)?).map(Self::Shell),
            _ => Err(entry.expected("a command in quotes, or a list of words")),
        }
    }

    pub fn is_remote_step(&self) -> bool {
        matches!(self, Self::Step(step) if step.info.is_remote)
    }

    pub fn templates(&self) -> Vec<&Template> {
        match self {
            Self::Nothing => Vec::new(),
            Self::Shell(script) => vec![&script.template],
            Self::Program(words) => words.iter().collect(),
            Self::Step(step) => step.options.templates(),
        }
    }
}

impl Step {
    fn parse(entry: &Entry, with: Option<&Entry>, vars: &Vars, steps: &[StepInfo]) -> Result<Self> {
        let name = Setting::<String>::constant(Some(entry), vars)?.unwrap_or_default();
        let options = with.map(|with| Expression::parse(with, vars)).transpose()?;
        let options = options.unwrap_or(Expression::Table(Vec::new()));
        Self::new(&name, entry, options, with, steps)
    }

    fn new(
        name: &str,
        entry: &Entry,
        options: Expression,
        with: Option<&Entry>,
        steps: &[StepInfo],
    ) -> Result<Self> {
        let info = *steps.iter().find(|step| step.name == name).ok_or_else(|| {
            let error = entry.span.error(format!("there is no step `{name}`"));
            error.suggest(name, steps.iter().map(|step| step.name))
        })?;
        let step = Self {
            info,
            options,
            with: with.cloned(),
            span: with.unwrap_or(entry).span.clone(),
        };
        if !step
            .options
            .templates()
            .iter()
            .any(|template| template.is_per_item())
        {
            step.check_early(Values::NONE)?;
        }
        Ok(step)
    }

    /// Tests the options before anything runs, unless they hold values that only the run has.
    pub fn check_early(&self, values: Values) -> Result<()> {
        let templates = self.options.templates();
        let mut placeholders = templates
            .iter()
            .flat_map(|template| template.placeholders())
            .filter(|placeholder| **placeholder != Placeholder::Dest);
        // Any path can stand in for the node's folder.
        let running = &[(Placeholder::Dest, Value::from("."))];
        let values = Values { running, ..values };
        // In a download these are all paths and secrets, for which any text will do.
        let is_download = self.info.name == download::STEP;
        match !is_download && placeholders.any(Placeholder::is_known_only_when_running) {
            true => Ok(()),
            false => self.options(values).map(drop),
        }
    }

    /// The options with their values put in, which the step accepts.
    pub fn options(&self, values: Values) -> Result<Map<String, Value>> {
        let options = match self.options.evaluate(values) {
            Some(Value::Object(options)) => options,
            Some(other) => {
                return Err(self
                    .span
                    .error(format!("expected a table of options, found {other}")));
            }
            None => Map::new(),
        };
        (self.info.check)(&options).map_err(|cause| {
            // Steps start such a message with the option's name.
            let cause = cause.to_string();
            let option = cause.split([':', '.', '[']).next().unwrap_or_default();
            let entry = self
                .with
                .as_ref()
                .and_then(|with| with.as_table()?.get(option));
            let span = entry.map_or(&self.span, |entry| &entry.key_span);
            // The unknown name comes first, and then the known ones.
            let mut quoted = cause.split('`').skip(1).step_by(2);
            let unknown = quoted.next().filter(|_| cause.contains("unknown "));
            let guess = unknown.and_then(|name| closest(name, quoted));
            let guess = guess
                .map(|name| format!("did you mean `{name}`? "))
                .unwrap_or_default();
            span.error(format!(
                "the step `{}` cannot take these options: {cause}",
                self.info.name
            ))
            .hint(format!(
                "{guess}`mimport step {} --help` lists the options",
                self.info.name
            ))
        })?;
        Ok(options)
    }
}
