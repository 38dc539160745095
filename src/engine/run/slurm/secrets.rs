//! How secrets reach a job: the order holds them XORed with random pads, and the job's environment
//! holds the pads. So neither a file on the shared disk nor what Slurm keeps of a job tells one.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::sync::Mutex;

use percent_encoding::{NON_ALPHANUMERIC, percent_decode, percent_encode};

use crate::engine::error::{Attempted, Result};
use crate::engine::run::order::Order;
use crate::formats::sync::Locked;

const PREFIX: &str = "MIMPORT_PAD_";
const RANDOM: &str = "/dev/urandom";

/// One pad for each value, for as long as a build lasts.
#[derive(Default)]
pub struct Pads(Mutex<BTreeMap<OsString, Vec<u8>>>);

/// The variables to mask. The address of a proxy may hold a password.
fn sensitive(order: &mut Order) -> impl Iterator<Item = (&String, &mut OsString)> {
    let is_sensitive =
        |name: &String| order.secrets.contains(name) || name.to_lowercase().ends_with("_proxy");
    order
        .environment
        .iter_mut()
        .filter(move |(name, _)| is_sensitive(name))
}

fn apply(value: &mut OsString, pad: &[u8]) {
    *value = OsString::from_vec(
        value
            .as_bytes()
            .iter()
            .zip(pad)
            .map(|(byte, mask)| byte ^ mask)
            .collect(),
    );
}

impl Pads {
    /// Masks the order's secrets, and gives the variables with which the job can read them.
    pub fn mask(&self, order: &mut Order) -> Result<Vec<String>> {
        let mut pads = self.0.locked();
        let mut variables = Vec::new();
        for (name, value) in sensitive(order) {
            let mut pad = pads.get(value).cloned().unwrap_or_default();
            if pad.is_empty() {
                pad.resize(value.len(), 0);
                File::open(RANDOM)
                    .and_then(|mut source| source.read_exact(&mut pad))
                    .cannot("read", RANDOM)?;
                pads.insert(value.clone(), pad.clone());
            }
            apply(value, &pad);
            variables.push(format!(
                "{PREFIX}{name}={}",
                percent_encode(&pad, NON_ALPHANUMERIC)
            ));
        }
        Ok(variables)
    }
}

/// In the job.
pub fn unmask(order: &mut Order) -> Result<()> {
    for (name, value) in sensitive(order) {
        let pad = std::env::var(format!("{PREFIX}{name}")).cannot("read the job's key to", name)?;
        apply(value, &Vec::from_iter(percent_decode(pad.as_bytes())));
    }
    Ok(())
}
