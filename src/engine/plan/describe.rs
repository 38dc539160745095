//! The one description of a node, from which its key, its stamp and its explanation all come.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::sync::OnceLock;

use jiff::Timestamp;
use smallvec::SmallVec;

use super::Plan;
use super::link::Link;
use super::node::NodeRef;
use super::sources::{Files, Source, Sources};
use super::tools::{SharedTools, Tool};
use crate::engine::config::rule::Rule;
use crate::engine::config::spec::{self, Role, Spec};
use crate::engine::config::template::{Placeholder, Values};
use crate::engine::config::{Project, items};
use crate::engine::error::{Error, Result};
use crate::engine::store::files::Look;
use crate::engine::store::fingerprint::{Hash, Hasher};
use crate::engine::store::stamp::{self, Stamp};

/// The name under which `{item.path}` counts where `in` does not list it.
const ITEM_PATH: &str = "item.path";

/// What the nodes with one spec have in common, so that it is worked out once.
pub struct Shared {
    settings: Settings,
    /// One for each dependency; filled for those that are the same for every item.
    sources: Vec<OnceLock<Sources>>,
    pub tools: SharedTools,
}

/// Named texts that decide what a node makes.
#[derive(Default)]
struct Settings {
    list: Vec<(String, String)>,
    digest: Hash,
}

pub struct Description<'a> {
    pub node: NodeRef<'a>,
    pub look: Look,
    item_settings: Settings,
    pub inputs: Vec<Input<'a>>,
    pub tools: Cow<'a, [Tool]>,
}

pub struct Input<'a> {
    /// None for an `{item.path}` that is not listed.
    pub role: Option<&'a Role>,
    pub sources: Cow<'a, Sources>,
}

/// Takes in a description: one kind hashes it, the other spells it out.
trait Facts {
    fn settings(&mut self, settings: &Settings);
    fn input(&mut self, name: &str, sources: &Sources);
    fn tool(&mut self, tool: &Tool);
}

/// The variables that count toward staleness, each with its value if it has one.
pub fn variables(
    project: &Project,
    spec: &Spec,
    values: Values,
) -> Result<BTreeMap<String, Option<OsString>>> {
    let own = spec.env.get(values)?.unwrap_or_default();
    let secrets = spec.secrets.get(values)?.unwrap_or_default();
    let counted = project.settings.env.iter().chain(&own).filter(|variable| {
        variable.value.is_some()
            || !(secrets.0.contains(&variable.name)
                || project.settings.secrets.0.contains(&variable.name))
    });
    let valued = counted.map(|variable| {
        let value = variable
            .value
            .clone()
            .map(Into::into)
            .or_else(|| project.variable(&variable.name).cloned());
        (variable.name.clone(), value)
    });
    Ok(valued.collect())
}

fn variable_facts(
    project: &Project,
    spec: &Spec,
    values: Values,
) -> Result<impl Iterator<Item = (String, String)>> {
    let set = variables(project, spec, values)?.into_iter();
    Ok(set.filter_map(|(name, value)| {
        Some((format!("env.{name}"), value?.to_string_lossy().into_owned()))
    }))
}

impl Settings {
    fn of(list: Vec<(String, String)>) -> Self {
        if list.is_empty() {
            return Self::default();
        }
        let mut hasher = Hasher::default();
        list.iter()
            .flat_map(|(name, value)| [name, value])
            .for_each(|text| hasher.text(text));
        Self {
            list,
            digest: hasher.finish(),
        }
    }
}

impl Shared {
    pub fn of(project: &Project, rule: &Rule, spec: &Spec) -> Result<Self> {
        let mut facts = spec.facts();
        if spec.uses(&Placeholder::Dest) {
            facts.push(("output".to_owned(), project.layout.output.clone()));
        }
        if !spec.is_env_per_item() {
            facts.extend(variable_facts(project, spec, Values::NONE)?);
        }

        Ok(Self {
            settings: Settings::of(facts),
            sources: spec.dependencies.iter().map(|_| OnceLock::new()).collect(),
            tools: SharedTools::of(rule, spec),
        })
    }
}

