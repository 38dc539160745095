//! Small random changes to a good file.

use proptest::prelude::*;
use proptest::sample::Index;

/// The number of cases: `usual`, times `MIMPORT_FUZZ_FACTOR` for a longer run.
pub fn cases(usual: u32) -> u32 {
    usual * std::env::var("MIMPORT_FUZZ_FACTOR").map_or(1, |factor| factor.parse().unwrap())
}

#[derive(Clone, Debug)]
pub enum Damage {
    Overwrite(Vec<u8>),
    Insert(Vec<u8>),
    Remove(usize),
    /// Inserts some bytes from elsewhere in the file.
    Copy(Index, usize),
    Cut,
}

/// `likely` is a regular expression for what means something in the format.
pub fn damage(likely: &'static str) -> impl Strategy<Value = Damage> {
    let bytes = prop_oneof![5 => likely.prop_map(String::into_bytes), 1 => prop::collection::vec(any::<u8>(), 1..5)];
    prop_oneof![
        10 => bytes.clone().prop_map(Damage::Overwrite),
        2 => bytes.prop_map(Damage::Insert),
        2 => (1..70usize).prop_map(Damage::Remove),
        2 => (any::<Index>(), 1..200usize).prop_map(|(from, length)| Damage::Copy(from, length)),
        1 => Just(Damage::Cut),
    ]
}

impl Damage {
    pub fn apply(self, file: &mut Vec<u8>, at: usize) {
        let (length, bytes) = match self {
            Self::Overwrite(bytes) => (bytes.len(), bytes),
            Self::Insert(bytes) => (0, bytes),
            Self::Remove(length) => (length, Vec::new()),
            Self::Copy(from, length) => {
                let rest = file[from.index(file.len() + 1)..].iter();
                (0, rest.take(length).copied().collect())
            }
            Self::Cut => (file.len(), Vec::new()),
        };
        file.splice(at..file.len().min(at + length), bytes);
    }
}

/// `good` with up to five changes.
pub fn damaged(good: impl Into<Vec<u8>>, likely: &'static str) -> impl Strategy<Value = Vec<u8>> {
    let good = good.into();
    prop::collection::vec((any::<Index>(), damage(likely)), 1..6).prop_map(move |damages| {
        let mut file = good.clone();
        for (place, damage) in damages {
            let at = place.index(file.len() + 1);
            damage.apply(&mut file, at);
        }
        file
    })
}

pub fn damaged_text(good: &str, likely: &'static str) -> impl Strategy<Value = String> + use<> {
    damaged(good.to_owned(), likely).prop_map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}
