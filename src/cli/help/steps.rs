//! The help on each built-in step.

use std::fmt::Write;

use crate::steps::{self, Step, StepOption};

const NAME_WIDTH: usize = 20;

/// The lists of a step's inputs and options under their titles, each entry with its meaning.
pub fn lists(step: &Step) -> impl Iterator<Item = (&'static str, Vec<(String, String)>)> {
    let input = |&name: &&str| (name.to_owned(), steps::about_input(name).to_owned());
    let inputs: Vec<_> = step.inputs.iter().map(input).collect();
    let options = (step.options)().into_iter().map(option).collect();
    let lists = [
        ("Inputs, for `in`", inputs),
        ("Options, for `with`", options),
    ];
    lists.into_iter().filter(|(_, entries)| !entries.is_empty())
}

fn option(option: StepOption) -> (String, String) {
    let choices = option.choices().join(", ");
    let remarks = [
        (!choices.is_empty()).then(|| format!(" [one of: {choices}]")),
        option.default.map(|value| format!(" [default: {value}]")),
        option.is_required.then(|| " [required]".to_owned()),
    ];
    let remarks: String = remarks.into_iter().flatten().collect();
    (option.name, option.about + &remarks)
}

pub fn describe(step: &Step) -> String {
    let mut text = format!("{}: {}\n", console::style(step.name).bold(), step.about);
    for (title, entries) in lists(step) {
        let _ = writeln!(text, "  {title}:");
        for (name, about) in entries {
            let _ = writeln!(text, "    {name:<NAME_WIDTH$} {about}");
        }
    }
    text
}
