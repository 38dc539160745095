//! After any edits, failures, cleans and kills on a random graph, an incremental build equals a
//! build from nothing, and runs no node needlessly.

use std::collections::BTreeMap;
use std::time::Duration;

use proptest::prelude::*;
use proptest::sample::Index;

use crate::support::{Space, seeded};

const SOURCES: usize = 3;

#[derive(Clone, Debug)]
struct Rule {
    /// Among the sources and the earlier rules.
    inputs: Vec<Index>,
    /// Its output is this many lines, so that some changes are cut off.
    lines: usize,
    has_out: bool,
    has_items: bool,
}

#[derive(Clone, Debug)]
enum Change {
    Edit(Index, u8),
    Reword(Index, usize),
    Fail(Index),
    Clean(Index),
    DamageOutput(Index),
    DeleteStamp(Index),
    DeleteIndex,
    Kill(u64),
    Build,
}

fn rule() -> impl Strategy<Value = Rule> {
    (
        prop::collection::vec(any::<Index>(), 1..4),
        1..4usize,
        any::<bool>(),
        any::<bool>(),
    )
        .prop_map(|(inputs, lines, has_out, has_items)| Rule {
            inputs,
            lines,
            has_out,
            has_items,
        })
}

fn change() -> impl Strategy<Value = Change> {
    prop_oneof![
        4 => (any::<Index>(), 0..4u8).prop_map(|(source, content)| Change::Edit(source, content)),
        1 => (any::<Index>(), 1..4usize).prop_map(|(rule, lines)| Change::Reword(rule, lines)),
        1 => any::<Index>().prop_map(Change::Fail),
        1 => any::<Index>().prop_map(Change::Clean),
        1 => any::<Index>().prop_map(Change::DamageOutput),
        1 => any::<Index>().prop_map(Change::DeleteStamp),
        1 => Just(Change::DeleteIndex),
        2 => (0..30_000u64).prop_map(Change::Kill),
        3 => Just(Change::Build),
    ]
}

struct World {
    space: Space,
    rules: Vec<Rule>,
}

impl World {
    fn node(&self, rule: usize) -> String {
        format!(
            "r{rule}{}",
            if self.rules[rule].has_items { "/x" } else { "" }
        )
    }

    /// Each input's reference and path.
    fn inputs(&self, rule: usize) -> Vec<(String, String)> {
        let input = |index: &Index| match index.index(SOURCES + rule) {
            source @ 0..SOURCES => (format!("s{source}"), format!("s{source}")),
            other => (
                format!("@r{}:f", other - SOURCES),
                format!("data/{}/f", self.node(other - SOURCES)),
            ),
        };
        self.rules[rule].inputs.iter().map(input).collect()
    }

    fn write_config(&self) {
        let mut config = String::new();
        for (number, rule) in self.rules.iter().enumerate() {
            let references: Vec<String> = self
                .inputs(number)
                .into_iter()
                .map(|(reference, _)| reference)
                .collect();
            let run = format!(
                "sort {{in}} | sed -n 1,{}p > {{dir}}/f; [ ! -e fail{number} ]",
                rule.lines
            );
            config += &format!(
                "[rules.r{number}]\nin = {references:?}\nrun = '{run}'\ntools = '!fail{number}'\n"
            );
            config += if rule.has_out { "out = 'f'\n" } else { "" };
            config += if rule.has_items { "each = ['x']\n" } else { "" };
        }
        self.space.write("import.toml", config);
    }

    fn content(&self, path: &str) -> Option<Vec<u8>> {
        std::fs::read(self.space.path(path)).ok()
    }

