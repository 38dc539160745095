//! Imports point down the list in docs/architecture.md, and the two halves do not know each other.

use std::fs;

use crate::support::repository;

const LAYERS: [&str; 9] = [
    "cli", "ops", "engine", "steps", "transit", "traffic", "maps", "remote", "formats",
];

fn may_use(layer: &str, other: &str) -> bool {
    let depth = |name: &str| LAYERS.iter().position(|layer| *layer == name);
    match layer {
        "ops" | "engine" => [layer, "engine", "formats"].contains(&other),
        _ => depth(layer).is_some() && depth(layer) <= depth(other),
    }
}

#[test]
fn imports_point_down() {
    let source = repository("src");
    let mut uses = 0;
    for entry in walkdir::WalkDir::new(&source)
        .min_depth(2)
        .into_iter()
        .map(Result::unwrap)
        .filter(|entry| entry.file_type().is_file())
    {
        let path = entry.path().strip_prefix(&source).unwrap();
        let layer = path.iter().next().unwrap().to_str().unwrap();
        let text = fs::read_to_string(entry.path()).unwrap();
        let code: String = text
            .lines()
            .filter(|line| !line.trim_start().starts_with("//"))
            .collect();
        for used in code.split("crate::").skip(1) {
            let other = used.split(|c: char| !c.is_alphanumeric()).next().unwrap();
            assert!(
                may_use(layer, other),
                "{} uses crate::{other}",
                path.display()
            );
            uses += 1;
        }
        assert!(
            layer == "cli" || !code.contains("println!"),
            "{} prints",
            path.display()
        );
    }
    assert!(uses > 100);
}
