//! Common mistakes in a command, looked for only once it has run.

use crate::engine::config::Project;
use crate::engine::config::action::Action;
use crate::engine::config::script::Word;
use crate::engine::config::template::{Part, Placeholder, Template};
use crate::engine::plan::node::NodeRef;

const FROM_MAKE: &str = "that is Make's syntax; here the outputs are {out} and the inputs {in}";

/// What other tools call a placeholder, and what it is here.
const FOREIGN_PLACEHOLDERS: [(&str, &str); 4] = [
    ("input", "in"),
    ("inputs", "in"),
    ("output", "out"),
    ("outputs", "out"),
];

pub fn for_exit_code(code: i32) -> Option<&'static str> {
    match code {
        126 => Some("a program could not be run; if it is your script, `chmod +x` it"),
        127 => Some("a program was not found; install it, or put its folder on PATH"),
        _ => None,
    }
}

/// The likely cause of a failure, after which the command's output ended in `output`.
pub fn for_failure(
    project: &Project,
    node: NodeRef,
    has_out: bool,
    output: &str,
) -> Option<String> {
    let action = &node.spec().action;
    let text = own_text(action);
    let says = |what| output.contains(what);
    let named_before = |ending| {
        let line = output.lines().find_map(|line| line.strip_suffix(ending))?;
        line.rsplit(' ').next()
    };
    if let Some(name) = named_before(": command not found") {
        if text.contains(&format!("$({name})")) && name == name.to_uppercase() {
            return Some(format!(
                "the shell runs `$({name})` as a command; for a variable, write {{vars.{name}}} and declare it under [vars]"
            ));
        }
        if let Some(program) = name.strip_prefix('@') {
            return Some(format!("write `{program}` without Make's `@`"));
        }
    }
    let expansions = ["$@", "$<", "$^"];
    if let Some(found) = expansions.iter().find(|it| is_from_make(action, it)) {
        return Some(format!("`{found}` names no file: {FROM_MAKE}"));
    }
    if let Some(hint) = false_placeholder(project, &text) {
        return Some(hint);
    }
    if let Some(name) = named_before(": unbound variable") {
        return Some(format!(
            "commands get a clean environment; list `{name}` in the rule's `env` or `secrets`"
        ));
    }
    let is_missing = says("No such file") || says("Not a directory");
    let is_doubled = |(_, rest): (&str, &str)| rest.starts_with(char::is_alphabetic);
    let is_in_word = |word: &Word| {
        word.is_computed
            && word
                .template
                .literal()
                .and_then(|it| it.split_once("$$"))
                .is_some_and(is_doubled)
    };
    let values = node.values();
    let is_item_a_path = values.item.is_some_and(|item| {
        let is_item = |word: &&Template| word.whole() == Some(&Placeholder::Item);
        item.field("path").is_some() && says(item.name()) && words(action).iter().any(is_item)
    });
    let hints = [
        (
            shell_words(action).iter().any(is_in_word),
            "`$$` is the shell's process id; write a variable with one `$`",
        ),
        (
            !has_out && says("Is a directory") && node.spec().uses(&Placeholder::Out),
            "without `out`, {out} is the node's folder; add out = \"NAME\", or write to {out}/NAME",
        ),
        (
            has_out
                && is_missing
                && !text.contains("mkdir")
                && after_out(action).any(|rest| rest.starts_with('/')),
            "with `out`, {out} is that file; the node's folder is {dir}",
        ),
        (
            is_missing && is_item_a_path,
            "{item} is only the item's name; its file is {item.path}",
        ),
    ];
    let (_, hint) = hints.into_iter().find(|(applies, _)| *applies)?;
    Some(hint.to_owned())
}

/// Why a command that succeeded has likely not done what was meant.
pub fn for_success(project: &Project, node: NodeRef, has_outputs: bool) -> Option<String> {
    let action = &node.spec().action;
    if is_from_make(action, "$@") {
        return Some(format!("`$@` was empty: {FROM_MAKE}"));
    }
    if has_outputs {
        return None;
    }
    let is_elsewhere = |word: &&Word| match word.template.parts.first() {
        _ if !word.is_written_to || word.is_computed => false,
        // `>&2` and `>&-` name no file.
        Some(Part::Text(start)) => {
            !start.starts_with("/dev/") && start != "-" && start.parse::<u8>().is_err()
        }
        Some(Part::Hole(hole)) => !matches!(
            hole,
            Placeholder::Out | Placeholder::Dir | Placeholder::State
        ),
        None => false,
    };
    let redirect = shell_words(action).iter().find(is_elsewhere);
    let redirect = redirect.map(|word| word.template.text(node.values()).into_owned());
    let beside = after_out(action).find(|rest| !rest.starts_with('/'));
    let advice = false_placeholder(project, &own_text(action)).or_else(|| {
        let path = redirect.or(beside.map(|rest| format!("{{out}}{rest}")))?;
        Some(format!(
            "in place of `{path}`, write to {{out}} and add out = \"NAME\""
        ))
    })?;
    Some(format!(
        "it wrote nothing into its folder, and files written elsewhere are not tracked; {advice}"
    ))
}

fn shell_words(action: &Action) -> &[Word] {
    match action {
        Action::Shell(script) => &script.words,
        _ => &[],
    }
}

fn words(action: &Action) -> Vec<&Template> {
    match action {
        Action::Program(words) => words.iter().collect(),
        _ => shell_words(action).iter().map(|it| &it.template).collect(),
    }
}

/// The text of a command, with a space for each placeholder.
fn own_text(action: &Action) -> String {
    let templates = match action {
        Action::Step(_) => Vec::new(),
        _ => action.templates(),
    };
    let parts = templates.into_iter().flat_map(|template| &template.parts);
    let texts = parts.map(|part| match part {
        Part::Text(text) => text.as_str(),
        Part::Hole(_) => " ",
    });
    texts.collect()
}

/// The rest of each word that starts with `{out}`.
fn after_out(action: &Action) -> impl Iterator<Item = &str> {
    words(action)
        .into_iter()
        .filter_map(|word| match word.parts.as_slice() {
            [Part::Hole(Placeholder::Out), Part::Text(rest), ..] => Some(rest.as_str()),
            _ => None,
        })
}

/// Whether the shell meets this variable of Make where it can mean nothing.
fn is_from_make(action: &Action, variable: &str) -> bool {
    let words = shell_words(action);
    // An unquoted `<` ends the word.
    let spelling = variable.trim_end_matches('<');
    let is_use = |word: &Word| {
        word.is_computed
            && word
                .template
                .literal()
                .is_some_and(|text| text == variable || text == spelling)
    };
    words.iter().any(is_use) && {
        let text = own_text(action);
        let has_arguments = ["()", "function ", "set --"]
            .iter()
            .any(|it| text.contains(it));
        text.contains(variable) && !(variable == "$@" && has_arguments)
    }
}

/// Advice on a name in braces that stayed text.
fn false_placeholder(project: &Project, text: &str) -> Option<String> {
    let foreign = FOREIGN_PLACEHOLDERS
        .iter()
        .map(|&(name, own)| (name, own.to_owned()));
    let vars = project
        .var_names
        .iter()
        .map(|name| (name.as_str(), format!("vars.{name}")));
    let (name, own) = vars.chain(foreign).find(|(name, _)| {
        let braced = format!("{{{name}}}");
        let mut places = text.match_indices(&braced);
        places.any(|(at, _)| !text[..at].ends_with(['$', '%', '{']))
    })?;
    Some(format!("`{{{name}}}` is no placeholder; write {{{own}}}"))
}
