//! Opening a stored filter: by copying it, borrowing it or mapping it.

use core::hash::Hasher;
#[cfg(feature = "std")]
use std::{fs::File, io::Read, path::Path};

use twox_hash::XxHash3_64;

use super::header::Admit;
use super::{Envelope, Form, HEADER_BYTES};
use crate::Error;
use crate::simd::LINE_BYTES;
#[cfg(feature = "mmap")]
use crate::storage::Mapped;
use crate::storage::{Buffer, Lines};

/// Opening a stored filter as one that owns its memory.
///
/// Truncated, damaged, foreign and newer bytes are errors, found before any large allocation.
pub trait Load: Form<Memory = Buffer> {
    /// Copies the filter that is stored in exactly these bytes.
    fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let (envelope, mut rest) = split(Self::admit, bytes)?;
        let body = fill(&envelope, envelope.body_bytes, |piece| {
            let (next, later) = rest.split_at(piece.len());
            piece.copy_from_slice(next);
            rest = later;
            Ok(piece.len())
        })?;
        Self::assemble(envelope.kind, envelope.header, body)
    }

    /// Reads one filter, and nothing after it. Memory is taken only as the bytes arrive.
    #[cfg(feature = "std")]
    fn read_from(mut reader: impl Read) -> Result<Self, Error> {
        let envelope = read_envelope(Self::admit, &mut reader)?;
        let body = fill(&envelope, 0, |piece| super::file::read_fully(&mut reader, piece))?;
        Self::assemble(envelope.kind, envelope.header, body)
    }

    /// Reads the file that [`save`](super::Stored::save) wrote.
    #[cfg(feature = "std")]
    fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let mut file = File::open(path)?;
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            return Self::read_from(file);
        }
        let envelope = read_envelope(Self::admit, &mut file)?;
        envelope.require_length(metadata.len())?;
        let body = fill(&envelope, envelope.body_bytes, |piece| {
            super::file::read_fully(&mut file, piece)
        })?;
        Self::assemble(envelope.kind, envelope.header, body)
    }
}

impl<F: Form<Memory = Buffer>> Load for F {}

/// Probing a stored filter where it lies, without copying it.
///
/// The bytes may start at any address. Probes are fastest if that is a multiple of 64, since a block
/// otherwise spans two cache lines.
pub trait View<'a>: Form<Memory = &'a [u8]> {
    /// Borrows the filter that is stored in exactly these bytes, after verifying its checksum.
    fn view(bytes: &'a [u8]) -> Result<Self, Error> {
        let (envelope, body) = split(Self::admit, bytes)?;
        envelope.require_checksum(XxHash3_64::oneshot(body))?;
        Self::assemble(envelope.kind, envelope.header, body)
    }

    /// [`view`](Self::view) in constant time: it verifies only the header. If the body is damaged,
    /// probes stay safe but may give false negatives.
    fn view_unverified(bytes: &'a [u8]) -> Result<Self, Error> {
        let (envelope, body) = split(Self::admit, bytes)?;
        Self::assemble(envelope.kind, envelope.header, body)
    }
}

impl<'a, F: Form<Memory = &'a [u8]>> View<'a> for F {}

/// Probing a stored filter in its file, which the system pages in and shares between processes.
///
/// ```
/// use bloomline::*;
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("users.bloom");
///
/// BloomFilter::from_keys(["ada", "grace"], 0.01)?.save(&path)?;
/// // SAFETY: this program only ever replaces the file, with `save`.
/// let users = unsafe { BloomFilter::map(&path) }?;
/// assert!(users.contains("ada"));
/// # Ok::<(), Error>(())
/// ```
#[cfg(feature = "mmap")]
pub trait Map: Form<Memory = Mapped> {
    /// Maps the file that [`save`](super::Stored::save) wrote, after verifying its checksum.
    ///
    /// # Safety
    /// Nothing may write to the file or truncate it while the filter lives. Replacing it, as `save`
    /// does, and deleting it are safe.
    unsafe fn map(path: impl AsRef<Path>) -> Result<Self, Error> {
        // SAFETY: the caller makes the same promise.
        let mapped = unsafe { Mapped::open(path.as_ref()) }?;
        let (envelope, body) = split(Self::admit, mapped.bytes())?;
        envelope.require_checksum(XxHash3_64::oneshot(body))?;
        Self::assemble(envelope.kind, envelope.header, mapped.skip(HEADER_BYTES))
    }

    /// [`map`](Self::map) in constant time, like [`View::view_unverified`].
    ///
    /// # Safety
    /// As [`map`](Self::map).
    unsafe fn map_unverified(path: impl AsRef<Path>) -> Result<Self, Error> {
        // SAFETY: the caller makes the same promise.
        let mapped = unsafe { Mapped::open(path.as_ref()) }?;
        let (envelope, _) = split(Self::admit, mapped.bytes())?;
        Self::assemble(envelope.kind, envelope.header, mapped.skip(HEADER_BYTES))
    }
}

#[cfg(feature = "mmap")]
impl<F: Form<Memory = Mapped>> Map for F {}

fn split(admit: Admit, bytes: &[u8]) -> Result<(Envelope, &[u8]), Error> {
    let envelope = Envelope::decode_as(admit, bytes)?;
    envelope.require_length(bytes.len() as u64)?;
    Ok((envelope, &bytes[HEADER_BYTES..]))
}

#[cfg(feature = "std")]
pub(crate) fn read_envelope(admit: Admit, reader: &mut impl Read) -> Result<Envelope, Error> {
    let mut header = [0; HEADER_BYTES];
    let length = super::file::read_fully(reader, &mut header)?;
    Envelope::decode_as(admit, &header[..length])
}

/// The verified body, from `read`, which fills the piece that it is given unless the bytes run out.
///
/// Only `known_bytes` are sure to exist. Beyond those the header is not believed, and the buffer
/// grows in proportion to what has arrived.
fn fill(
    envelope: &Envelope,
    known_bytes: u64,
    mut read: impl FnMut(&mut [u8]) -> Result<usize, Error>,
) -> Result<Buffer, Error> {
    /// Small enough to be checksummed while it is still in the cache.
    const PIECE: usize = 128 << 10;
    const GROWTH: u64 = 8;
    let total = envelope.body_bytes;
    let (mut body, mut filled, mut checksum) = (Buffer::zeroed(0)?, 0, XxHash3_64::new());
    while (filled as u64) < total {
        // Dividing down from the total makes the last copy, which is the largest, an eighth of it.
        let believed = known_bytes.max(GROWTH * filled.max(PIECE) as u64);
        let mut lines = total / LINE_BYTES as u64;
        while lines * LINE_BYTES as u64 > believed {
            lines = lines.div_ceil(GROWTH);
        }
        let earlier = core::mem::replace(&mut body, Buffer::zeroed(lines)?);
        let (arrived, room) = body.lines_mut().as_flattened_mut().split_at_mut(filled);
        arrived.copy_from_slice(earlier.lines().as_flattened());
        drop(earlier);
        for piece in room.chunks_mut(PIECE) {
            let length = read(piece)?;
            filled += length;
            if length < piece.len() {
                envelope.require_length((HEADER_BYTES + filled) as u64)?;
            }
            checksum.write(piece);
        }
    }
    envelope.require_checksum(checksum.finish())?;
    Ok(body)
}
