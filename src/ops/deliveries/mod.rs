//! Takes complete deliveries out of an inbox and into `received/NAME`.
//!
//! ```text
//! received/NAME/                      all files so far
//! received/.records/NAME/
//!     receipts/ID.json                what each delivery brought, with its manifest and answer
//!     replaced/ID/                    the files that it replaced
//!     refused/ID/                     a bad delivery, whole
//!     datasets/NUMBER                 the manifests' ids that are used up
//!     pending/                        the one event that is being taken
//! ```
//!
//! Each stage writes down its decision and then carries it out in a way that can be repeated, so
//! after an interruption the next call goes on from `pending`.

mod claim;
mod manifest;
mod ready;
mod verdict;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use self::claim::Claim;
use super::durable;
use crate::engine::{Inbox, Lock};

const FORMAT: u32 = 1;

/// What one part of a delivery brought.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Receipt {
    pub format: u32,
    pub id: String,
    pub input: String,
    pub event: String,
    pub label: Option<String>,
    pub time: Timestamp,
    pub manifest: Option<String>,
    pub dataset: Option<i64>,
    /// Why it was refused, if it was.
    pub refusal: Option<String>,
    /// Where a refused one now is, relative to the root.
    pub set_aside: Option<PathBuf>,
    pub files: Vec<Delivered>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Delivered {
    pub path: String,
    pub size: u64,
    pub change: Change,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    New,
    Replaced,
    Unchanged,
}

/// Where one input's deliveries are kept.
struct Store<'a> {
    inbox: &'a Inbox,
    files: &'a Path,
    records: PathBuf,
}

/// Whether the inbox holds an event to deal with.
pub fn is_due(inbox: &Inbox) -> bool {
    inbox.is_enabled
        && durable::names(&inbox.folder).is_ok_and(|names| !ready::due(&names).is_empty())
}

/// Takes in every complete delivery, and adds a receipt for each part to `receipts`.
pub fn receive(_lock: &Lock, inbox: &Inbox, receipts: &mut Vec<Receipt>) -> Result<()> {
    let store = Store::of(inbox);
    fs::create_dir_all(store.files)
        .with_context(|| format!("cannot create {}", store.files.display()))?;
    if !inbox.is_enabled {
        return Ok(());
    }
    store.finish_pending(receipts)?;
    let mut events = ready::due(&durable::names(&inbox.folder)?);
    // Where two events bring the same file, the one that became complete later wins.
    let written = |file: &ready::ReadyFile| {
        inbox
            .folder
            .join(&file.file)
            .symlink_metadata()
            .and_then(|found| found.modified())
            .ok()
    };
    events.sort_by_cached_key(|event| event.files.iter().map(written).max());
    for event in events {
        durable::write_json(
            &store.pending("claim.json"),
            &Claim::of(&inbox.folder, event),
        )?;
        store.finish_pending(receipts)?;
    }
    Ok(())
}

/// All receipts of an input, oldest first.
pub fn receipts(inbox: &Inbox) -> Result<Vec<Receipt>> {
    let folder = Store::of(inbox).records.join("receipts");
    let names = durable::names(&folder)?;
    let receipts = names
        .iter()
        .filter(|name| name.ends_with(".json"))
        .map(|name| durable::read_json(&folder.join(name)));
    receipts.filter_map(Result::transpose).collect()
}

impl Receipt {
    /// The event, and the label within it.
    pub fn name(&self) -> String {
        self.label.as_ref().map_or_else(
            || self.event.clone(),
            |label| format!("{} ({label})", self.event),
        )
    }
}

impl<'a> Store<'a> {
    fn of(inbox: &'a Inbox) -> Self {
        Self {
            inbox,
            files: &inbox.received,
            records: inbox.received.with_file_name(".records").join(&inbox.input),
        }
    }

    fn pending(&self, name: &str) -> PathBuf {
        self.records.join("pending").join(name)
    }

    fn dataset_mark(&self, dataset: i64) -> PathBuf {
        self.records.join("datasets").join(dataset.to_string())
    }

