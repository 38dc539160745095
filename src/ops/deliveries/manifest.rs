//! A delivery's manifest, and the acknowledgement that answers it.

use std::fmt::Write;
use std::fs::File;
use std::io;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use quick_xml::escape::escape;
use serde::Deserialize;

use crate::formats::checksum::measure;
use crate::formats::text;

const ENDING: &str = "-manifest.xml";
const ANSWER_ENDING: &str = "-manifest-ack.xml";
const MAX_BYTES: u64 = 256 << 20;

#[derive(Default, Deserialize)]
pub struct Manifest {
    #[serde(rename = "@datasetId")]
    pub dataset: i64,
    #[serde(rename = "@checksumType")]
    algorithm: String,
    #[serde(rename = "@fileCount")]
    count: usize,
    #[serde(rename = "file", default)]
    pub files: Vec<Listed>,
}

#[derive(Deserialize)]
pub struct Listed {
    #[serde(rename = "@name")]
    pub name: String,
    #[serde(rename = "@size")]
    size: u64,
    #[serde(rename = "@checksum")]
    checksum: String,
}

/// The size and checksum of a file as it arrived.
pub type Measured = (u64, String);

/// What precedes `ending`, in any letter case, in a name without a folder.
fn stem<'a>(name: &'a str, ending: &str) -> Option<&'a str> {
    let (stem, end) = name.split_at_checked(name.len().checked_sub(ending.len())?)?;
    (end.eq_ignore_ascii_case(ending) && !stem.contains('/')).then_some(stem)
}

pub fn is_manifest(name: &str) -> bool {
    stem(name, ENDING).is_some()
}

pub fn is_answer(name: &str) -> bool {
    stem(name, ANSWER_ENDING).is_some()
}

pub fn answer_name(manifest: &str) -> String {
    format!(
        "{}{ANSWER_ENDING}",
        stem(manifest, ENDING).unwrap_or(manifest)
    )
}

impl Manifest {
    pub fn read(path: &Path) -> Result<Self> {
        ensure!(path.symlink_metadata()?.is_file(), "it is not a plain file");
        let read = text::read(path, MAX_BYTES)?;
        let mut manifest: Self = quick_xml::de::from_str(&read.text)?;
        for file in &mut manifest.files {
            ensure!(
                read.garbled_line.is_none() || !file.name.contains(char::REPLACEMENT_CHARACTER),
                "the name `{}` is not UTF-8; save the manifest as UTF-8",
                file.name
            );
            file.name = file.name.trim_start_matches("./").to_owned();
        }
        Ok(manifest)
    }

    /// What can be wrong with it whatever the files are.
    pub fn check(&self) -> Result<()> {
        self.hasher()?;
        ensure!(
            self.count == self.files.len(),
            "its fileCount is {}, but it lists {} files",
            self.count,
            self.files.len()
        );
        let mut names = std::collections::HashSet::new();
        for Listed { name, .. } in &self.files {
            let is_plain = name
                .split('/')
                .all(|part| !part.is_empty() && !part.starts_with('.'));
            ensure!(
                is_plain,
                "`{name}` is hidden, or not a path inside the delivery"
            );
            ensure!(names.insert(name), "it lists `{name}` twice");
        }
        Ok(())
    }

    fn hasher(&self) -> Result<fn(File) -> io::Result<Measured>> {
        Ok(
            match self.algorithm.to_uppercase().replace('-', "").as_str() {
                "MD5" => measure::<md5::Md5>,
                "SHA1" => measure::<sha1::Sha1>,
                "SHA256" => measure::<sha2::Sha256>,
                "SHA512" => measure::<sha2::Sha512>,
                _ => bail!(
                    "its checksumType `{}` is none of MD5, SHA1, SHA256 and SHA512",
                    self.algorithm
                ),
            },
        )
    }

    pub fn measure(&self, path: &Path) -> Result<Measured> {
        File::open(path)
            .and_then(self.hasher()?)
            .with_context(|| format!("cannot read {}", path.display()))
    }

    /// `measured` has an entry for each listed file.
    pub fn answer(&self, measured: &[Option<Measured>], is_accepted: bool) -> String {
        let verdict = |is_valid| if is_valid { "valid" } else { "invalid" };
        let mut text = format!(
            "<?xml version=\"1.0\" encoding=\"UTF-8\" standalone=\"yes\"?>\n\
             <acknowledgement datasetId=\"{}\" checksumType=\"{}\" fileCount=\"{}\" transferStatus=\"{}\">\n",
            self.dataset,
            escape(&self.algorithm),
            self.files.len(),
            verdict(is_accepted)
        );
        for (file, measured) in self.files.iter().zip(measured) {
            let (size, checksum) = measured.clone().unwrap_or_default();
            let _ = writeln!(
                text,
                "    <file name=\"{}\" size=\"{size}\" checksum=\"{checksum}\" transferStatus=\"{}\" validationStatus=\"{}\"/>",
                escape(&file.name),
                if measured.is_some() {
                    "present"
                } else {
                    "absent"
                },
                verdict(file.fault(measured.as_ref()).is_none())
            );
        }
        text + "</acknowledgement>\n"
    }
}

impl Listed {
    pub fn fault(&self, measured: Option<&Measured>) -> Option<String> {
        let name = &self.name;
        match measured {
            None => Some(format!("{name} is missing")),
            Some((size, _)) if *size != self.size => Some(format!(
                "{name} has {size} bytes, and the manifest says {}",
                self.size
            )),
            Some((_, sum)) if !sum.eq_ignore_ascii_case(self.checksum.trim()) => {
                Some(format!("{name} does not have the manifest's checksum"))
            }
            Some(_) => None,
        }
    }
}
