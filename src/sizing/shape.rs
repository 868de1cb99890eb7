//! The geometry of a blocked filter.

use core::fmt;

use crate::Error;
use crate::simd::{LANES, LINE_BYTES};

/// A blocked filter is a row of equal *sections*, and a key has one block, so one cache line, in
/// each. Up to k = 8 there is one section. The k bits are spread evenly over the sections.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shape {
    pub(crate) k: u32,
    pub(crate) section_blocks: u32,
}

impl Shape {
    pub(crate) const MAX_K: u32 = 64;
    /// 256 GiB. Vector code scales a hash by a 32-bit count.
    pub(crate) const MAX_BLOCKS: u64 = u32::MAX as u64;
    pub(crate) const TOO_LARGE: Error =
        Error::TooLarge { limit: Self::MAX_BLOCKS * LINE_BYTES as u64 };

    pub(crate) fn new(k: u32, section_blocks: u64) -> Result<Self, Error> {
        let sections = u64::from(Self::sections_for(k)?);
        if section_blocks == 0 {
            Err(Error::InvalidArgument("a filter needs 64 bytes for each line that a key touches"))
        } else if section_blocks > Self::MAX_BLOCKS / sections {
            Err(Self::TOO_LARGE)
        } else {
            Ok(Self { k, section_blocks: section_blocks as u32 })
        }
    }

    /// The shape that two stored numbers describe, which must account for exactly `blocks`.
    pub(crate) fn from_stored(k: u64, section_blocks: u64, blocks: usize) -> Result<Self, Error> {
        let shape = u32::try_from(k).ok().and_then(|k| Self::new(k, section_blocks).ok());
        let fitting = shape.filter(|shape| shape.blocks() == blocks as u64);
        fitting.ok_or(Error::Damaged("its shape does not fit its size"))
    }

    pub(super) fn sections_for(k: u32) -> Result<u32, Error> {
        match k {
            1..=Self::MAX_K => Ok(k.div_ceil(LANES as u32)),
            _ => Err(Error::InvalidArgument("k must be from 1 to 64")),
        }
    }

    #[inline]
    pub(crate) fn sections(self) -> u32 {
        self.k.div_ceil(LANES as u32)
    }

    #[inline]
    pub(crate) fn uses_every_lane(self) -> bool {
        self.k.is_multiple_of(LANES as u32)
    }

    /// How many lanes of its block a key uses in this section.
    #[inline]
    pub(crate) fn lanes_in(self, section: u32) -> u32 {
        match self.sections() {
            // Spares single calls a division.
            1 => self.k,
            sections => (self.k + sections - 1 - section) / sections,
        }
    }

    pub(crate) fn blocks(self) -> u64 {
        u64::from(self.sections()) * u64::from(self.section_blocks)
    }

    pub(crate) fn bytes(self) -> u64 {
        self.blocks() * LINE_BYTES as u64
    }

    pub(crate) fn require_same(self, other: Self) -> Result<(), Error> {
        Error::require_same("k", self.k.into(), other.k.into())?;
        Error::require_same("block count", self.blocks(), other.blocks())
    }

    /// The `Debug` output of a filter of this shape.
    pub(crate) fn debug(
        self,
        name: &str,
        config: &impl fmt::Debug,
        formatter: &mut fmt::Formatter<'_>,
    ) -> fmt::Result {
        let mut fields = formatter.debug_struct(name);
        fields.field("bytes", &self.bytes()).field("k", &self.k).field("config", config);
        fields.finish_non_exhaustive()
    }
}

/// Planned block counts have at most this many significant bits. That wastes under 0.8%, and lets a
/// filter be folded in half again and again.
const SIGNIFICANT_BITS: u32 = 8;

fn step(blocks: u64) -> u64 {
    1 << (u64::BITS - blocks.leading_zeros()).saturating_sub(SIGNIFICANT_BITS)
}

pub(super) fn round_down(blocks: u64) -> u64 {
    blocks - blocks % step(blocks)
}

pub(super) fn round_up(blocks: u64) -> u64 {
    blocks.checked_next_multiple_of(step(blocks)).unwrap_or(u64::MAX)
}
