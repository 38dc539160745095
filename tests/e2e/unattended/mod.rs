//! Builds that nobody watches: guards, deliveries, publishing and `watch`.

mod deliveries;
mod guards;
mod nightly;
mod publishing;
mod watching;

use crate::support::{Space, repository};

const NOTHING: [&str; 0] = [];

fn example(name: &str) -> Space {
    let space = Space::new();
    space.copy(&repository(&format!("examples/{name}")), ".");
    space
}

/// Starts a command and kills it after a time that differs from round to round.
fn kill_soon(space: &Space, arguments: &[&str], round: u64, longest_micros: u64) {
    let mut child = space.spawn(arguments);
    std::thread::sleep(std::time::Duration::from_micros(
        round * 37_337 % longest_micros,
    ));
    child.kill().unwrap();
    child.wait().unwrap();
}
