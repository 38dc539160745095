//! Every parser on damaged input: it gives a result or an error, and no panic, hang or huge
//! allocation. HRD and the binary outputs have such tests beside their other ones.

pub mod damage;
mod data;
mod engine;

use std::cell::Cell;

use proptest::prelude::*;
use proptest::test_runner::TestRunner;

use crate::support::{Run, capped, seeded};
use damage::cases;

const INSIDE: &str = "MIMPORT_FUZZ_IS_CAPPED";

/// Calls `accepts` on each input, in a process of its own under a cap on memory and time. A test
/// calls it once. Some inputs must be accepted, or else only the first check of a parser is tested.
fn fuzz<S: Strategy>(usual_cases: u32, inputs: S, accepts: impl Fn(S::Value) -> bool) {
    if std::env::var_os(INSIDE).is_none() {
        let test = std::thread::current().name().unwrap().to_owned();
        let mut command = capped(std::env::current_exe().unwrap(), cases(2));
        command.args(["--exact", &test]).env(INSIDE, "1");
        Run::of(&mut command).success().prints("1 passed");
        return;
    }
    let accepted = Cell::new(0);
    let result = TestRunner::new(seeded(cases(usual_cases))).run(&inputs, |input| {
        accepted.update(|count| count + u32::from(accepts(input)));
        Ok(())
    });
    result.unwrap_or_else(|error| panic!("{error}"));
    assert!(accepted.get() > 0, "no input was accepted");
}
