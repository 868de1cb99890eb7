//! Making an index, and adding members to it.

use alloc::vec::Vec;

use super::BloomIndex;
use super::tile::Tile;
use crate::batch::{answers, slabs};
use crate::bloom::blocked::kernels;
use crate::config::Config;
use crate::simd::LANES;
use crate::sizing::{Shape, Target, TileSize};
use crate::storage::{Buffer, Lines};
use crate::{Builder, Digests, Error, Key, Keys};

/// The options that only an index's [`Builder`] has.
#[derive(Clone, Copy, Debug)]
pub struct IndexOptions {
    k: Option<u32>,
}

impl BloomIndex {
    /// An index with no members. Each will have at most the given false-positive rate.
    ///
    /// # Errors
    /// If the rate is not between 0 and 1, or is below what a 64-bit hash can give.
    pub fn new(false_positive_rate: f64) -> Result<Self, Error> {
        Self::builder().false_positive_rate(false_positive_rate).build()
    }

    /// A builder of an index. Members are sized by the rate: it refuses a size in bytes or bits.
    pub fn builder() -> Builder<IndexOptions> {
        Builder::new(0, IndexOptions { k: None })
    }

    pub(super) fn empty(config: Config, k: u32) -> Result<Self, Error> {
        let config = Config { planned_keys: 0, ..config };
        Ok(Self { config, k, members: 0, tiles: Vec::new(), body: Buffer::zeroed(0)? })
    }

    /// Adds a member that holds these keys, and gives its id. Ids count up from 0. The member is
    /// sized for its distinct keys, so they may repeat, as the words of a text do.
    ///
    /// # Errors
    /// If the memory cannot be had, the rate is below what a 64-bit hash can give so many keys, the
    /// member has over 2^31 keys, or there are 2^32 - 1 members. The index is unchanged then.
    pub fn add<B: Keys + ?Sized>(&mut self, keys: &B) -> Result<u32, Error> {
        match keys.as_digests() {
            Some(digests) => self.add_digests(digests),
            None => self.add_digests(Digests::U64(&slabs::collect(&self.config, keys)?)),
        }
    }

    /// [`add`](Self::add), for the keys of an iterator. They wait in memory at 8 bytes each.
    pub fn add_keys<K: Key>(&mut self, keys: impl IntoIterator<Item = K>) -> Result<u32, Error> {
        let mut digests = Vec::new();
        slabs::try_for_each_of(&self.config, keys, |slab| {
            slabs::reserve(&mut digests, slab.len()).map(|()| digests.extend(slab.iter()))
        })?;
        self.add_digests(Digests::U64(&digests))
    }

    fn add_digests(&mut self, keys: Digests<'_>) -> Result<u32, Error> {
        if self.members == u32::MAX {
            return Err(Error::InvalidArgument("an index has at most 2^32 - 1 members"));
        }
        if !repeats_matter(&self.config, keys)? {
            return self.add_member(keys);
        }
        let mut distinct = slabs::collect(&self.config, &keys)?;
        distinct.sort_unstable();
        distinct.dedup();
        self.add_member(Digests::U64(&distinct))
    }

    fn add_member(&mut self, keys: Digests<'_>) -> Result<u32, Error> {
        let class = TileSize::class_of(keys.len() as u64)?;
        let latest = self.tiles.iter().rposition(|tile| tile.size.class == class);
        let place = match latest.filter(|&at| self.tiles[at].members < TileSize::MAX_WIDTH) {
            Some(place) => place,
            None => {
                let size = TileSize::new(self.k, class, self.config.promised_rate)?;
                self.tiles.push(Tile::empty(size)?);
                self.tiles.len() - 1
            }
        };
        let (tile, id) = (&mut self.tiles[place], self.members);
        tile.make_room(self.body.lines())?;
        tile.add(&self.config, self.body.lines_mut(), id, keys);
        self.members += 1;
        self.config.planned_keys = self.config.planned_keys.saturating_add(keys.len() as u64);
        Ok(id)
    }
}

/// Whether the distinct keys may be of a smaller class than all the keys. Sorting tells for sure, but
/// costs more than the rest of adding, so a Bloom filter first finds a lower bound on their number.
fn repeats_matter(config: &Config, keys: Digests<'_>) -> Result<bool, Error> {
    const KEYS_PER_BLOCK: usize = 32;
    let shape = Shape::new(LANES as u32, (keys.len() / KEYS_PER_BLOCK + 1) as u64)?;
    let mut seen = Buffer::zeroed(shape.blocks())?;
    let surely_distinct = answers::count(config, &keys, |slab, new| {
        kernels::test_and_insert_slab(config, shape, seen.lines_mut(), slab, new);
    });
    Ok(TileSize::class_of(keys.len() as u64).ok()
        != Some(TileSize::class_of(surely_distinct as u64)?))
}

impl Builder<IndexOptions> {
    /// Fixes the rows that a key has in each tile, from 1 to 64. The default, log2(1 / rate), takes
    /// the least memory. Fewer make queries faster.
    pub fn k(mut self, k: u32) -> Self {
        self.options.k = Some(k);
        self
    }

    /// An index with no members.
    pub fn build(&self) -> Result<BloomIndex, Error> {
        let Target::Rate(rate) = self.target else {
            return Err(Error::InvalidArgument("an index is sized by its false-positive rate"));
        };
        let k = TileSize::k_for(rate, self.options.k)?;
        TileSize::new(k, TileSize::class_of(0)?, rate)?;
        BloomIndex::empty(self.config(|| rate)?, k)
    }
}