impl Plan<'_> {
    pub(crate) fn describe<'a>(
        &self,
        node: NodeRef<'a>,
        links: &[Link],
        look: Look,
    ) -> Result<Description<'a>> {
        let (spec, values) = (node.spec(), node.values());
        let mut inputs = Vec::with_capacity(spec.dependencies.len());
        let mut rest = links;
        for (number, dependency) in spec.dependencies.iter().enumerate() {
            let links;
            (links, rest) = rest.split_at(
                rest.iter()
                    .take_while(|link| link.dependency == number as u32)
                    .count(),
            );
            if matches!(dependency.role, Role::After) {
                continue;
            }
            let is_shared = look == Look::Remembered && !dependency.is_per_item;
            let memo = &node.shared().sources[number];
            let sources = match memo.get().filter(|_| is_shared) {
                Some(sources) => Cow::Borrowed(sources),
                None => {
                    let sources = self.sources(&dependency.reference, links, values, look)?;
                    let is_final = !sources
                        .list
                        .iter()
                        .any(|source| matches!(source, Source::Unknown(_)));
                    if is_shared && is_final {
                        Cow::Borrowed(memo.get_or_init(|| sources))
                    } else {
                        Cow::Owned(sources)
                    }
                }
            };
            inputs.push(Input {
                role: Some(&dependency.role),
                sources,
            });
        }
        self.add_item_path(node, look, &mut inputs)?;

        let fields = spec
            .used
            .iter()
            .filter(|hole| matches!(hole, Placeholder::Field(_)));
        let mut facts: Vec<_> = fields
            .map(|field| (field.to_string(), spec::fact_text(values.get(field))))
            .collect();
        if spec.is_env_per_item() {
            facts.extend(variable_facts(self.project, spec, values)?);
        }
        let mut tools = self.tools(node, look)?;
        let is_input = |tool: &Tool| {
            files_of(&inputs).any(|files| files.files.iter().any(|(path, _)| *path == tool.name))
        };
        if tools.iter().any(is_input) {
            tools.to_mut().retain(|tool| !is_input(tool));
        }
        Ok(Description {
            node,
            look,
            item_settings: Settings::of(facts),
            inputs,
            tools,
        })
    }

    /// The files that an item was found as always count. So does any other `path` that the rule
    /// uses, if there is such a file.
    fn add_item_path<'a>(
        &self,
        node: NodeRef<'a>,
        look: Look,
        inputs: &mut Vec<Input<'a>>,
    ) -> Result<()> {
        let Some(paths) = node.values().item.and_then(|item| item.field(items::PATH)) else {
            return Ok(());
        };
        let is_found = node.rule.has_found_items();
        let is_path =
            |hole: &Placeholder| matches!(hole, Placeholder::Field(field) if field == items::PATH);
        if !is_found && !node.spec().used.iter().any(is_path) {
            return Ok(());
        }
        let coverage = self.project.coverage_of_items(node.rule);
        let mut list = SmallVec::new();
        for path in paths.entries().filter(|path| !path.is_empty()) {
            let path = self.project.disk.relative(&path);
            if !files_of(inputs).any(|files| files.paths.iter().any(|listed| *listed == path)) {
                match self.files_at(&path, coverage, look)? {
                    Some(files) => list.push(files.into()),
                    None if is_found => return Err(Error::failure(format!("{path} is gone"))),
                    None => {}
                }
            }
        }
        if !list.is_empty() {
            inputs.push(Input {
                role: None,
                sources: Cow::Owned(Sources::of(list)),
            });
        }
        Ok(())
    }

    /// The stamp that this description would get, as yet without outputs. The folders of inputs
    /// that are not built yet come with it.
    pub(crate) fn draft(&self, description: &Description) -> Result<(Stamp, Vec<String>)> {
        let stamp = Stamp {
            format: stamp::FORMAT,
            node: description.node.to_string(),
            rule: BTreeMap::new(),
            arguments: BTreeMap::new(),
            inputs: BTreeMap::new(),
            reads: BTreeMap::new(),
            tools: BTreeMap::new(),
            outputs: BTreeMap::new(),
            notes: Vec::new(),
            started: Timestamp::now(),
            seconds: 0.0,
            peak_memory: 0,
        };
        let mut draft = Draft {
            plan: self,
            stamp,
            unknown: Vec::new(),
            problem: None,
        };
        description.tell(&mut draft);
        draft.problem.map_or(Ok((draft.stamp, draft.unknown)), Err)
    }
}

