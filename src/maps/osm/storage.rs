//! Where the bytes of a map are.

use std::borrow::Cow;
use std::fs::File;
use std::io::{Read, Seek};
use std::ops::Range;
use std::os::unix::fs::FileExt;

use anyhow::{Context, Result};

pub enum Storage {
    File(File),
    Memory(Vec<u8>),
}

impl Storage {
    pub fn size(&self) -> Result<u64> {
        Ok(match self {
            Self::File(file) => file.metadata()?.len(),
            Self::Memory(bytes) => bytes.len() as u64,
        })
    }

    /// Any number of threads can read at once.
    pub fn read(&self, range: &Range<u64>) -> Result<Cow<'_, [u8]>> {
        match self {
            Self::File(file) => {
                let mut bytes = vec![0; (range.end - range.start) as usize];
                file.read_exact_at(&mut bytes, range.start)?;
                Ok(bytes.into())
            }
            Self::Memory(bytes) => {
                let bytes = bytes.get(range.start as usize..range.end as usize);
                Ok(bytes.context(super::CUT_OFF)?.into())
            }
        }
    }

    /// Reads from the start. An earlier reader must not be used again.
    pub fn reader(&self) -> Result<Box<dyn Read + '_>> {
        Ok(match self {
            Self::File(file) => {
                (&*file).rewind()?;
                Box::new(file)
            }
            Self::Memory(bytes) => Box::new(&bytes[..]),
        })
    }
}
