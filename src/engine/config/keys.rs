//! Every key of import.toml, with what it takes and means. The check for unknown keys, the JSON
//! Schema and the man page all read these lists.

use Shape::{Any, Count, Either, Flag, List, Named, Table, Text, Words};

/// One key of a table in import.toml.
#[derive(Clone, Copy, Debug)]
pub struct Key {
    pub name: &'static str,
    pub shape: Shape,
    pub about: &'static str,
}

/// What a key's value looks like.
#[derive(Clone, Copy, Debug)]
pub enum Shape {
    Any,
    Text,
    Flag,
    Count,
    Words(&'static [&'static str]),
    List(&'static Shape),
    Table(&'static [Key]),
    /// A table whose keys the user chooses.
    Named(&'static Shape),
    Either(&'static [Shape]),
    /// A table of the keys in [`RULE`].
    Rule,
}

impl AsRef<str> for Key {
    fn as_ref(&self) -> &str {
        self.name
    }
}

macro_rules! keys {
    ($($name:literal: $shape:expr, $about:literal;)*) => {
        &[$(Key { name: $name, shape: $shape, about: $about }),*]
    };
}

const TEXTS: Shape = Either(&[Text, List(&Text)]);
const REFERENCES: Shape = Either(&[TEXTS, Named(&TEXTS)]);
const COMMAND: Shape = Either(&[Text, List(&Any)]);
const COVERAGE: Shape = Words(&["full", "head"]);
const RUNNER: Shape = Words(&["local", "slurm"]);
/// A bare number is bytes.
const SIZE: Shape = Either(&[Text, Count]);

pub const TOP: &[Key] = keys! {
    "include": TEXTS, "Bundled packs such as \"mimport:transit\", paths or globs, merged in order";
    "discover": TEXTS, "Files and folders to sort into inputs, by content";
    "settings": Table(SETTINGS), "What holds for the whole project";
    "vars": Named(&Any), "Values for {vars.NAME}";
    "inputs": Named(&Either(&[TEXTS, Table(INPUT)])), "Named files, folders, globs, URLs and inboxes";
    "rules": Named(&Shape::Rule), "What to build";
    "publish": Table(PUBLISH), "What `mimport publish` switches to";
};

pub const SETTINGS: &[Key] = keys! {
    "output": Text, "The output folder [default: data]";
    "jobs": Count, "Cores for all running nodes together [default: all that the process may use]";
    "memory": SIZE, "Memory for all running nodes together, such as \"12GiB\"";
    "fingerprint": COVERAGE, "\"head\" hashes only the first 100 MiB of a file [default: full]";
    "env": TEXTS, "Variables to pass on or set, for every rule";
    "secrets": TEXTS, "Variables to pass on that never count and are never shown, for every rule";
    "runner": RUNNER, "Where nodes run, except downloads and rules that say otherwise [default: local]";
    "slurm": Table(SLURM), "How jobs are submitted";
};

pub const SLURM: &[Key] = keys! {
    "partition": Text, "The partition, or several with commas [default: the cluster's]";
    "account": Text, "The account to charge [default: the user's]";
    "args": TEXTS, "Further long options of sbatch, such as [\"--qos=high\"]";
    "jobs": Count, "How many jobs may be queued or running [default: 1000]";
    "latency": Text, "How late the file system may show a file on another machine [default: 90s]";
    "patience": Text, "How long the controller may be away, or take no job [default: 1h]";
};

/// The keys of [`SLURM`] that a rule can have too.
pub const PLACEMENT: &[Key] = SLURM.split_at(3).0;

pub const INPUT: &[Key] = keys! {
    "path": TEXTS, "A file, a folder, a glob, or a list of them";
    "deliveries": Text, "The inbox that senders deliver to";
    "enabled": Flag, "false leaves the inbox alone";
    "fingerprint": COVERAGE, "\"head\" hashes only the first 100 MiB of each file";
};

pub const RULE: &[Key] = keys! {
    "in": REFERENCES, "A reference such as \"maps/a.pbf\" or \"@rule\", a list, or a table of named ones";
    "out": TEXTS, "The names that must exist afterwards [default: whatever is in the folder]";
    "run": COMMAND, "A script for bash -euo pipefail, or a program and its arguments";
    "step": Text, "A built-in step, in place of `run`";
    "url": TEXTS, "A download over HTTP(S) or from S3; a list means mirrors";
    "with": Named(&Any), "The options of the step or download";
    "each": COMMAND, "One node per item of a list, a glob, a CSV or JSON file, or \"@name\"";
    "items": Named(&Shape::Rule), "Other values of these keys for single items";
    "start_from": REFERENCES, "What to copy into the folder first, or a table from destinations to references";
    "after": TEXTS, "Nodes that are built first but do not count toward staleness";
    "tools": TEXTS, "More programs and files that the command depends on; \"!name\" drops one";
    "depfile": Text, "A Make-style file in which the command lists further files that it read";
    "env": TEXTS, "Variables to pass on or set, such as [\"JAVA_OPTS\", \"TZ=UTC\"]; their values count";
    "secrets": TEXTS, "Variables to pass on that never count and are never shown";
    "threads": Either(&[Count, Words(&["all", "auto"])]), "The cores that it needs [default: 1]";
    "memory": SIZE, "The memory that it needs, such as \"4GiB\" [default: its last peak]";
    "pool": Either(&[Text, Table(POOL)]), "Limits how many nodes run at once";
    "timeout": Text, "How long it may run, such as \"2h\"";
    "retries": Count, "Further attempts after a failure";
    "runner": RUNNER, "Where it runs [default: as in [settings]; local for downloads]";
    "slurm": Table(PLACEMENT), "Another partition or account, and more options of sbatch";
    "progress": Text, "A regular expression whose first group, in the command's output, is the percentage done";
    "refresh": Text, "\"always\", or how long it stays fresh, such as \"7d\"";
    "check": Table(CHECK), "What new outputs must pass before they replace the old";
    "tolerate": Either(&[Count, Text, Table(TOLERATE)]), "Lets some items fail without failing the build";
    "required": Flag, "false lets the node stay waiting for an input [default: true]";
    "manual": Flag, "Built only when named or needed";
    "skip": Flag, "Removes it altogether";
    "description": Text, "One line for `show`, `graph` and `report`";
};

pub const POOL: &[Key] = keys! {
    "name": Text, "Nodes with the same name share the pool";
    "size": Count, "How many of them may run at once [default: 1]";
};

pub const CHECK: &[Key] = keys! {
    "min_size": SIZE, "The least size of all outputs, such as \"1MiB\"";
    "max_shrink": Text, "How much smaller than the last good outputs they may be, such as \"30%\"";
    "run": COMMAND, "A command that sees {out} and must succeed";
};

pub const TOLERATE: &[Key] = keys! {
    "failures": Either(&[Count, Text]), "How many items may fail: a count, or a share such as \"5%\"";
    "age": Text, "How long an item's last good output stands in for it [default: 14d]";
};

pub const PUBLISH: &[Key] = keys! {
    "to": Text, "The symlink to switch";
    "nodes": TEXTS, "The nodes and rules to publish";
    "keep": Count, "How many generations to keep [default: 3]";
    "run": COMMAND, "A command to run after each switch";
};

/// These keys, less some.
pub fn without(keys: &[Key], names: &[&str]) -> Vec<Key> {
    let kept = keys.iter().filter(|key| !names.contains(&key.name));
    kept.copied().collect()
}
