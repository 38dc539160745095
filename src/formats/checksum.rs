//! Checksums as other programs write them.

use std::fs::File;
use std::io::{self, BufRead, BufReader};

use sha2::Digest;

/// Two lower-case digits for each byte.
pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// A file's size, and its checksum in hexadecimal.
pub fn measure<D: Digest>(file: File) -> io::Result<(u64, String)> {
    let (mut file, mut hasher, mut size) = (BufReader::with_capacity(1 << 16, file), D::new(), 0);
    while let bytes @ [_, ..] = file.fill_buf()? {
        hasher.update(bytes);
        let length = bytes.len();
        size += length as u64;
        file.consume(length);
    }
    Ok((size, hex(&hasher.finalize())))
}