/// The sources that are spelt out, which with [`Look::Again`] are all.
fn files_of<'i>(inputs: &'i [Input]) -> impl Iterator<Item = &'i Files> {
    inputs.iter().flat_map(Input::files)
}

impl Input<'_> {
    pub fn files(&self) -> impl Iterator<Item = &Files> {
        self.sources.list.iter().filter_map(|source| match source {
            Source::Files(files) => Some(&**files),
            _ => None,
        })
    }
}

impl Description<'_> {
    fn tell(&self, facts: &mut impl Facts) {
        facts.settings(&self.node.shared().settings);
        facts.settings(&self.item_settings);
        for Input { role, sources } in &self.inputs {
            match role {
                Some(Role::In(name)) => facts.input(name, sources),
                Some(Role::StartFrom(None)) => facts.input("start_from", sources),
                Some(Role::StartFrom(Some(place))) => {
                    facts.input(
                        &format!("start_from {}", place.text_keeping_item(self.node.values())),
                        sources,
                    );
                }
                _ => facts.input(ITEM_PATH, sources),
            }
        }
        self.tools.iter().for_each(|tool| facts.tool(tool));
    }

    pub fn key(&self) -> Hash {
        let mut hasher = Hasher::default();
        self.tell(&mut hasher);
        hasher.finish()
    }

    pub fn files(&self) -> impl Iterator<Item = &Files> {
        files_of(&self.inputs)
    }
}

impl Facts for Hasher {
    fn settings(&mut self, settings: &Settings) {
        self.hash(settings.digest);
    }

    fn input(&mut self, name: &str, sources: &Sources) {
        self.text(name);
        self.hash(sources.digest);
    }

    fn tool(&mut self, tool: &Tool) {
        self.file(&tool.name, &tool.fingerprint);
    }
}

struct Draft<'a> {
    plan: &'a Plan<'a>,
    stamp: Stamp,
    unknown: Vec<String>,
    problem: Option<Error>,
}

impl Draft<'_> {
    fn files(&mut self, name: &str, files: &Files) {
        let arguments = self.stamp.arguments.entry(name.to_owned()).or_default();
        arguments.extend(files.paths.iter().map(|path| path.to_string()));
        self.stamp.inputs.extend(
            files
                .files
                .iter()
                .map(|(path, state)| (path.to_string(), state.fingerprint)),
        );
    }
}

impl Facts for Draft<'_> {
    fn settings(&mut self, settings: &Settings) {
        self.stamp.rule.extend(settings.list.iter().cloned());
    }

    fn input(&mut self, name: &str, sources: &Sources) {
        for source in &sources.list {
            match source {
                Source::Files(files) => self.files(name, files),
                Source::Unknown(folder) => self.unknown.push(folder.clone()),
                Source::Node(id, _) => {
                    let built = self
                        .plan
                        .node(*id)
                        .and_then(|node| Some((node, node.node.built()?)));
                    match built.map(|(node, record)| {
                        self.plan.offered(node, &record.outputs, Look::Remembered)
                    }) {
                        Some(Ok(files)) => self.files(name, &files),
                        Some(Err(error)) => self.problem = Some(error),
                        None => {}
                    }
                }
            }
        }
    }

    fn tool(&mut self, tool: &Tool) {
        self.stamp.tools.insert(tool.name.clone(), tool.fingerprint);
    }
}
