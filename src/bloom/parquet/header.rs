//! The format's `BloomFilterHeader`, in Thrift's compact protocol.
//!
//! Field 1 is the bitset's length. Fields 2 to 4 are unions for the algorithm, the hash and the
//! compression, and each has one member so far: an empty struct numbered 1.

use alloc::vec::Vec;

use crate::Error;
use crate::simd::split_block::BLOCK_BYTES;

// The protocol's type codes.
const STOP: u8 = 0;
const TRUE: u8 = 1;
const FALSE: u8 = 2;
const BYTE: u8 = 3;
const I16: u8 = 4;
const I32: u8 = 5;
const I64: u8 = 6;
const DOUBLE: u8 = 7;
const BINARY: u8 = 8;
const LIST: u8 = 9;
const SET: u8 = 10;
const MAP: u8 = 11;
const STRUCT: u8 = 12;
const UUID: u8 = 13;

/// A field's first byte, if its number is one more than the last one's.
const NEXT: u8 = 1 << 4;

const MALFORMED: Error = Error::Damaged("its header is not a Parquet Bloom filter header");

pub(super) fn encode(bitset_bytes: usize) -> Vec<u8> {
    let mut header = alloc::vec![NEXT | I32];
    let mut zigzag = 2 * bitset_bytes as u32;
    while zigzag >= 0x80 {
        header.push(zigzag as u8 | 0x80);
        zigzag >>= 7;
    }
    header.push(zigzag as u8);
    header.extend([[NEXT | STRUCT, NEXT | STRUCT, STOP, STOP]; 3].as_flattened());
    header.push(STOP);
    header
}

/// The lengths of the header that starts `bytes`, and of the bitset that follows it.
pub(super) fn decode(bytes: &[u8]) -> Result<(usize, usize), Error> {
    if is_murmur3_form(bytes) {
        return Err(Error::InvalidArgument(
            "the filter has Parquet's obsolete Murmur3 form, and only the XXH64 form can be read",
        ));
    }
    let mut reader = Reader { bytes, position: 0 };
    let (mut length, mut unions_seen, mut id) = (None, [false; 3], 0);
    while let Some(kind) = reader.field(&mut id)? {
        match (id, kind) {
            (1, I32) => length = Some(reader.integer()?),
            (2..=4, STRUCT) => {
                let which = id as usize - 2;
                reader.first_member(["algorithm", "hash function", "compression"][which])?;
                unions_seen[which] = true;
            }
            // Thrift lets later versions add fields.
            _ => reader.skip(kind, 0)?,
        }
    }
    let length = length.filter(|_| unions_seen == [true; 3]).ok_or(MALFORMED)?;
    match i32::try_from(length).ok().and_then(|length| usize::try_from(length).ok()) {
        Some(length @ 1..) if length.is_multiple_of(BLOCK_BYTES) => Ok((reader.position, length)),
        _ => Err(Error::Damaged("its byte count is not a positive multiple of 32")),
    }
}

/// Drafts of the format began with three little-endian numbers: the length, and two zeros.
fn is_murmur3_form(bytes: &[u8]) -> bool {
    matches!(bytes.as_chunks().0, [length, [0, 0, 0, 0], [0, 0, 0, 0], ..]
        if u32::from_le_bytes(*length).is_power_of_two())
}

struct Reader<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl Reader<'_> {
    fn advance(&mut self, count: u64) -> Result<(), Error> {
        let (expected, found) =
            (count.saturating_add(self.position as u64), self.bytes.len() as u64);
        if expected > found {
            return Err(Error::Truncated { expected, found });
        }
        self.position = expected as usize;
        Ok(())
    }

    fn byte(&mut self) -> Result<u8, Error> {
        self.advance(1)?;
        Ok(self.bytes[self.position - 1])
    }

    fn varint(&mut self) -> Result<u64, Error> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.byte()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Err(MALFORMED)
    }

    fn integer(&mut self) -> Result<i64, Error> {
        self.varint().map(|zigzag| (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
    }

    /// The type of a struct's next field, whose number replaces `id`.
    fn field(&mut self, id: &mut i64) -> Result<Option<u8>, Error> {
        let byte = self.byte()?;
        if byte == STOP {
            return Ok(None);
        }
        *id = match byte >> 4 {
            0 => self.integer()?,
            delta => id.saturating_add(delta.into()),
        };
        Ok(Some(byte & 0xf))
    }

    /// Reads a union that must hold its member number 1.
    fn first_member(&mut self, what: &'static str) -> Result<(), Error> {
        let mut id = 0;
        match (self.field(&mut id)?, id) {
            (Some(STRUCT), 1) => self.skip(STRUCT, 0)?,
            (Some(_), 2..) => return Err(Error::Unsupported { what, code: id as u64 }),
            _ => return Err(MALFORMED),
        }
        self.field(&mut id)?.map_or(Ok(()), |_| Err(MALFORMED))
    }

    /// Passes over a field's value. Every element takes a byte, so the input bounds the work.
    fn skip(&mut self, kind: u8, depth: u32) -> Result<(), Error> {
        const DEEPEST: u32 = 16;
        match kind {
            _ if depth > DEEPEST => Err(MALFORMED),
            TRUE | FALSE => Ok(()),
            BYTE => self.advance(1),
            I16 | I32 | I64 => self.varint().map(drop),
            DOUBLE => self.advance(8),
            UUID => self.advance(16),
            BINARY => self.varint().and_then(|length| self.advance(length)),
            LIST | SET => {
                let byte = self.byte()?;
                let count = if byte >> 4 == 0xf { self.varint()? } else { (byte >> 4).into() };
                self.skip_elements(count, &[byte & 0xf], depth)
            }
            MAP => {
                let count = self.varint()?;
                let kinds = if count == 0 { 0 } else { self.byte()? };
                self.skip_elements(count, &[kinds >> 4, kinds & 0xf], depth)
            }
            STRUCT => {
                while let Some(kind) = self.field(&mut 0)? {
                    self.skip(kind, depth + 1)?;
                }
                Ok(())
            }
            _ => Err(MALFORMED),
        }
    }

    fn skip_elements(&mut self, count: u64, kinds: &[u8], depth: u32) -> Result<(), Error> {
        (0..count).flat_map(|_| kinds).try_for_each(|&kind| {
            // In a collection a boolean has a byte of its own.
            self.skip(if matches!(kind, TRUE | FALSE) { BYTE } else { kind }, depth + 1)
        })
    }
}
