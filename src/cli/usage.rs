//! Tips for command lines that are refused, mostly for habits from other tools.

use std::ffi::OsString;

use clap::error::{ContextKind, ContextValue};

use crate::engine;

const COMMANDS: [(&[&str], &str); 3] = [
    (
        &["run", "make", "import"],
        "`mimport build` runs what is stale",
    ),
    (
        &["status"],
        "`mimport plan` says what is stale, and `mimport runs` what has run",
    ),
    (
        &[
            "route",
            "table",
            "walk",
            "parking",
            "departures",
            "path",
            "match",
        ],
        "that is a query: write `mimport query` before it",
    ),
];

const BUILD_OPTIONS: [(&[&str], &str); 3] = [
    (
        &["-n", "--dry-run", "--explain"],
        "`mimport plan` says what a build would do, and `mimport plan --explain` why",
    ),
    (
        &["-B", "--always-make"],
        "`--force NODE` reruns a node, and after `mimport clean --all` everything runs",
    ),
    (
        &["-k", "--keep-going"],
        "a build goes on after a failure anyway, unless you give --fail-fast",
    ),
];

/// The error with a fitting tip, and without suggestions of hidden commands.
pub fn with_tip(mut error: clap::Error, words: &[OsString]) -> clap::Error {
    let has = |word: &str| words.iter().any(|it| it == word);
    let refused = |kind| error.get(kind).map(ToString::to_string);
    let look_up = |tips: &[(&[&str], &'static str)], word: &str| {
        let tip = tips.iter().find(|(words, _)| words.contains(&word));
        tip.map(|(_, tip)| *tip)
    };
    let tip = match (
        refused(ContextKind::InvalidSubcommand),
        refused(ContextKind::InvalidArg),
    ) {
        (Some(command), _) if !has("query") && !has("traffic") => look_up(&COMMANDS, &command),
        (_, Some(option)) if has("build") => look_up(&BUILD_OPTIONS, &option),
        (_, Some(word)) if has("departures") && has(&word) && !word.starts_with('-') => {
            Some("put a name of several words in quotes, such as \"Central Station\"")
        }
        _ => None,
    };
    let similar = error.remove(ContextKind::SuggestedSubcommand);
    if let Some(tip) = tip {
        error.remove(ContextKind::SuggestedArg);
        error.insert(
            ContextKind::Suggested,
            ContextValue::StyledStrs(vec![tip.into()]),
        );
    } else if let Some(ContextValue::Strings(mut names)) = similar {
        names.retain(|name| name != engine::JOB_COMMAND && name != engine::GUARD_COMMAND);
        if !names.is_empty() {
            error.insert(
                ContextKind::SuggestedSubcommand,
                ContextValue::Strings(names),
            );
        }
    }
    error
}
