//! The one file envelope: a 128-byte header, then a body of whole cache lines. `docs/format.md`
//! specifies it.
//!
//! A kind of filter implements [`Contents`], and gets every way of storing and opening from that.

#[cfg(feature = "std")]
pub(crate) mod file;
mod header;
mod kind;
mod open;
mod serde;

use alloc::vec::Vec;
use core::hash::Hasher;
#[cfg(feature = "std")]
use std::{io::Write, path::Path};

pub(crate) use self::serde::serde_as_stored_bytes;
pub(crate) use header::{Envelope, HEADER_BYTES, Header};
pub use kind::Kind;
#[cfg(feature = "mmap")]
pub use open::Map;
#[cfg(shared_files)]
pub(crate) use open::read_envelope;
pub use open::{Load, View};
use twox_hash::XxHash3_64;

use crate::config::Config;
use crate::storage::Storage;
use crate::{Backend, Error};

/// What a kind of filter supplies to be stored. Users cannot name it.
pub trait Contents: Sized {
    const KIND: Kind;

    /// Where an opened filter keeps the body.
    type Storage: Storage;

    fn header(&self) -> Header;

    /// The pieces of the body, in order. Together they are a whole number of cache lines.
    fn body(&self) -> impl Iterator<Item = &[u8]>;

    /// The filter that was stored as these parts. A right checksum does not make them sane, and
    /// unverified views skip it: no header or body may lead to a panic or a hang, here or later.
    fn from_parts(header: Header, body: Self::Storage) -> Result<Self, Error>;

    fn config_mut(&mut self) -> &mut Config;
}

/// [`Contents`] for a type that may hold more than one kind. Users cannot name it.
pub trait Form: Sized {
    type Memory: Storage;

    /// An error unless it can hold this kind.
    fn admit(kind: Kind) -> Result<(), Error>;

    fn assemble(kind: Kind, header: Header, body: Self::Memory) -> Result<Self, Error>;

    fn stored_kind(&self) -> Kind;

    fn stored_header(&self) -> Header;

    fn stored_body(&self) -> impl Iterator<Item = &[u8]>;

    fn stored_config(&mut self) -> &mut Config;
}

impl<F: Contents> Form for F {
    type Memory = F::Storage;

    fn admit(kind: Kind) -> Result<(), Error> {
        F::KIND.require(kind)
    }

    fn assemble(_: Kind, header: Header, body: F::Storage) -> Result<Self, Error> {
        F::from_parts(header, body)
    }

    fn stored_kind(&self) -> Kind {
        F::KIND
    }

    fn stored_header(&self) -> Header {
        self.header()
    }

    fn stored_body(&self) -> impl Iterator<Item = &[u8]> {
        self.body()
    }

    fn stored_config(&mut self) -> &mut Config {
        self.config_mut()
    }
}

/// Storing a filter. [`Load`], [`View`] and `Map` open it again, on any platform.
///
/// ```
/// use bloomline::*;
///
/// let filter = BloomFilter::from_keys(["one", "two"], 0.01)?;
/// let bytes = filter.to_bytes();
/// assert_eq!(bytes.len(), filter.serialized_size());
/// assert_eq!(BloomFilter::from_bytes(&bytes)?, filter);
/// assert!(BloomFilter::view(&bytes)?.contains("two"));
/// # Ok::<(), Error>(())
/// ```
pub trait Stored: Form {
    /// The exact length of the stored form.
    fn serialized_size(&self) -> usize {
        HEADER_BYTES + self.stored_body().map(<[u8]>::len).sum::<usize>()
    }

    /// The stored form.
    fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(self.serialized_size());
        bytes.extend_from_slice(&sealed_header(self));
        self.stored_body().for_each(|piece| bytes.extend_from_slice(piece));
        bytes
    }

    /// Writes the stored form, straight from the filter's memory.
    #[cfg(feature = "std")]
    fn write_to(&self, mut writer: impl Write) -> Result<(), Error> {
        writer.write_all(&sealed_header(self))?;
        self.stored_body().try_for_each(|piece| writer.write_all(piece))?;
        Ok(writer.flush()?)
    }

    /// Writes the stored form to a temporary file beside `path`, syncs it, and renames it to `path`.
    /// After a failure or a power cut, `path` holds the old file or the new one, whole.
    #[cfg(feature = "std")]
    fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        file::replace(path.as_ref(), |file| self.write_to(file))
    }

    /// The same filter on another backend. An opened filter starts on the fastest, since the backend
    /// is not stored.
    fn with_backend(mut self, backend: Backend) -> Result<Self, Error> {
        self.stored_config().engine = backend.engine()?;
        Ok(self)
    }
}

impl<F: Form> Stored for F {}

fn sealed_header<F: Form>(filter: &F) -> [u8; HEADER_BYTES] {
    let (mut checksum, mut body_bytes) = (XxHash3_64::new(), 0);
    for piece in filter.stored_body() {
        checksum.write(piece);
        body_bytes += piece.len() as u64;
    }
    let body_checksum = checksum.finish();
    Envelope {
        kind: filter.stored_kind(),
        header: filter.stored_header(),
        body_bytes,
        body_checksum,
    }
    .encode()
}
