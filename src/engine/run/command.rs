//! The command of one attempt: its placeholders filled, its environment, and how it is started.

use std::collections::BTreeMap;
use std::ffi::OsString;

use serde_json::Value;

use super::assemble;
use super::order::{Launch, Order, Pattern, Site, Ways};
use crate::engine::config::Project;
use crate::engine::config::action::{Action, Step};
use crate::engine::config::script::{self, Script};
use crate::engine::config::spec::{Role, Spec};
use crate::engine::config::template::{Placeholder, Template, Values};
use crate::engine::error::{Attempted, Error, Result};
use crate::engine::plan::Plan;
use crate::engine::plan::describe::{self, Description};
use crate::engine::store::layout;
use crate::formats::address;
use crate::formats::request::Request;

const PASSED_ON: &[&str] = &[
    "PATH",
    "HOME",
    "USER",
    "TMPDIR",
    "http_proxy",
    "https_proxy",
    "ftp_proxy",
    "all_proxy",
    "no_proxy",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "FTP_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "CURL_CA_BUNDLE",
    "REQUESTS_CA_BUNDLE",
];

const LOCALE: &str = if cfg!(target_vendor = "apple") {
    "en_US.UTF-8"
} else {
    "C.UTF-8"
};

/// Linux takes no single argument over 128 KiB, so a longer script goes into a file.
const MAX_INLINE_SCRIPT: usize = 100_000;

/// The command and the `check` for people to read.
#[derive(Default)]
pub struct Texts {
    pub command: String,
    pub check: Option<String>,
}

struct Invocation<'a> {
    plan: &'a Plan<'a>,
    description: &'a Description<'a>,
    site: &'a Site,
    running: Vec<(Placeholder, Value)>,
    /// The secrets that the rule itself names.
    own_secrets: Vec<String>,
}

/// A path that no program takes for an option.
pub fn argument(path: &str) -> String {
    if path.starts_with('-') {
        format!("./{path}")
    } else {
        path.to_owned()
    }
}

/// What every command sees.
pub fn base_environment(project: &Project) -> BTreeMap<String, OsString> {
    let passed = PASSED_ON
        .iter()
        .filter_map(|&name| Some((name.to_owned(), project.variable(name)?.clone())));
    passed.chain([("LANG".to_owned(), LOCALE.into())]).collect()
}

fn paths_in(description: &Description, slot: Option<&str>) -> Vec<String> {
    let is_in = |role: Option<&Role>| matches!(role, Some(Role::In(name)) if slot.is_none_or(|slot| slot == name));
    let inputs = description.inputs.iter().filter(|input| is_in(input.role));
    inputs
        .flat_map(|input| input.files())
        .flat_map(|files| &files.paths)
        .map(|path| argument(path))
        .collect()
}

/// The placeholders in the command and in its `check`.
pub fn placeholders(spec: &Spec) -> impl Iterator<Item = &Placeholder> {
    let checked = spec.check.run.templates().into_iter();
    spec.used
        .iter()
        .chain(checked.flat_map(Template::placeholders))
}

/// The order to run a node at `site`. The texts may hold secrets.
pub fn order(
    plan: &Plan,
    description: &Description,
    site: Site,
    has_previous: bool,
) -> Result<(Order, Texts)> {
    let (project, node) = (plan.project, description.node);
    let (spec, values) = (node.spec(), node.values());
    let invocation = Invocation::new(plan, description, &site, has_previous)?;
    let passed = |name: &str| Some((name.to_owned(), project.variable(name)?.clone()));
    let mut environment = base_environment(project);
    let counted = describe::variables(project, spec, values)?.into_iter();
    environment.extend(counted.filter_map(|(name, value)| Some((name, value?))));
    let s3 = |names: &'static [&str]| {
        let names = names.iter().filter(|_| spec.action.is_remote_step());
        names.filter_map(|name| passed(name))
    };
    for (name, value) in s3(address::S3_SETTINGS) {
        environment.entry(name).or_insert(value);
    }
    let named = project
        .settings
        .secrets
        .0
        .iter()
        .chain(&invocation.own_secrets);
    let mut secrets = Vec::new();
    for (name, value) in named
        .filter_map(|name| passed(name))
        .chain(s3(address::S3_SECRETS))
    {
        secrets.push(name.clone());
        environment.insert(name, value);
    }
    let check = invocation.ways(&spec.check.run);
    let texts = Texts {
        command: invocation.text(&spec.action),
        check: (!check.is_empty()).then(|| invocation.text(&spec.check.run)),
    };
    let depfile = |template: &Template| project.disk.relative(&template.text(invocation.values()));
    let order = Order {
        copies: assemble::copies(description, &site.staging)?,
        command: invocation.ways(&spec.action),
        check,
        environment,
        secrets,
        depfile: spec.depfile.as_ref().map(depfile),
        timeout: spec.timeout.get(values)?,
        progress: spec.progress.get(values)?.map(Pattern),
        coverage: project.settings.coverage,
        site,
    };
    Ok((order, texts))
}

