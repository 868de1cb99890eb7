//! The one error type.

use core::fmt;

use crate::{Backend, KeyType, Kind};

/// Why a call failed. A failed call changes nothing, but a batch keeps the keys that it accepted.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// The false-positive rate is not strictly between 0 and 1.
    InvalidRate(f64),
    /// The rate is too low for so many keys. Their 64-bit hashes collide more often or, in a compact
    /// filter, their widest fingerprints do.
    #[non_exhaustive]
    RateTooLow {
        /// The rate asked for.
        rate: f64,
        /// The lowest that this kind of filter can give them.
        floor: f64,
    },
    /// Some other argument is out of range. The text gives the rule.
    InvalidArgument(&'static str),
    /// The filter would be larger than its kind can address.
    #[non_exhaustive]
    TooLarge {
        /// The most bytes that it could have.
        limit: u64,
    },
    /// The system refused the memory.
    #[non_exhaustive]
    OutOfMemory {
        /// The bytes asked for.
        bytes: u64,
    },
    /// A scalable filter is full, and its memory cap leaves no room for another stage.
    #[non_exhaustive]
    MemoryCapReached {
        /// The cap, in bytes.
        cap: u64,
    },
    /// A cuckoo or quotient filter has no room for a key. It keeps every key that it accepted.
    #[non_exhaustive]
    Full {
        /// The keys that this call inserted first.
        accepted: usize,
    },
    /// A cuckoo filter already holds eight copies of a key, which is all that it can.
    #[non_exhaustive]
    TooManyCopies {
        /// The keys that this call inserted first.
        accepted: usize,
    },
    /// This CPU lacks the backend.
    BackendUnavailable(Backend),
    /// Without `std` there is no randomness, so the builder needs a seed.
    SeedRequired,
    /// Two filters, or a filter and a hashed key, have different seeds.
    SeedMismatch,
    /// Two filters hold different types of key.
    #[non_exhaustive]
    KeyTypeMismatch {
        /// The type in the filter that was called, or asked for.
        ours: KeyType,
        /// The type in the other.
        theirs: KeyType,
    },
    /// Two filters differ in shape.
    #[non_exhaustive]
    ShapeMismatch {
        /// What differs, such as "k" or "block count".
        what: &'static str,
        /// Its value in the filter that was called, or asked for.
        ours: u64,
        /// Its value in the other.
        theirs: u64,
    },
    /// The bytes are not a stored filter.
    NotAFilter,
    /// The stored filter uses something that this release does not know.
    #[non_exhaustive]
    Unsupported {
        /// What is unknown, such as "format version" or "filter kind".
        what: &'static str,
        /// Its stored code.
        code: u64,
    },
    /// The stored filter is of another kind than the one asked for.
    #[non_exhaustive]
    WrongKind {
        /// The kind asked for.
        expected: Kind,
        /// The kind stored.
        found: Kind,
    },
    /// The stored filter ends early.
    #[non_exhaustive]
    Truncated {
        /// The bytes that it should have.
        expected: u64,
        /// The bytes that it has.
        found: u64,
    },
    /// The stored filter was changed after it was written. The text says what is wrong.
    Damaged(&'static str),
    /// The system failed to read, write or map a file.
    #[cfg(feature = "std")]
    Io(std::io::Error),
}

impl Error {
    /// The error of a call that had inserted `earlier` keys before the batch that failed.
    pub(crate) fn after(mut self, earlier: usize) -> Self {
        if let Self::Full { accepted } | Self::TooManyCopies { accepted } = &mut self {
            *accepted += earlier;
        }
        self
    }

    /// An error unless two filters agree on a number of their shape.
    pub(crate) fn require_same(what: &'static str, ours: u64, theirs: u64) -> Result<(), Self> {
        if ours == theirs { Ok(()) } else { Err(Self::ShapeMismatch { what, ours, theirs }) }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::InvalidRate(rate) => {
                write!(f, "the false-positive rate must be above 0 and below 1, not {rate}")
            }
            Self::RateTooLow { rate, floor } => write!(
                f,
                "a false-positive rate of {rate:e} is too low for so many keys: from a 64-bit hash, \
                 this kind of filter can give {floor:.1e} at best"
            ),
            Self::InvalidArgument(rule) => f.write_str(rule),
            Self::TooLarge { limit } => {
                write!(f, "the filter would be too large: the limit is {limit} bytes")
            }
            Self::OutOfMemory { bytes } => write!(f, "cannot allocate {bytes} bytes of memory"),
            Self::MemoryCapReached { cap } => {
                write!(
                    f,
                    "the filter has no room for more keys within its memory cap of {cap} bytes"
                )
            }
            Self::Full { .. } => f.write_str("the filter is full: build it for more keys"),
            Self::TooManyCopies { .. } => f.write_str(
                "a cuckoo filter holds at most 8 copies of a key: a quotient filter holds any number",
            ),
            Self::BackendUnavailable(backend) => {
                write!(f, "the {backend} backend is not available on this CPU")
            }
            Self::SeedRequired => f.write_str("without the std feature, the builder needs a seed"),
            Self::SeedMismatch => f.write_str("the seed differs"),
            Self::KeyTypeMismatch { ours, theirs } => {
                write!(f, "the key type differs: {ours} against {theirs}")
            }
            Self::ShapeMismatch { what, ours, theirs } => {
                write!(f, "the {what} differs: {ours} against {theirs}")
            }
            Self::NotAFilter => f.write_str("not a bloomline filter: the magic number is missing"),
            Self::Unsupported { what, code } => {
                write!(f, "unknown {what} {code}: a newer release may have written the filter")
            }
            Self::WrongKind { expected, found } => {
                write!(f, "the stored filter is of kind {found}, not {expected}")
            }
            Self::Truncated { expected, found } => {
                write!(f, "the stored filter is truncated: it has {found} of {expected} bytes")
            }
            Self::Damaged(what) => write!(f, "the stored filter is damaged: {what}"),
            #[cfg(feature = "std")]
            Self::Io(error) => error.fmt(f),
        }
    }
}

impl core::error::Error for Error {}

#[cfg(feature = "std")]
impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::Io(error)
    }
}
