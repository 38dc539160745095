//! What was likely meant by a name, a key or a line that is refused.

use super::document::Entry;
use super::layers::ACTIONS;
use super::reference::Symbol;
use super::template::Values;
use super::{Project, packs};
use crate::engine::store::layout;

const INCLUDE_AT_TOP: &str = "move `include` to the top of the file, above the first [table]";

/// What other tools call a key, and what it is here.
const FOREIGN_KEYS: [(&[&str], &str); 3] = [
    (&["cmd", "command", "shell", "script"], "run"),
    (&["input", "inputs", "deps", "sources"], "in"),
    (&["output", "outputs", "target"], "out"),
];

/// For TOML that cannot be read at the byte `at`.
pub fn for_syntax(text: &str, at: usize, message: &str) -> Option<String> {
    let start = text.get(..at)?.rfind('\n').map_or(0, |end| end + 1);
    let line = text[start..].lines().next()?;
    if line.contains('\\') && (message.contains("escape") || message.contains("unicode")) {
        return Some("in \"...\" a backslash starts an escape; write '...' to keep it".into());
    }
    let (key, value) = line.split_once('=')?;
    let (key, value) = (key.trim(), value.trim());
    let is_bare = !value.starts_with(['"', '\'', '[', '{'])
        && key.chars().all(|c| c.is_alphanumeric() || c == '_')
        && line.parse::<toml::Table>().is_err();
    is_bare.then(|| format!("put text in quotes: {key} = '...'"))
}

pub fn for_key(key: &str, entry: &Entry, is_known: impl Fn(&str) -> bool) -> Option<String> {
    let has_action = |table: &super::Table| ACTIONS.iter().any(|it| table.contains_key(*it));
    if is_known("rules") && entry.as_table().is_some_and(has_action) {
        return Some(format!("a rule starts with [rules.{key}]"));
    }
    if key == "include" {
        return Some(INCLUDE_AT_TOP.into());
    }
    let mut keys = FOREIGN_KEYS.iter();
    let (_, own) = keys.find(|(names, own)| names.contains(&key) && is_known(own))?;
    Some(format!("did you mean `{own}`?"))
}

impl Project {
    /// For a node's name that starts with no rule.
    pub(super) fn advice_for_node(&self, name: &str) -> Option<String> {
        if matches!(name, "all" | "clean") {
            return Some(
                "`mimport build` alone builds everything, and `mimport clean --all` deletes it"
                    .into(),
            );
        }
        if name.contains('=') {
            let name = name.trim_start_matches("vars.");
            return Some(format!("to set a variable, write --set vars.{name}"));
        }
        let path = self.disk.relative(name);
        let node = self.layout.within(&path).and_then(|inside| {
            let mut parts = inside.split('/');
            let &Symbol::Rule(rule) = self.symbols.get(parts.next()?)? else {
                return None;
            };
            let rule = &self.rules[rule];
            Some(match parts.next().filter(|_| rule.each.is_some()) {
                Some(item) => format!("{}/{}", rule.name, layout::decode(item)),
                None => rule.name.clone(),
            })
        });
        match node.as_deref().or_else(|| self.rule_with_output(name)) {
            Some(node) => Some(format!("name the node, not its files: `{node}`")),
            None => packs::advice(name.split('/').next()?),
        }
    }

    /// For a path that does not exist.
    pub(crate) fn advice_for_path(&self, path: &str) -> Option<String> {
        let names: Vec<&str> = path.split([' ', ',']).filter(|it| !it.is_empty()).collect();
        let is_file = |name: &&str| self.disk.exists(name) || self.rule_with_output(name).is_some();
        Some(if let Some(rule) = self.rule_with_output(path) {
            format!("if you mean the output of the rule `{rule}`, write `@{rule}:{path}`")
        } else if path.starts_with(packs::PREFIX) {
            INCLUDE_AT_TOP.into()
        } else if path.starts_with("~/") {
            "`~` is not expanded; write the whole path".into()
        } else if path.contains('%') {
            let glob = path.replace('%', "*");
            format!("for one node per file, write each = \"{glob}\" and in = \"{{item.path}}\"")
        } else if names.len() > 1 && names.iter().all(is_file) {
            format!("write several files as a list: {names:?}")
        } else {
            return None;
        })
    }

    fn rule_with_output(&self, name: &str) -> Option<&str> {
        let mut rules = self.order.iter().map(|&rule| &self.rules[rule]);
        let rule = rules.find(|rule| {
            let names = rule.own().out(Values::NONE).unwrap_or_default();
            names.iter().any(|out| out == name)
        })?;
        Some(&rule.name)
    }
}
