//! `mimport man`: one page on all commands, keys and steps.

use std::io::{self, Write};

use anyhow::Result;
use clap::{Arg, Command};
use clap_mangen::Man;
use clap_mangen::roff::{Roff, bold, roman};

use super::steps::lists;
use crate::cli::{Cli, EXIT_CODES, output};
use crate::engine::keys;
use crate::steps;

pub fn run() -> Result<()> {
    let command = Cli::whole();
    let man = Man::new(command.clone());
    Ok(output::print(|out| {
        man.render_title(out)?;
        man.render_name_section(out)?;
        man.render_synopsis_section(out)?;
        man.render_description_section(out)?;
        man.render_options_section(out)?;
        writeln!(out, ".SH COMMANDS")?;
        subcommands(&command, "mimport", out)?;
        configuration().to_writer(out)
    })?)
}

fn subcommands(parent: &Command, path: &str, out: &mut dyn Write) -> io::Result<()> {
    for command in parent
        .get_subcommands()
        .filter(|it| !it.is_hide_set() && it.get_name() != "help")
    {
        let path = format!("{path} {}", command.get_name());
        if command.has_subcommands() {
            subcommands(command, &path, out)?;
            continue;
        }
        let mut command = command.clone().mut_args(hide_if_common);
        let usage = command.render_usage().to_string();
        let man = Man::new(command);
        let mut text = Vec::new();
        Roff::new()
            .text([bold(usage.trim_start_matches("Usage: "))])
            .to_writer(&mut text)?;
        man.render_description_section(&mut text)?;
        man.render_options_section(&mut text)?;
        writeln!(out, ".SS \"{path}\"")?;
        // What would be a section of a page of its own is a paragraph here.
        for line in String::from_utf8_lossy(&text).lines() {
            writeln!(
                out,
                "{}",
                if line.starts_with(".SH") { ".PP" } else { line }
            )?;
        }
    }
    Ok(())
}

/// Those are listed once, at the top.
fn hide_if_common(arg: Arg) -> Arg {
    let is_hidden = arg.is_hide_set() || arg.is_global_set() || arg.get_id() == "help";
    arg.hide(is_hidden)
}

fn configuration() -> Roff {
    fn entry(page: &mut Roff, name: &str, about: &str) {
        page.control("TP", [])
            .text([bold(name)])
            .text([roman(about)]);
    }
    let mut page = Roff::new();
    page.control("SH", ["IMPORT.TOML"]);
    for (title, keys) in [
        ("The top level", keys::TOP),
        ("[settings]", keys::SETTINGS),
        ("[settings.slurm]", keys::SLURM),
        ("[inputs.NAME]", keys::INPUT),
        ("[rules.NAME]", keys::RULE),
        ("[rules.NAME.pool]", keys::POOL),
        ("[rules.NAME.check]", keys::CHECK),
        ("[rules.NAME.tolerate]", keys::TOLERATE),
        ("[rules.NAME.slurm]", keys::PLACEMENT),
        ("[publish]", keys::PUBLISH),
    ] {
        page.control("SS", [title]);
        keys.iter()
            .for_each(|key| entry(&mut page, key.name, key.about));
    }
    page.control("SH", ["STEPS"]);
    for step in steps::ALL {
        page.control("SS", [step.name]).text([roman(step.about)]);
        for (title, entries) in lists(step) {
            page.control("PP", []).text([roman(format!("{title}:"))]);
            entries
                .iter()
                .for_each(|(name, about)| entry(&mut page, name, about));
        }
    }
    page.control("SH", ["EXIT STATUS"]);
    for (code, meaning) in EXIT_CODES {
        entry(&mut page, &code.to_string(), meaning);
    }
    page
}
