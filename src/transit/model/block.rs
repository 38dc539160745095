//! A struct of arrays as one block of bytes, which holds no offsets and so can be copied anywhere.
//!
//! Each array is its size in bytes (u64), its items, and zeros up to a multiple of eight bytes.

use anyhow::{Result, ensure};
use bytemuck::{Pod, cast_slice, try_cast_slice};

use super::Lists;
use crate::formats::container::{Reader, Section, Writer};

pub trait Block<'a>: Sized {
    /// Reads it from the front of `bytes`.
    fn take(bytes: &mut &'a [u8]) -> Option<Self>;
    /// Appends it to the current section, and gives the bytes written.
    fn put(&self, writer: &mut Writer) -> Result<u64>;
}

impl<'a, T: Pod> Block<'a> for &'a [T] {
    fn take(bytes: &mut &'a [u8]) -> Option<Self> {
        let (size, rest) = bytes.split_first_chunk()?;
        let size = usize::try_from(u64::from_le_bytes(*size)).ok()?;
        *bytes = rest.get(size.checked_next_multiple_of(8)?..)?;
        try_cast_slice(&rest[..size]).ok()
    }

    fn put(&self, writer: &mut Writer) -> Result<u64> {
        ensure!(
            u32::try_from(self.len()).is_ok(),
            "the timetable is too large: it has over 4 billion records or 4 GiB of distinct text"
        );
        let bytes: &[u8] = cast_slice(self);
        let padded = bytes.len().next_multiple_of(8);
        writer.append(&[bytes.len() as u64])?;
        writer.append(bytes)?;
        writer.append(&[0u8; 8][..padded - bytes.len()])?;
        Ok(8 + padded as u64)
    }
}

impl<'a, T: Pod> Block<'a> for &'a T {
    fn take(bytes: &mut &'a [u8]) -> Option<Self> {
        <&[T]>::take(bytes)?.first()
    }

    fn put(&self, writer: &mut Writer) -> Result<u64> {
        std::slice::from_ref(*self).put(writer)
    }
}

impl<'a, T: Pod> Block<'a> for Lists<'a, T> {
    fn take(bytes: &mut &'a [u8]) -> Option<Self> {
        let (starts, items) = (Block::take(bytes)?, Block::take(bytes)?);
        Some(Self { items, starts })
    }

    fn put(&self, writer: &mut Writer) -> Result<u64> {
        Ok(self.starts.put(writer)? + self.items.put(writer)?)
    }
}

/// Defines a struct whose fields are blocks, as a block.
macro_rules! block {
    ($(#[$doc:meta])* pub struct $name:ident<'a> {
        $($(#[$field_doc:meta])* $visibility:vis $field:ident: $type:ty,)*
    }) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub struct $name<'a> {
            $($(#[$field_doc])* $visibility $field: $type,)*
        }

        impl<'a> Block<'a> for $name<'a> {
            fn take(bytes: &mut &'a [u8]) -> Option<Self> {
                Some(Self { $($field: Block::take(bytes)?,)* })
            }

            fn put(&self, writer: &mut $crate::formats::container::Writer) -> anyhow::Result<u64> {
                Ok(0 $(+ self.$field.put(writer)?)*)
            }
        }
    };
}
pub(crate) use block;

/// A row of blocks in a container.
pub struct Blocks {
    bytes: Section<u8>,
    starts: Section<u64>,
}

impl Blocks {
    pub fn write<'a>(writer: &mut Writer, name: &str, blocks: &[impl Block<'a>]) -> Result<()> {
        let (mut starts, mut end) = (Vec::new(), 0);
        writer.section::<u8>(name, &[])?;
        for block in blocks {
            starts.push(end);
            end += block.put(writer)?;
        }
        writer.section(&format!("{name}.starts"), &starts)
    }

    pub fn open(reader: &Reader, name: &str) -> Result<Self> {
        Ok(Self {
            bytes: reader.section(name)?,
            starts: reader.section(&format!("{name}.starts"))?,
        })
    }

    pub fn count(&self) -> u32 {
        self.starts.len() as u32
    }

    /// Nothing if there is no such block, or it is damaged.
    pub fn get<'a, B: Block<'a>>(&'a self, index: u32) -> Option<B> {
        let start = usize::try_from(*self.starts.get(index as usize)?).ok()?;
        B::take(&mut self.bytes.get(start..)?)
    }
}