    fn finish_pending(&self, receipts: &mut Vec<Receipt>) -> Result<()> {
        if let Some(mut claim) = durable::read_json::<Claim>(&self.pending("claim.json"))? {
            if !claim.is_carried_out {
                claim.carry_out(&self.inbox.folder, |part| self.pending(&part.to_string()))?;
                durable::write_json(&self.pending("claim.json"), &claim)?;
            }
            for part in 0..claim.parts.len() {
                let receipt = self.decide(&claim, part)?;
                self.import(&receipt, part)?;
                receipts.push(receipt);
            }
            fs::remove_file(self.pending("claim.json"))?;
        }
        Ok(durable::remove(&self.pending(""))?)
    }

    fn decide(&self, claim: &Claim, part: usize) -> Result<Receipt> {
        let decision = self.pending(&format!("{part}.json"));
        if let Some(receipt) = durable::read_json(&decision)? {
            return Ok(receipt);
        }
        let mut receipt = Receipt {
            format: FORMAT,
            id: format!("{}-{part}", claim.time.strftime("%Y%m%dT%H%M%S%.6fZ")),
            input: self.inbox.input.clone(),
            event: claim.event.clone(),
            label: claim.parts[part].label.clone(),
            time: claim.time,
            manifest: None,
            dataset: None,
            refusal: claim.parts[part].fault.clone(),
            set_aside: None,
            files: Vec::new(),
        };
        if let Some(answer) = verdict::judge(self, &self.pending(&part.to_string()), &mut receipt) {
            durable::write(&self.pending(&format!("{part}.xml")), answer.as_bytes())?;
        }
        let refused = Path::new("received/.records")
            .join(&receipt.input)
            .join("refused")
            .join(&receipt.id);
        receipt.set_aside = receipt.refusal.as_ref().map(|_| refused);
        durable::write_json(&decision, &receipt)?;
        Ok(receipt)
    }

    fn import(&self, receipt: &Receipt, part: usize) -> Result<()> {
        let folder = self.pending(&part.to_string());
        let record = |kind: &str, ending: &str| {
            self.records
                .join(kind)
                .join(format!("{}{ending}", receipt.id))
        };
        if let Some(cause) = &receipt.refusal {
            relocate(&folder, &record("refused", ""))?;
            durable::write(&record("refused", ".txt"), format!("{cause}\n").as_bytes())?;
        } else {
            for file in receipt
                .files
                .iter()
                .filter(|file| file.change != Change::Unchanged)
            {
                let (new, place) = (folder.join(&file.path), self.files.join(&file.path));
                if durable::exists(&new) {
                    relocate(&place, &record("replaced", "").join(&file.path))?;
                    relocate(&new, &place)?;
                }
            }
            receipt.manifest.iter().try_for_each(|name| {
                relocate(&folder.join(name), &record("receipts", "-manifest.xml"))
            })?;
            if let Some(dataset) = receipt.dataset.filter(|&dataset| dataset > 0) {
                durable::write(&self.dataset_mark(dataset), receipt.id.as_bytes())?;
            }
        }
        if let (Some(name), Ok(answer)) = (
            &receipt.manifest,
            fs::read(self.pending(&format!("{part}.xml"))),
        ) {
            durable::write(&record("receipts", "-manifest-ack.xml"), &answer)?;
            let label = receipt
                .label
                .iter()
                .map(|label| format!("{label}."))
                .collect::<String>();
            // The sender controls these names, and must not be able to jam the inbox with them.
            let _ = durable::write(
                &self.inbox.folder.join(label + &manifest::answer_name(name)),
                &answer,
            );
        }
        durable::write_json(&record("receipts", ".json"), receipt)
    }
}

/// Moves `from`, if it is still there.
fn relocate(from: &Path, to: &Path) -> Result<()> {
    if !durable::exists(from) {
        return Ok(());
    }
    durable::create_parent(to)
        .and_then(|()| fs::rename(from, to))
        .with_context(|| format!("cannot move a file to {}", to.display()))
}
