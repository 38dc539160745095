//! From import.toml to a checked project.

pub mod action;
mod advice;
pub mod document;
mod download;
pub mod each;
pub mod guards;
mod input;
pub mod items;
pub mod keys;
mod layers;
pub mod lists;
mod order;
pub mod packs;
pub mod reference;
pub mod rule;
pub mod runner;
pub mod script;
pub mod setting;
mod settings;
mod shell_scan;
pub mod spec;
pub mod surroundings;
pub mod template;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use self::action::StepInfo;
use self::document::{Entry, Table};
use self::each::Each;
pub use self::input::Input;
use self::input::paths;
use self::reference::{Reference, Symbol, Symbols};
use self::rule::Rule;

use self::setting::{Coverage, Variable};
pub use self::settings::Settings;
use self::spec::{Scope, Spec};
use self::surroundings::Publishing;
use self::template::{Values, Vars};
use super::error::{Error, Result, Span};
use super::store::disk::Disk;
use super::store::layout::{self, Layout};
use super::store::trail::Trail;
use crate::formats::kinds;

pub const FILE_NAME: &str = "import.toml";

/// What the engine takes from the program around it.
#[derive(Clone, Debug, Default)]
pub struct Setup {
    pub steps: Vec<StepInfo>,
    /// The `mimport` program, which runs steps and guards against a sudden end.
    pub program: PathBuf,
    pub environment: BTreeMap<OsString, OsString>,
    /// `vars.NAME=VALUE`, which wins over every file.
    pub overrides: Vec<String>,
    /// Paths that replace the project's `discover`.
    pub discover: Option<Vec<PathBuf>>,
    /// Gets every path that is looked at.
    pub trail: Option<Trail>,
}

/// A checked import.toml with all that it includes.
#[derive(Debug)]
pub struct Project {
    pub(crate) disk: Disk,
    pub(crate) layout: Layout,
    pub(crate) setup: Setup,
    pub(crate) settings: Settings,
    pub(crate) discover: Vec<Reference>,
    pub(crate) inputs: Vec<Input>,
    pub(crate) rules: Vec<Rule>,
    pub(crate) symbols: Symbols,
    pub(crate) var_names: Vec<String>,
    /// The rules that are not skipped, each after those that it refers to.
    pub(crate) order: Vec<usize>,
    publishing: Option<Publishing>,
}

impl Project {
    /// The import.toml in `folder` or the nearest folder above it.
    pub fn find(folder: &Path) -> Option<PathBuf> {
        folder
            .ancestors()
            .map(|folder| folder.join(FILE_NAME))
            .find(|file| file.is_file())
    }

    /// Reads and checks `file`, whose folder is the root.
    pub fn load(file: &Path, setup: Setup) -> Result<Self> {
        Self::from_table(file, layers::read(file, file.display().to_string())?, setup)
    }

    /// The project that `file` would describe if it held `text`.
    pub fn from_text(file: &Path, text: String, setup: Setup) -> Result<Self> {
        Self::from_table(
            file,
            document::parse(file.display().to_string(), text)?,
            setup,
        )
    }

