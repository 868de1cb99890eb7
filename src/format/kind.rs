//! The kinds of filter that a file can hold.

use core::fmt;

use super::Envelope;
use crate::Error;

macro_rules! kinds {
    ($($(#[$doc:meta])+ $kind:ident = $code:literal, $name:literal;)+) => {
        /// A kind of stored filter.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Kind {
            $($(#[$doc])+ $kind = $code,)+
        }

        impl Kind {
            /// The lower-case name that `Display` writes.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$kind => $name,)+
                }
            }

            pub(super) fn from_code(code: u64) -> Option<Self> {
                match code {
                    $($code => Some(Self::$kind),)+
                    _ => None,
                }
            }
        }
    };
}

// The numbers are stored, and never change.
kinds! {
    /// A [`BloomFilter`](crate::BloomFilter).
    Bloom = 1, "bloom";
    /// The live file of a `SharedBloomFilter`.
    SharedBloom = 2, "shared bloom";
    /// A [`RangeFilter`](crate::RangeFilter).
    Range = 7, "range";
    /// A [`CountingBloomFilter`](crate::CountingBloomFilter).
    Counting = 3, "counting";
    /// A [`WindowBloomFilter`](crate::WindowBloomFilter).
    Window = 4, "window";
    /// A [`ScalableBloomFilter`](crate::ScalableBloomFilter).
    Scalable = 5, "scalable";
    /// A [`BloomIndex`](crate::BloomIndex).
    Index = 6, "index";
    /// A [`CuckooFilter`](crate::CuckooFilter).
    Cuckoo = 8, "cuckoo";
    /// A [`QuotientFilter`](crate::QuotientFilter).
    Quotient = 9, "quotient";
    /// An [`XorFilter`](crate::XorFilter).
    Xor = 10, "xor";
    /// A [`FuseFilter`](crate::FuseFilter).
    Fuse = 11, "fuse";
    /// A [`RibbonFilter`](crate::RibbonFilter).
    Ribbon = 12, "ribbon";
}

impl Kind {
    /// The kind of the stored filter that starts these bytes. It reads only the 128-byte header.
    pub fn of(bytes: &[u8]) -> Result<Self, Error> {
        Envelope::decode(bytes).map(|envelope| envelope.kind)
    }

    /// An error unless `found` is this kind.
    pub(crate) fn require(self, found: Self) -> Result<(), Error> {
        if found == self { Ok(()) } else { Err(Error::WrongKind { expected: self, found }) }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}
