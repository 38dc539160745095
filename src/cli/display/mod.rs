//! Shows a build as it goes: live on a terminal, and otherwise one plain line per event.

mod lines;
mod live;

use std::io::IsTerminal;

use bytesize::ByteSize;

use super::Global;
use crate::engine::{Observer, Plan};
use crate::formats::events::Transfer;

/// Runs `build` with the observer that suits standard error.
pub fn follow<T>(plan: &Plan, global: &Global, build: impl FnOnce(&dyn Observer) -> T) -> T {
    let is_dumb = std::env::var_os("TERM").is_some_and(|term| term == "dumb");
    if global.quiet || global.verbose || is_dumb || !std::io::stderr().is_terminal() {
        return build(&lines::Lines::new(global));
    }
    live::follow(plan, build)
}

fn bytes_and_rate(Transfer { bytes, total, rate }: Transfer) -> String {
    let total = total.map_or_else(String::new, |total| format!(" of {}", ByteSize(total)));
    format!("{}{total}, {}/s", ByteSize(bytes), ByteSize(rate))
}