    fn from_table(file: &Path, top: Table, setup: Setup) -> Result<Self> {
        let folder = file
            .parent()
            .filter(|folder| !folder.as_os_str().is_empty());
        let mut disk = Disk::open(folder.unwrap_or(Path::new(".")), setup.trail.clone())?;
        let (mut merged, added_vars) = layers::load(file, top, &disk, &setup)?;
        let vars = Vars::of(&merged)?;
        download::rewrite_inputs(&mut merged, &vars)?;
        let empty = Table::new();
        let section = |name: &str| merged.get(name).map_or(Ok(&empty), Entry::table);
        let (settings, output) = Settings::parse(section("settings")?, &vars, &disk)?;
        disk.pass_over(&output);

        let (inputs, rules) = (section("inputs")?, section("rules")?);
        let mut symbols = Symbols::new();
        for (names, symbol) in [
            (inputs, Symbol::Input as fn(usize) -> Symbol),
            (rules, Symbol::Rule),
        ] {
            for (index, (name, entry)) in names.iter().enumerate() {
                check_name(name, &entry.key_span)?;
                symbols.insert(name.clone(), symbol(index));
            }
        }
        let inputs = inputs
            .iter()
            .map(|(name, entry)| Input::parse(name, entry, &vars, &symbols, &settings, &disk));
        let mut inputs = inputs.collect::<Result<Vec<_>>>()?;
        let discover = paths(merged.get("discover"), "`discover`", &vars, &symbols)?;
        if merged.contains_key("discover") || setup.discover.is_some() {
            for name in kinds::INPUTS {
                symbols.entry((*name).to_owned()).or_insert_with(|| {
                    inputs.push(Input {
                        name: (*name).to_owned(),
                        paths: Vec::new(),
                        inbox: None,
                        coverage: settings.coverage,
                    });
                    Symbol::Input(inputs.len() - 1)
                });
            }
        }

        let scope = Scope {
            vars: &vars,
            symbols: &symbols,
            steps: &setup.steps,
        };
        let rules = rules
            .iter()
            .map(|(name, entry)| Rule::parse(name, entry, scope));
        let rules = rules.collect::<Result<Vec<_>>>()?;
        let order = order::sort(&rules)?;
        check_secrets(&rules)?;
        let mut project = Self {
            disk,
            layout: Layout::new(output),
            setup,
            settings,
            discover,
            inputs,
            rules,
            symbols,
            order,
            publishing: None,
            var_names: vars.names(),
        };
        project.publishing = merged
            .get("publish")
            .map(|entry| Publishing::parse(entry, &vars, &project))
            .transpose()?;
        check_overrides(&added_vars, &vars)?;
        Ok(project)
    }

    /// The folder of import.toml.
    pub fn root(&self) -> &Path {
        self.disk.root()
    }

    /// The names of all rules that are not skipped.
    pub fn rule_names(&self) -> Vec<String> {
        self.order
            .iter()
            .map(|&rule| self.rules[rule].name.clone())
            .collect()
    }

    pub fn is_input(&self, name: &str) -> bool {
        matches!(self.symbols.get(name), Some(Symbol::Input(_)))
    }

    /// Whether any rule refers to this input.
    pub fn uses_input(&self, name: &str) -> bool {
        let mut references = self
            .order
            .iter()
            .flat_map(|&rule| self.rules[rule].references());
        references.any(|reference| {
            reference
                .symbol()
                .is_some_and(|symbol| self.symbols.get(name) == Some(&symbol))
        })
    }

    /// The folder of a node that has been built.
    pub fn built_folder(&self, rule: &str, item: Option<&str>) -> Result<PathBuf> {
        let folder = self.layout.folder(rule, item);
        if self.disk.exists(&layout::stamp_of(&folder)) {
            return Ok(self.disk.absolute(&folder));
        }
        let name = item.map_or_else(|| rule.to_owned(), |item| format!("{rule}/{item}"));
        let error = Error::config(format!("{name} is not built"));
        if !matches!(self.symbols.get(rule), Some(Symbol::Rule(_))) {
            return Err(error
                .hint(format!(
                    "no rule `{rule}` is declared; include the pack that has it"
                ))
                .prefer(packs::advice(rule)));
        }
        let built = self.built_items(rule)?;
        let others = if item.is_some() && !built.is_empty() {
            format!(", or choose from: {}", built.join(", "))
        } else {
            String::new()
        };
        Err(error.hint(format!("run `mimport build {name}`{others}")))
    }

    /// The items of a rule that have a stamp.
    pub(crate) fn built_items(&self, rule: &str) -> Result<Vec<String>> {
        let names = self.disk.list(&self.layout.folder(rule, None))?;
        let items = names
            .iter()
            .filter_map(|name| name.strip_suffix(layout::STAMP_ENDING));
        Ok(items
            .map(|item| layout::decode(item).into_owned())
            .collect())
    }

    pub(crate) fn variable(&self, name: &str) -> Option<&OsString> {
        self.setup.environment.get(std::ffi::OsStr::new(name))
    }

    /// Where the items of `rule` first come from, through any rules that hand them on.
    fn origin_of_items<'a>(&'a self, rule: &'a Rule) -> Option<&'a Reference> {
        let mut each = rule.each.as_ref()?;
        while let (Each::Inherited(_), Some(source)) = (each, each.reference()?.rule()) {
            each = self.rules[source].each.as_ref()?;
        }
        each.reference()
    }

