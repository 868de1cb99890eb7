//! A filter whose kind is known only at run time.

use alloc::boxed::Box;

use crate::config::Config;
use crate::filter::Probe;
use crate::format::{Contents, Form, Header, serde_as_stored_bytes};
use crate::storage::{Buffer, Storage};
use crate::{
    BloomFilter, BloomIndex, CountingBloomFilter, CuckooFilter, Digests, Error, Filter, FuseFilter,
    Key, Kind, QuotientFilter, RangeFilter, RibbonFilter, ScalableBloomFilter, WindowBloomFilter,
    XorFilter,
};

/// Defines the enum from its list of kinds, and `each!`, which does one thing to whichever it holds.
macro_rules! any_of {
    ($(#[$attribute:meta])+ $($kind:ident($filter:ident),)+) => {
        $(#[$attribute])+
        pub enum AnyFilter<S = Buffer> {
            $(#[doc = concat!("A [`", stringify!($filter), "`].")] $kind($filter<S>),)+
        }

        $(impl<S> From<$filter<S>> for AnyFilter<S> {
            fn from(filter: $filter<S>) -> Self {
                Self::$kind(filter)
            }
        })+

        fn assemble<S: Storage>(kind: Kind, header: Header, body: S) -> Result<AnyFilter<S>, Error> {
            match kind {
                $(Kind::$kind => $filter::from_parts(header, body).map(AnyFilter::$kind),)+
                Kind::SharedBloom => Err(LIVE_FILE),
            }
        }

        impl<S: Storage, T: Storage> PartialEq<AnyFilter<T>> for AnyFilter<S> {
            fn eq(&self, other: &AnyFilter<T>) -> bool {
                match (self, other) {
                    $((Self::$kind(ours), AnyFilter::$kind(theirs)) => ours == theirs,)+
                    _ => false,
                }
            }
        }

        macro_rules! each {
            ($any:expr, $name:ident => $action:expr) => {
                match $any {
                    $(AnyFilter::$kind($name) => $action,)+
                }
            };
        }
    };
}

any_of! {
    /// A filter of any kind, for programs that open files which others wrote.
    ///
    /// It is [loaded](crate::Load), [viewed](crate::View), mapped, [stored](crate::Stored) and
    /// [probed](Filter) as every filter is. Match on it to reach the methods of one kind.
    ///
    /// ```
    /// use bloomline::*;
    ///
    /// let bytes = CuckooFilter::from_keys(["one", "two"], 1e-6)?.to_bytes();
    /// let mut filter = AnyFilter::from_bytes(&bytes)?;
    /// assert_eq!(filter.kind(), Kind::Cuckoo);
    /// assert_eq!(filter.count(&["one", "two", "six"]), 2);
    ///
    /// if let AnyFilter::Cuckoo(cuckoo) = &mut filter {
    ///     cuckoo.remove("one");
    /// }
    /// assert!(!filter.contains("one"));
    /// # Ok::<(), Error>(())
    /// ```
    #[derive(Clone, Debug)]
    #[non_exhaustive]
    Bloom(BloomFilter),
    Counting(CountingBloomFilter),
    Window(WindowBloomFilter),
    Scalable(ScalableBloomFilter),
    Index(BloomIndex),
    Range(RangeFilter),
    Cuckoo(CuckooFilter),
    Quotient(QuotientFilter),
    Xor(XorFilter),
    Fuse(FuseFilter),
    Ribbon(RibbonFilter),
}

/// A live file has no checksum, and other processes may be writing to it.
const LIVE_FILE: Error = Error::InvalidArgument(
    "this is the live file of a shared filter: open it as one, or save a snapshot of it",
);

impl<S: Storage> AnyFilter<S> {
    /// Its kind.
    pub fn kind(&self) -> Kind {
        each!(self, filter => filter.stored_kind())
    }

    /// Whether the key may be in the filter. The same as [`Filter::contains`], without the import.
    #[inline]
    pub fn contains<K: Key + ?Sized>(&self, key: &K) -> bool {
        Filter::contains(self, key)
    }

    /// A copy that owns its memory, and so can be changed.
    pub fn to_owned_filter(&self) -> Result<AnyFilter, Error> {
        each!(self, filter => filter.to_owned_filter().map(AnyFilter::from))
    }
}

impl<S: Storage> Probe for AnyFilter<S> {
    #[inline]
    fn config(&self) -> &Config {
        each!(self, filter => filter.config())
    }

    fn probe_one(&self, digest: u64) -> bool {
        each!(self, filter => filter.probe_one(digest))
    }

    fn probe_slab(&self, digests: Digests<'_>, words: &mut [u64]) {
        each!(self, filter => filter.probe_slab(digests, words));
    }
}

impl<S: Storage> Filter for AnyFilter<S> {
    fn size_in_bytes(&self) -> usize {
        each!(self, filter => filter.size_in_bytes())
    }
}

impl<S: Storage> Form for AnyFilter<S> {
    type Memory = S;

    fn admit(kind: Kind) -> Result<(), Error> {
        if kind == Kind::SharedBloom { Err(LIVE_FILE) } else { Ok(()) }
    }

    fn assemble(kind: Kind, header: Header, body: S) -> Result<Self, Error> {
        assemble(kind, header, body)
    }

    fn stored_kind(&self) -> Kind {
        self.kind()
    }

    fn stored_header(&self) -> Header {
        each!(self, filter => filter.header())
    }

    fn stored_body(&self) -> impl Iterator<Item = &[u8]> {
        each!(self, filter => Box::new(filter.body()) as Box<dyn Iterator<Item = &[u8]>>)
    }

    fn stored_config(&mut self) -> &mut Config {
        each!(self, filter => filter.config_mut())
    }
}

serde_as_stored_bytes!(AnyFilter);
