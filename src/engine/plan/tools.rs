//! The programs and scripts that a command runs, found as well as its words allow.

use std::borrow::Cow;
use std::sync::{LazyLock, Mutex, OnceLock};

use foldhash::{HashMap, HashSet};

use super::Plan;
use super::node::NodeRef;
use crate::engine::config::action::Action;
use crate::engine::config::reference::Pattern;
use crate::engine::config::rule::Rule;
use crate::engine::config::spec::Spec;
use crate::engine::config::template::{Part, Placeholder, Template, Values};
use crate::engine::config::{items, script};
use crate::engine::error::{Error, Result};
use crate::engine::store::files::{Found, Look};
use crate::engine::store::fingerprint::Fingerprint;
use crate::engine::store::layout;
use crate::formats::sync::Locked;

/// An update of the system replaces these without changing what they do.
pub const BASE_UTILITIES: &str = "awk base64 basename bash bunzip2 bzip2 cat chmod chown cksum cmp \
    comm cp cut dash date dd df diff dirname du env expand expr file find flock fold gawk grep gunzip \
    gzip head hostname id install join ln ls mawk md5sum mkdir mkfifo mktemp mv nice nl nohup nproc od \
    paste readlink realpath rev rm rmdir sed seq sh sha1sum sha256sum sha512sum shuf sleep sort \
    split stat stdbuf sync tac tail tar tee timeout touch tr truncate uname uniq unxz unzip wc which \
    xargs xz yes zcat zip";

#[derive(Clone, Debug, PartialEq)]
pub struct Tool {
    pub name: String,
    pub fingerprint: Fingerprint,
}

/// Where each program is, by search path and name.
#[derive(Default)]
pub struct Programs(Mutex<HashMap<(String, String), Option<String>>>);

/// What the nodes with one spec have in common of their tools.
pub struct SharedTools {
    /// The words that might name one: those that are the same for every item, and the others.
    common_words: Vec<Template>,
    item_words: Vec<Template>,
    /// The tools among the common words.
    common: OnceLock<Vec<Tool>>,
    /// All tools, unless they differ from item to item.
    all: Option<OnceLock<Vec<Tool>>>,
}

impl SharedTools {
    pub fn of(rule: &Rule, spec: &Spec) -> Self {
        let item_path = [Part::Hole(Placeholder::Field(items::PATH.to_owned()))];
        let mut words = candidates(spec);
        // That is an input, and no input is a tool.
        words.retain(|word| !(rule.has_found_items() && word.parts[..] == item_path));
        // With an item's own PATH, the same word may stand for another program.
        let is_per_item = |word: &Template| spec.is_env_per_item() || word.is_per_item();
        let are_all_common = !words.iter().chain(&spec.tools).any(is_per_item);
        let (item_words, common_words) = words.into_iter().partition(is_per_item);
        Self {
            common_words,
            item_words,
            common: OnceLock::new(),
            all: are_all_common.then(OnceLock::new),
        }
    }
}

fn is_base_utility(word: &str) -> bool {
    static NAMES: LazyLock<HashSet<&str>> = LazyLock::new(|| {
        let lists = [BASE_UTILITIES, script::SHELL_WORDS];
        lists.into_iter().flat_map(str::split_whitespace).collect()
    });
    NAMES.contains(word)
}

/// The words of a command that might name a tool.
fn candidates(spec: &Spec) -> Vec<Template> {
    let words: Vec<&Template> = match &spec.action {
        Action::Shell(script) => {
            let words = script
                .words
                .iter()
                .filter(|word| !word.is_written_to && !word.is_computed);
            words.map(|word| &word.template).collect()
        }
        Action::Program(words) => words.iter().collect(),
        Action::Nothing | Action::Step(_) => Vec::new(),
    };
    let mut candidates = Vec::new();
    for (at, word) in words.iter().enumerate() {
        let mut word = (*word).clone();
        for root in word
            .parts
            .iter_mut()
            .filter(|part| **part == Part::Hole(Placeholder::Root))
        {
            *root = Part::Text(".".to_owned());
        }
        let is_script = at > 0 && words[at - 1].literal() == Some("-c");
        if let Some(Ok(inner)) = is_script.then(|| script::Script::parse(word.clone())) {
            let inner = inner
                .words
                .into_iter()
                .filter(|word| !word.is_written_to && !word.is_computed);
            candidates.extend(inner.map(|word| word.template));
        }
        candidates.push(word);
    }
    let is_flag = |word: &Template| {
        word.literal()
            .is_some_and(|text| text.starts_with('-') && !text.contains('='))
    };
    candidates.retain(|word| {
        !is_flag(word)
            && !word
                .placeholders()
                .any(Placeholder::is_known_only_when_running)
    });
    candidates
}

