//! Judges one part of a delivery. Everything is checked before anything is imported.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use rayon::prelude::*;
use walkdir::WalkDir;

use super::manifest::{self, Manifest};
use super::{Change, Delivered, Receipt, Store};
use crate::formats::checksum;
use crate::ops::durable;

const LISTED_FAULTS: usize = 10;

/// Fills in `receipt` for the files in `folder`, and gives the acknowledgement if there is a manifest.
pub fn judge(store: &Store, folder: &Path, receipt: &mut Receipt) -> Option<String> {
    let (names, fault) = plain_files(folder);
    let (manifests, names): (Vec<String>, Vec<String>) = names
        .into_iter()
        .partition(|name| manifest::is_manifest(name));
    let mut faults = Vec::from_iter(receipt.refusal.take().or(fault));
    let manifest = match manifests.as_slice() {
        [] => Ok(None),
        [name] => Manifest::read(&folder.join(name))
            .map(Some)
            .with_context(|| format!("cannot read {name}")),
        many => Err(anyhow!(
            "there are {} manifests: {}",
            many.len(),
            many.join(", ")
        )),
    };
    let manifest = manifest
        .map_err(|cause| faults.push(format!("{cause:#}")))
        .ok()
        .flatten();
    receipt.manifest = manifests.first().cloned();
    let mut measured = Vec::new();
    if let Some(manifest) = &manifest {
        receipt.dataset = Some(manifest.dataset);
        measured = compare(store, folder, manifest, &names, &mut faults);
    }
    let files = names.into_par_iter().map(|path| {
        let size = folder.join(&path).metadata()?.len();
        Ok(Delivered {
            change: change(store, folder, &path)?,
            path,
            size,
        })
    });
    for file in files.collect::<Vec<Result<_>>>() {
        match file {
            Ok(file) => receipt.files.push(file),
            Err(cause) => faults.push(format!("{cause:#}")),
        }
    }
    if !faults.is_empty() {
        let more = faults.len().saturating_sub(LISTED_FAULTS);
        faults.truncate(LISTED_FAULTS);
        faults.extend((more > 0).then(|| format!("and {more} more faults")));
        receipt.refusal = Some(faults.join("; "));
    }
    // One that cannot be read is answered too, or an earlier answer would pass for its own.
    manifests.first().map(|_| {
        manifest
            .unwrap_or_default()
            .answer(&measured, faults.is_empty())
    })
}

/// The sorted files, with each link to another of them replaced by a copy, and the first fault.
fn plain_files(folder: &Path) -> (Vec<String>, Option<String>) {
    let name_of = |entry: Result<walkdir::DirEntry, walkdir::Error>| {
        let entry = entry?;
        let path = entry.path().strip_prefix(folder)?;
        let name = path
            .to_str()
            .with_context(|| format!("the name of {} is not UTF-8", path.display()))?;
        if entry.path_is_symlink() {
            let inside = folder.canonicalize()?;
            let target = entry
                .path()
                .canonicalize()
                .ok()
                .filter(|target| target.starts_with(inside) && target.is_file());
            let target = target
                .with_context(|| format!("the link {name} leads to no file inside the delivery"))?;
            let copy = durable::temporary(entry.path());
            fs::copy(target, &copy).and_then(|_| fs::rename(&copy, entry.path()))?;
        }
        let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
        anyhow::Ok((!entry.file_type().is_dir() && !is_hidden).then(|| name.to_owned()))
    };
    let (mut names, mut fault) = (Vec::new(), None);
    for name in WalkDir::new(folder)
        .min_depth(1)
        .sort_by_file_name()
        .into_iter()
        .map(name_of)
    {
        match name {
            Ok(name) => names.extend(name),
            Err(cause) => _ = fault.get_or_insert(format!("{cause:#}")),
        }
    }
    names.sort();
    (names, fault)
}

/// Measures the listed files. Only those that were found in the folder are opened.
fn compare(
    store: &Store,
    folder: &Path,
    manifest: &Manifest,
    names: &[String],
    faults: &mut Vec<String>,
) -> Vec<Option<manifest::Measured>> {
    faults.extend(
        manifest
            .check()
            .err()
            .map(|cause| format!("the manifest is not valid: {cause}")),
    );
    if let Ok(earlier) = fs::read_to_string(store.dataset_mark(manifest.dataset)) {
        faults.push(format!(
            "datasetId {} was already delivered, as {earlier}",
            manifest.dataset
        ));
    }
    let measure = |file: &manifest::Listed| {
        names
            .binary_search(&file.name)
            .ok()
            .and_then(|_| manifest.measure(&folder.join(&file.name)).ok())
    };
    let measured: Vec<_> = manifest.files.par_iter().map(measure).collect();
    faults.extend(
        manifest
            .files
            .iter()
            .zip(&measured)
            .filter_map(|(file, measured)| file.fault(measured.as_ref())),
    );
    let listed: BTreeSet<&String> = manifest.files.iter().map(|file| &file.name).collect();
    faults.extend(
        names
            .iter()
            .filter(|name| !listed.contains(name))
            .map(|name| format!("{name} is not in the manifest")),
    );
    measured
}

fn change(store: &Store, folder: &Path, path: &str) -> Result<Change> {
    let (new, old) = (folder.join(path), store.files.join(path));
    File::open(&new).with_context(|| format!("cannot read {path}"))?;
    if let Some(file) = Path::new(path)
        .ancestors()
        .skip(1)
        .find(|above| store.files.join(above).is_file())
    {
        bail!(
            "{path} needs the folder {}, which was received as a file",
            file.display()
        );
    }
    ensure!(!old.is_dir(), "{path} was received as a folder before");
    if !durable::exists(&old) {
        return Ok(Change::New);
    }
    let content = |path: &Path| File::open(path).and_then(checksum::measure::<sha2::Sha256>);
    let is_same = old
        .metadata()
        .is_ok_and(|old| new.metadata().is_ok_and(|new| old.len() == new.len()))
        && content(&old)? == content(&new)?;
    Ok(if is_same {
        Change::Unchanged
    } else {
        Change::Replaced
    })
}
