//! The command of one attempt: its placeholders filled, its environment, and how it is started.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

use serde_json::Value;

use super::Context;
use super::log::Redactor;
use super::process::Process;
use crate::engine::config::Project;
use crate::engine::config::action::{Action, Step};
use crate::engine::config::script::{self, Script};
use crate::engine::config::spec::Role;
use crate::engine::config::template::{Placeholder, Template, Values};
use crate::engine::error::{Attempted, Error, Result};
use crate::engine::plan::describe::{self, Description};
use crate::engine::store::layout;
use crate::formats::request::Request;
use crate::formats::{address, events};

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

/// Where and with what one attempt runs.
pub struct Site<'a> {
    pub staging: &'a str,
    pub dest: &'a str,
    pub declared: &'a [String],
    pub threads: u32,
    pub has_previous: bool,
    pub events: &'a str,
    /// A file for what does not fit on a command line.
    pub overflow: &'a str,
}

pub struct Invocation<'a> {
    context: &'a Context<'a>,
    description: &'a Description<'a>,
    site: Site<'a>,
    running: Vec<(Placeholder, Value)>,
    environment: BTreeMap<String, OsString>,
    /// The secrets that the rule itself names.
    own_secrets: Vec<String>,
    pub redactor: Redactor,
}

/// A path that no program takes for an option.
fn argument(path: &str) -> String {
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

impl<'a> Invocation<'a> {
    pub fn new(
        context: &'a Context<'a>,
        description: &'a Description<'a>,
        site: Site<'a>,
    ) -> Result<Self> {
        let project = context.lock.project;
        let (spec, values) = (description.node.spec(), description.node.values());
        let mut running = Vec::new();
        let checked = spec
            .check
            .run
            .templates()
            .into_iter()
            .flat_map(Template::placeholders);
        for placeholder in spec
            .used
            .iter()
            .chain(checked)
            .filter(|placeholder| placeholder.is_known_only_when_running())
        {
            let value = match placeholder {
                Placeholder::In(slot) => paths_in(description, slot.as_deref()).into(),
                Placeholder::Out if site.declared.is_empty() => argument(site.staging).into(),
                Placeholder::Out => site
                    .declared
                    .iter()
                    .map(|name| argument(&layout::join(site.staging, name)))
                    .collect(),
                Placeholder::Dir => argument(site.staging).into(),
                Placeholder::Dest => argument(site.dest).into(),
                Placeholder::Previous if site.has_previous => argument(site.dest).into(),
                Placeholder::Root => project.root().to_string_lossy().into(),
                Placeholder::Threads => site.threads.max(1).into(),
                Placeholder::State => {
                    let state = project.layout.state(site.dest);
                    project.disk.create_folder(&state)?;
                    argument(&state).into()
                }
                _ => Value::Array(Vec::new()),
            };
            running.push((placeholder.clone(), value));
        }

        let passed = |name: &str| Some((name.to_owned(), project.variable(name)?.clone()));
        let mut environment = base_environment(project);
        let counted = describe::variables(project, spec, values)?.into_iter();
        environment.extend(counted.filter_map(|(name, value)| Some((name, value?))));
        let mut own_secrets = spec.secrets.get(values)?.unwrap_or_default().0;
        own_secrets.extend(
            spec.used
                .iter()
                .filter_map(|hole| Some(hole.secret()?.to_owned())),
        );
        let s3 = |names: &'static [&str]| {
            let names = names.iter().filter(|_| spec.action.is_remote_step());
            names.filter_map(|name| passed(name))
        };
        for (name, value) in s3(address::S3_SETTINGS) {
            environment.entry(name).or_insert(value);
        }
        let secrets: Vec<_> = project
            .settings
            .secrets
            .0
            .iter()
            .chain(&own_secrets)
            .filter_map(|name| passed(name))
            .chain(s3(address::S3_SECRETS))
            .collect();
        let redactor = Redactor::new(secrets.iter().map(|(_, value)| value.as_bytes().to_vec()));
        environment.extend(secrets);
        environment.insert(
            events::VARIABLE.to_owned(),
            project.disk.absolute(site.events).into(),
        );
        Ok(Self {
            context,
            description,
            site,
            running,
            environment,
            own_secrets,
            redactor,
        })
    }

    pub fn values(&self) -> Values<'_> {
        Values {
            running: &self.running,
            ..self.description.node.values()
        }
    }

    /// The command for people to read.
    pub fn text(&self, action: &Action) -> String {
        let values = self.values();
        let text = match action {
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
        };
        self.redactor.clean(&text)
    }

    /// None for a rule without a command.
    pub fn start(&self, action: &Action) -> Result<Option<Process>> {
        let values = self.values();
        let process = match action {
            Action::Nothing => return Ok(None),
            Action::Program(words) => self.program(
                &words
                    .iter()
                    .flat_map(|word| word.words(values))
                    .collect::<Vec<_>>(),
            ),
            Action::Step(step) => self.step(step),
            // If it does not start, bash may yet run it as a script, or else says why not.
            Action::Shell(script) => match script
                .without_shell(values)
                .map(|words| self.program(&words))
            {
                Some(Ok(process)) => Ok(process),
                _ => self.shell(script),
            },
        };
        process.map(Some)
    }

    fn program(&self, words: &[String]) -> Result<Process> {
        let plan = self.context.plan;
        let [name, arguments @ ..] = words else {
            return Err(Error::failure("the command is empty"));
        };
        let path = match name.contains('/') {
            true => name.clone(),
            false => plan.locate(name, &plan.search_path(self.description.node)?).ok_or_else(|| {
                Error::failure(format!("`{name}` is not installed"))
                    .hint("install it, or add its folder to PATH; a script beside import.toml is written ./NAME")
            })?,
        };
        let mut command = Command::new(plan.project.disk.absolute(&path));
        command.arg0(name).args(arguments);
        self.spawn(command).cannot("start", name)
    }

    fn shell(&self, script: &Script) -> Result<Process> {
        let text = script.for_shell(self.values())?;
        let source = match text.len() <= MAX_INLINE_SCRIPT {
            true => vec!["-c".to_owned(), "--".to_owned(), text],
            false => vec![self.overflow(text.as_bytes())?],
        };
        self.program(
            &[
                ["bash", "-euo", "pipefail"].map(String::from).to_vec(),
                source,
            ]
            .concat(),
        )
    }

    fn step(&self, step: &Step) -> Result<Process> {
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
            dir: self.site.staging.into(),
            threads: self.site.threads.max(1) as usize,
        };
        let request =
            self.overflow(&serde_json::to_vec(&request).cannot("encode", "the step's request")?)?;
        let program = &self.context.lock.project.setup.program;
        let mut command = Command::new(program);
        command
            .arg0("mimport")
            .args(["step", step.info.name, "--request", &request]);
        self.spawn(command).cannot("start", program.display())
    }

    fn overflow(&self, bytes: &[u8]) -> Result<String> {
        let (disk, path) = (&self.context.lock.project.disk, self.site.overflow);
        disk.remove(path)?;
        disk.create_file(path)
            .and_then(|mut file| file.write_all(bytes))
            .cannot("write", path)?;
        Ok(argument(path))
    }

    fn spawn(&self, mut command: Command) -> std::io::Result<Process> {
        command
            .env_clear()
            .envs(&self.environment)
            .current_dir(self.context.lock.project.root());
        Process::start(command)
    }
}

fn quoted(words: impl Iterator<Item = String>) -> String {
    words
        .map(|word| script::quote(&word))
        .collect::<Vec<_>>()
        .join(" ")
}