impl<'a> Invocation<'a> {
    fn new(
        plan: &'a Plan<'a>,
        description: &'a Description<'a>,
        site: &'a Site,
        has_previous: bool,
    ) -> Result<Self> {
        let spec = description.node.spec();
        let mut running = Vec::new();
        for placeholder in placeholders(spec).filter(|hole| hole.is_known_only_when_running()) {
            let value = match placeholder {
                Placeholder::In(slot) => paths_in(description, slot.as_deref()).into(),
                Placeholder::Out if site.declared.is_empty() => argument(&site.staging).into(),
                Placeholder::Out => site
                    .declared
                    .iter()
                    .map(|name| argument(&layout::join(&site.staging, name)))
                    .collect(),
                Placeholder::Dir => argument(&site.staging).into(),
                Placeholder::Dest => argument(&site.dest).into(),
                Placeholder::Previous if has_previous => argument(&site.dest).into(),
                Placeholder::Root => plan.project.root().to_string_lossy().into(),
                Placeholder::Threads => site.threads.max(1).into(),
                Placeholder::State => site.files.state.as_deref().map(argument).into(),
                _ => Value::Array(Vec::new()),
            };
            running.push((placeholder.clone(), value));
        }
        let listed = spec.secrets.get(description.node.values())?;
        let mut own_secrets = listed.unwrap_or_default().0;
        own_secrets.extend(
            spec.used
                .iter()
                .filter_map(|hole| Some(hole.secret()?.to_owned())),
        );
        Ok(Self {
            plan,
            description,
            site,
            running,
            own_secrets,
        })
    }

    fn values(&self) -> Values<'_> {
        Values {
            running: &self.running,
            ..self.description.node.values()
        }
    }

    fn text(&self, action: &Action) -> String {
        let values = self.values();
        match action {
            Action::Nothing => "(copies its `start_from`)".to_owned(),
            Action::Shell(script) => script.for_people(values),
            Action::Program(words) => quoted(words.iter().flat_map(|word| word.words(values))),
            Action::Step(step) => {
                let mut words = vec![
                    "mimport".to_owned(),
                    "step".to_owned(),
                    step.info.name.to_owned(),
                ];
                for slot in &self.description.node.spec().slots {
                    let paths = paths_in(self.description, Some(slot));
                    words.extend(
                        paths
                            .iter()
                            .flat_map(|path| ["--in".to_owned(), format!("{slot}={path}")]),
                    );
                }
                for (name, value) in step.options(values).unwrap_or_default() {
                    let value = toml::Value::try_from(&value)
                        .map_or_else(|_| value.to_string(), |value| value.to_string());
                    words.extend(["--with".to_owned(), format!("{name}={value}")]);
                }
                quoted(
                    words
                        .into_iter()
                        .chain(["--out".to_owned(), self.site.staging.to_owned()]),
                )
            }
        }
    }

    fn ways(&self, action: &Action) -> Ways {
        let values = self.values();
        match action {
            Action::Nothing => Vec::new(),
            Action::Program(words) => {
                vec![self.program(words.iter().flat_map(|word| word.words(values)).collect())]
            }
            Action::Step(step) => vec![self.step(step)],
            // If it does not start, bash may yet run it as a script, or else says why not.
            Action::Shell(script) => {
                let direct = script
                    .without_shell(values)
                    .map(|words| self.program(words));
                direct.into_iter().chain([self.shell(script)]).collect()
            }
        }
    }

    fn program(&self, mut words: Vec<String>) -> Result<Launch> {
        if words.is_empty() {
            return Err(Error::failure("the command is empty"));
        }
        let (plan, name) = (self.plan, words.remove(0));
        let path = match name.contains('/') {
            true => name.clone(),
            false => plan.locate(&name, &plan.search_path(self.description.node)?).ok_or_else(|| {
                Error::failure(format!("`{name}` is not installed"))
                    .hint("install it, or add its folder to PATH; a script beside import.toml is written ./NAME")
            })?,
        };
        Ok(Launch {
            program: Some(path),
            name,
            arguments: words,
            overflow: None,
        })
    }

    fn shell(&self, script: &Script) -> Result<Launch> {
        let text = script.for_shell(self.values())?;
        let mut launch = self.program(["bash", "-euo", "pipefail"].map(String::from).into())?;
        match text.len() <= MAX_INLINE_SCRIPT {
            true => launch
                .arguments
                .extend(["-c".to_owned(), "--".to_owned(), text]),
            false => launch.overflow = Some(text),
        }
        Ok(launch)
    }

    fn step(&self, step: &Step) -> Result<Launch> {
        let paths = |slot: &String| {
            (
                slot.clone(),
                paths_in(self.description, Some(slot))
                    .into_iter()
                    .map(Into::into)
                    .collect(),
            )
        };
        let request = Request {
            inputs: self
                .description
                .node
                .spec()
                .slots
                .iter()
                .map(paths)
                .collect(),
            options: step.options(self.values())?,
            secrets: Some(self.own_secrets.clone()),
            dir: self.site.staging.as_str().into(),
            threads: self.site.threads.max(1) as usize,
        };
        Ok(Launch {
            program: None,
            name: "mimport".to_owned(),
            arguments: ["step", step.info.name, "--request"]
                .map(String::from)
                .into(),
            overflow: Some(serde_json::to_string(&request).cannot("encode", "the step's request")?),
        })
    }
}

fn quoted(words: impl Iterator<Item = String>) -> String {
    words
        .map(|word| script::quote(&word))
        .collect::<Vec<_>>()
        .join(" ")
}