impl Plan<'_> {
    /// Sorted by name.
    pub(super) fn tools<'a>(&self, node: NodeRef<'a>, look: Look) -> Result<Cow<'a, [Tool]>> {
        let memo = node
            .shared()
            .tools
            .all
            .as_ref()
            .filter(|_| look == Look::Remembered);
        if let Some(tools) = memo.and_then(OnceLock::get) {
            return Ok(tools.into());
        }
        let tools = self.find_tools(node, look)?;
        Ok(match memo {
            Some(memo) => memo.get_or_init(|| tools).into(),
            None => tools.into(),
        })
    }

    fn tools_among(
        &self,
        words: &[Template],
        values: Values,
        search_path: &str,
        look: Look,
    ) -> Vec<Tool> {
        let mut tools = Vec::new();
        // A script joins the lists in one word, so it is not refused for their combinations.
        let words = words
            .iter()
            .filter(|word| word.check_combinations(values).is_ok());
        for word in words.flat_map(|template| template.words(values)) {
            let value = word.split_once('=').map(|(_, value)| value);
            let names = [word.as_str()].into_iter().chain(value);
            for name in names.filter(|name| !name.starts_with('-')) {
                let program = (!is_base_utility(name)).then(|| self.locate(name, search_path));
                tools.extend(
                    program
                        .flatten()
                        .and_then(|path| self.tool(name, &path, look)),
                );
                tools.extend(self.file_tool(name, look));
            }
        }
        tools
    }

    fn find_tools(&self, node: NodeRef, look: Look) -> Result<Vec<Tool>> {
        let (spec, values, shared) = (node.spec(), node.values(), &node.shared().tools);
        let search_path = self.search_path(node)?;
        let among = |words: &[Template]| self.tools_among(words, values, &search_path, look);
        let mut tools = match shared.common.get().filter(|_| look == Look::Remembered) {
            Some(common) => common.clone(),
            None => among(&shared.common_words),
        };
        shared.common.get_or_init(|| tools.clone());
        tools.append(&mut among(&shared.item_words));
        let mut dropped = Vec::new();
        for template in &spec.tools {
            match template.parts.first() {
                Some(Part::Text(start)) if start.starts_with('!') => {
                    dropped.extend(
                        template
                            .words(values)
                            .iter()
                            .map(|word| self.project.disk.relative(&word[1..])),
                    );
                }
                _ => tools.append(&mut self.listed_tools(template, values, &search_path, look)?),
            }
        }
        tools.retain(|tool| {
            !dropped
                .iter()
                .any(|name| *name == tool.name || name == layout::split(&tool.name).1)
        });
        tools.sort_by(|a, b| a.name.cmp(&b.name));
        tools.dedup();
        // A file in the root can have the name of a program.
        for at in 1..tools.len() {
            if tools[at].name == tools[at - 1].name {
                tools[at].name.insert_str(0, "./");
            }
        }
        Ok(tools)
    }

    fn tool(&self, name: &str, path: &str, look: Look) -> Option<Tool> {
        match self.files.look(
            &self.project.disk,
            path,
            self.project.settings.coverage,
            look,
        ) {
            Ok(Found::File(state)) => Some(Tool {
                name: name.to_owned(),
                fingerprint: state.fingerprint,
            }),
            _ => None,
        }
    }

    fn file_tool(&self, word: &str, look: Look) -> Option<Tool> {
        let home = self.project.variable("HOME").and_then(|home| home.to_str());
        let at_home = home
            .zip(word.strip_prefix("~/"))
            .map(|(home, rest)| layout::join(home, rest));
        let path = self
            .project
            .disk
            .relative(at_home.as_deref().unwrap_or(word));
        let is_virtual = ["/dev/", "/proc/", "/sys/"]
            .iter()
            .any(|folder| path.starts_with(folder));
        (!is_virtual && self.project.layout.within(&path).is_none())
            .then(|| self.tool(&path, &path, look))?
    }

    /// An entry of `tools`: a program, a file, a folder or a glob.
    fn listed_tools(
        &self,
        template: &Template,
        values: Values,
        search_path: &str,
        look: Look,
    ) -> Result<Vec<Tool>> {
        let mut template = template.clone();
        let is_optional =
            matches!(template.parts.last(), Some(Part::Text(end)) if end.ends_with('?'));
        if let (true, Some(Part::Text(end))) = (is_optional, template.parts.last_mut()) {
            end.pop();
        }
        let pattern = Pattern::new(template)?;
        let mut tools = Vec::new();
        let paths = self.listings.find(&self.project.disk, &pattern, values)?;
        for path in &paths {
            let files = self.files_at(
                &self.project.disk.relative(path),
                self.project.settings.coverage,
                look,
            )?;
            let files = files.into_iter().flat_map(|files| files.files);
            tools.extend(files.map(|(path, state)| Tool {
                name: path.into(),
                fingerprint: state.fingerprint,
            }));
        }
        for name in pattern.names(values) {
            if self.owner(&self.project.disk.relative(&name)).is_some() {
                return Err(pattern
                    .template
                    .span
                    .error(format!("`{name}` lies in the folder of a node"))
                    .hint("refer to it in `in`, as `@name:file`"));
            }
            let is_file = if pattern.is_glob {
                !paths.is_empty()
            } else {
                paths.iter().any(|path| *path == name)
            };
            match self.locate(&name, search_path) {
                Some(path) => tools.extend(self.tool(&name, &path, look)),
                None if is_file || is_optional => {}
                None if name.contains('/') || pattern.is_glob => {
                    return Err(Error::failure(format!("there is no tool `{name}`"))
                        .at(&pattern.template.span));
                }
                None => {
                    return Err(Error::failure(format!("`{name}` is not installed"))
                        .hint("install it, or add the folder that holds it to PATH"));
                }
            }
        }
        Ok(tools)
    }

    /// The `PATH` that the node's command gets.
    pub(crate) fn search_path(&self, node: NodeRef) -> Result<String> {
        let set =
            super::describe::variables(self.project, node.spec(), node.values())?.remove("PATH");
        let path = set
            .flatten()
            .or_else(|| self.project.variable("PATH").cloned());
        Ok(path.map_or_else(
            || "/usr/local/bin:/usr/bin:/bin".to_owned(),
            |path| path.to_string_lossy().into_owned(),
        ))
    }

    /// The program that a name without a slash stands for.
    pub(crate) fn locate(&self, name: &str, search_path: &str) -> Option<String> {
        /// With more names than this, listing the folders is cheaper than asking for each.
        const FEW: usize = 200;
        if name.is_empty() || name.contains('/') {
            return None;
        }
        let disk = &self.project.disk;
        let mut known = self.programs.0.locked();
        let may_hold = |folder: &&str| {
            known.len() < FEW
                || self.listings.of(disk, folder).is_ok_and(|names| {
                    names
                        .binary_search_by(|known| known.name.as_str().cmp(name))
                        .is_ok()
                })
        };
        let key = (search_path.to_owned(), name.to_owned());
        if let Some(found) = known.get(&key) {
            return found.clone();
        }
        let is_program = |path: &String| matches!(disk.stat(path), Ok(Some(stat)) if stat.is_file() && stat.is_executable);
        let found = search_path
            .split(':')
            .filter(may_hold)
            .map(|folder| layout::join(folder, name))
            .find(is_program);
        if found.is_some() || known.len() < FEW {
            known.insert(key, found.clone());
        }
        found
    }
}