    /// Whether a node makes the list of this rule's items.
    pub(crate) fn has_growing_items(&self, rule: &Rule) -> bool {
        self.origin_of_items(rule)
            .is_some_and(|reference| reference.rule().is_some())
    }

    /// Whether a reference is to deliveries, of which there may be none yet.
    pub(crate) fn is_delivered(&self, reference: &Reference) -> bool {
        matches!(reference.symbol(), Some(Symbol::Input(input)) if self.inputs[input].inbox.is_some())
    }

    pub(crate) fn coverage_of_items(&self, rule: &Rule) -> Coverage {
        match self.origin_of_items(rule).and_then(Reference::symbol) {
            Some(Symbol::Input(input)) => self.inputs[input].coverage,
            _ => self.settings.coverage,
        }
    }

    /// The rule and the item in a node's name. The item need not exist.
    pub(crate) fn split_name<'n>(&self, name: &'n str) -> Result<(usize, Option<&'n str>)> {
        let name = name.strip_prefix('@').unwrap_or(name);
        let (rule, item) = name
            .split_once('/')
            .map_or((name, None), |(rule, item)| (rule, Some(item)));
        let item = item.filter(|item| !item.is_empty());
        let problem = match self.symbols.get(rule) {
            Some(&Symbol::Rule(index)) if self.rules[index].is_skipped() => {
                return Err(
                    Error::config(format!("the rule `{rule}` is skipped")).hint(format!(
                        "remove its `skip`, or give --set rules.{rule}.skip=false"
                    )),
                );
            }
            Some(&Symbol::Rule(index)) if item.is_none() || self.rules[index].each.is_some() => {
                return Ok((index, item));
            }
            Some(Symbol::Rule(_)) => format!("the rule `{rule}` has no items"),
            Some(Symbol::Input(_)) => format!("`{rule}` is an input, not a rule"),
            None => {
                let names = self.order.iter().map(|&index| &self.rules[index].name);
                return Err(Error::config(format!("there is no rule `{rule}`"))
                    .suggest(rule, names)
                    .prefer(self.advice_for_node(name)));
            }
        };
        Err(Error::config(problem))
    }
}

fn check_name(name: &str, span: &Span) -> Result<()> {
    let is_allowed = |c: char| c.is_alphanumeric() || "_-.".contains(c);
    let is_plain = name.chars().all(is_allowed) && layout::encode(name) == name;
    if is_plain && !name.is_empty() && !name.starts_with('-') && layout::is_short_enough(name) {
        return Ok(());
    }
    Err(span
        .error(format!("`{name}` cannot name an input or a rule"))
        .hint("use letters, digits, `-` and `_`"))
}

/// What is a secret in one rule must not reach the stamp of another through `env`.
fn check_secrets(rules: &[Rule]) -> Result<()> {
    let specs = || rules.iter().flat_map(|rule| &rule.specs);
    let own_secrets = |spec: &Spec| {
        spec.secrets
            .get(Values::NONE)
            .ok()
            .flatten()
            .unwrap_or_default()
            .0
    };
    let named = specs()
        .flat_map(|spec| &spec.used)
        .filter_map(|hole| Some(hole.secret()?.to_owned()));
    let secrets: Vec<String> = specs().flat_map(own_secrets).chain(named).collect();
    for (spec, entry) in specs().filter_map(|spec| Some((spec, spec.written.get("env")?))) {
        let mut passed = spec
            .env
            .get(Values::NONE)
            .ok()
            .flatten()
            .into_iter()
            .flatten()
            .filter(|it| it.value.is_none());
        if let Some(Variable { name, .. }) =
            passed.find(|it| secrets.contains(&it.name) && !own_secrets(spec).contains(&it.name))
        {
            return Err(entry
                .span
                .error(format!(
                    "`{name}` is a secret elsewhere, and `env` would write it into the stamp"
                ))
                .hint("list it in `secrets` here too"));
        }
    }
    Ok(())
}

/// A `--set` that nothing uses is a typing mistake, and would silently build the wrong thing.
fn check_overrides(table: &Table, vars: &Vars) -> Result<()> {
    match table.iter().find(|(name, _)| !vars.is_used(name)) {
        Some((name, entry)) => Err(entry
            .key_span
            .error(format!("nothing uses the variable `{name}`"))
            .suggest(name, vars.used())),
        None => Ok(()),
    }
}
