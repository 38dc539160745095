//! The command that follows a publish or a rollback.

use std::io::{Read, Seek};
use std::process::{Command, Stdio};

use super::command::base_environment;
use super::log::Redactor;
use crate::engine::config::Project;
use crate::engine::config::action::Action;
use crate::engine::config::template::Values;
use crate::engine::error::{Attempted, Error, Result};

impl Project {
    /// Runs `[publish]`'s `run`, and gives what it printed. Unlike a node's command, it may leave
    /// a server running.
    pub fn run_after_publishing(&self) -> Result<String> {
        let words = match &self.publishing()?.run {
            Action::Shell(script) => [
                "bash",
                "-euo",
                "pipefail",
                "-c",
                "--",
                &script.for_shell(Values::NONE)?,
            ]
            .map(String::from)
            .to_vec(),
            Action::Program(words) => words
                .iter()
                .flat_map(|word| word.words(Values::NONE))
                .collect(),
            Action::Nothing | Action::Step(_) => Vec::new(),
        };
        let [program, arguments @ ..] = words.as_slice() else {
            return Ok(String::new());
        };
        let mut environment = base_environment(self);
        let set = self
            .settings
            .env
            .iter()
            .map(|it| (&it.name, it.value.clone().map(Into::into)));
        let secrets = self.settings.secrets.0.iter();
        for (name, value) in set.chain(secrets.clone().map(|name| (name, None))) {
            environment.extend(
                value
                    .or_else(|| self.variable(name).cloned())
                    .map(|value| (name.clone(), value)),
            );
        }
        let redactor = Redactor::new(
            secrets.filter_map(|name| Some(self.variable(name)?.as_encoded_bytes().to_vec())),
        );
        let run = || {
            // A pipe would not end while that server lives. This file has no name.
            let mut output = tempfile::tempfile()?;
            let mut command = Command::new(program);
            command
                .args(arguments)
                .env_clear()
                .envs(environment)
                .current_dir(self.root());
            let status = command
                .stdin(Stdio::null())
                .stdout(output.try_clone()?)
                .stderr(output.try_clone()?)
                .status()?;
            let mut bytes = Vec::new();
            output
                .rewind()
                .and_then(|()| output.read_to_end(&mut bytes))?;
            std::io::Result::Ok((
                status,
                redactor.clean(String::from_utf8_lossy(&bytes).trim_end()),
            ))
        };
        match run().cannot("run", program)? {
            (status, output) if status.success() => Ok(output),
            (status, output) => Err(Error::failure(format!("{status}\n{output}").trim_end())),
        }
    }
}