    /// Whether a stamp as it was before the build fits the node's rule and inputs as they are
    /// now, and its output as it was.
    fn was_current(&self, rule: usize, before: &BTreeMap<String, Vec<u8>>) -> bool {
        let node = self.node(rule);
        let Some(stamp) = before.get(&format!("{node}.finished")) else {
            return false;
        };
        let stamp: serde_json::Value = serde_json::from_slice(stamp).unwrap();
        let fits = |recorded: &serde_json::Value, bytes: Option<&Vec<u8>>| {
            bytes.is_some_and(|bytes| {
                recorded["head"] == format!("{:032x}", xxhash_rust::xxh3::xxh3_128(bytes))
            })
        };
        stamp["rule"]["run"]
            .as_str()
            .unwrap()
            .contains(&format!("1,{}p", self.rules[rule].lines))
            && fits(&stamp["outputs"]["f"], before.get(&format!("{node}/f")))
            && self
                .inputs(rule)
                .iter()
                .all(|(_, path)| fits(&stamp["inputs"][path], self.content(path).as_ref()))
    }

    fn build_and_check(&self) {
        // Completes an interrupted commit, so that the stamps on disk tell the whole story.
        self.space.run(&["clean", "--orphans"]).success();
        let before = self.space.tree("data");
        let ran = self.space.build(&[]);
        let fresh = World {
            space: Space::new(),
            rules: self.rules.clone(),
        };
        fresh.write_config();
        (0..SOURCES).for_each(|source| {
            _ = fresh.space.copy(
                &self.space.path(&format!("s{source}")),
                &format!("s{source}"),
            )
        });
        fresh.space.build(&[]);
        for rule in 0..self.rules.len() {
            let (node, folder) = (self.node(rule), format!("data/{}", self.node(rule)));
            assert_eq!(
                self.space.tree(&folder),
                fresh.space.tree(&folder),
                "{node}"
            );
            assert_eq!(
                ran.contains(&node),
                !self.was_current(rule, &before),
                "{node}"
            );
        }
        assert_eq!(self.space.leftovers(), super::NOTHING);
    }

    fn apply(&mut self, change: &Change) {
        let (space, count) = (&self.space, self.rules.len());
        let existing = |path: String| Some(path).filter(|path| space.exists(path));
        match change {
            Change::Edit(source, content) => {
                _ = space.write(
                    &format!("s{}", source.index(SOURCES)),
                    format!("{content}\n"),
                )
            }
            Change::Reword(rule, lines) => {
                self.rules[rule.index(count)].lines = *lines;
                self.write_config();
            }
            Change::Fail(rule) => {
                let flag = format!("fail{}", rule.index(count));
                assert!(matches!(
                    space.write(&flag, "").run(&["build"]).code,
                    Some(0 | 1)
                ));
                space.remove(&flag);
            }
            Change::Clean(rule) => {
                _ = space
                    .run(&["clean", &format!("r{}", rule.index(count))])
                    .success()
            }
            Change::DamageOutput(rule) => {
                _ = existing(format!("data/{}/f", self.node(rule.index(count))))
                    .map(|path| space.write(&path, "9\n"))
            }
            Change::DeleteStamp(rule) => {
                _ = existing(format!("data/{}.finished", self.node(rule.index(count))))
                    .map(|path| space.remove(&path))
            }
            Change::DeleteIndex => {
                _ = existing("data/.mimport/index".into()).map(|path| space.remove(&path))
            }
            Change::Kill(microseconds) => {
                let mut child = space.spawn(&["build"]);
                std::thread::sleep(Duration::from_micros(*microseconds));
                child.kill().unwrap();
                child.wait().unwrap();
            }
            Change::Build => self.build_and_check(),
        }
    }
}

proptest! {
    #![proptest_config(seeded(16))]
    #[test]
    fn incremental_equals_from_nothing(rules in prop::collection::vec(rule(), 2..7), changes in prop::collection::vec(change(), 6..18)) {
        let mut world = World { space: Space::new(), rules };
        world.write_config();
        (0..SOURCES).for_each(|source| _ = world.space.write(&format!("s{source}"), "0\n"));
        changes.iter().chain([&Change::Build]).for_each(|change| world.apply(change));
    }
}
