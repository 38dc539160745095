//! What is generated from the definitions of commands, keys and steps, for people and their tools.

pub mod completions;
pub mod man;
pub mod schema;
pub mod steps;
