//! The pieces of an OSM PBF file, for files that no writer would make.

/// A protobuf varint.
pub fn number(value: usize) -> Vec<u8> {
    match value {
        0..128 => vec![value as u8],
        _ => [vec![value as u8 | 128], number(value >> 7)].concat(),
    }
}

pub fn field(id: u8, content: &[u8]) -> Vec<u8> {
    [&[(id << 3) | 2], &number(content.len())[..], content].concat()
}

pub fn blob(kind: &str, content: &[u8]) -> Vec<u8> {
    let blob = field(1, content);
    frame(kind, blob.len(), &blob)
}

/// A blob behind a header that gives it this size.
pub fn frame(kind: &str, size: usize, blob: &[u8]) -> Vec<u8> {
    let header = [field(1, kind.as_bytes()), vec![3 << 3], number(size)].concat();
    [&(header.len() as u32).to_be_bytes()[..], &header, blob].concat()
}
