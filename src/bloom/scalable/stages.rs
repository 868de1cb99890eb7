//! Probing and filling a row of Bloom filters.
//!
//! All stages share the filter's seed, so a key becomes a digest once, and the Bloom filter's own
//! kernels serve each stage.

use alloc::vec::Vec;

use crate::Error;
use crate::batch::answers::{self, SlabWords};
use crate::batch::{WORD_BITS, clear_spare_bits, slabs, words_for};
use crate::bloom::blocked::kernels;
use crate::bloom::part::Part;
use crate::bloom::section::Section;
use crate::config::Config;
use crate::key::Digests;
use crate::simd::{Line, POSITION_BITS, Simd, Task};
use crate::sizing::{Growth, Shape, StageSize};
use crate::storage::Scratch;

#[derive(Clone)]
pub(super) struct Stage {
    pub(super) size: StageSize,
    pub(super) part: Part,
}

/// The stages, from the oldest. There is at least one, and all but the newest are full.
#[derive(Clone)]
pub(super) struct Stages {
    pub(super) list: Vec<Stage>,
    /// The keys that the newest stage can still take.
    pub(super) room: u64,
    pub(super) memory_cap: u64,
}

impl Stages {
    pub(super) fn read(body: &[Line], room: u64, memory_cap: u64) -> Result<Self, Error> {
        let mut list = Vec::new();
        Part::split(
            body,
            |[k, section_blocks, capacity]| {
                let shape = u32::try_from(k).ok().and_then(|k| Shape::new(k, section_blocks).ok());
                // The next stage is sized by this one's capacity, so its bytes must bear that out.
                let shape = shape.filter(|shape| (1..=8 * shape.bytes()).contains(&capacity));
                let shape = shape.ok_or(Error::Damaged("a stage has an impossible shape"))?;
                Ok((StageSize { shape, capacity }, shape.blocks()))
            },
            |size, part| {
                if list.len() == Growth::MAX_STAGES as usize {
                    return Err(Error::Damaged("it has too many stages"));
                }
                list.push(Stage { size, part });
                Ok(())
            },
        )?;
        match list.last() {
            Some(newest) if room <= newest.size.capacity => Ok(Self { list, room, memory_cap }),
            _ => Err(Error::Damaged("its stages do not fit its count of keys")),
        }
    }

    pub(super) fn growth(&self) -> Growth {
        self.list.iter().fold(Growth::default(), |growth, stage| growth.with(stage.size))
    }

    #[cold]
    pub(super) fn grow(&mut self, config: &Config) -> Result<(), Error> {
        let size =
            self.growth().next(config.promised_rate, config.planned_keys, self.memory_cap)?;
        let StageSize { shape, capacity } = size;
        let numbers = [shape.k.into(), shape.section_blocks.into(), capacity];
        self.list.push(Stage { size, part: Part::zeroed(&numbers, shape.blocks())? });
        self.room = capacity;
        Ok(())
    }

    /// The stages that take no more keys.
    #[inline(always)]
    fn full(&self) -> &[Stage] {
        &self.list[..self.list.len() - usize::from(self.room > 0)]
    }

    #[inline(always)]
    fn newest<'a>(&'a mut self, body: &'a mut [Line]) -> (Shape, &'a mut [Line]) {
        let stage = self.list.last_mut().expect("a filter has a stage");
        (stage.size.shape, stage.part.contents_mut(body))
    }

    pub(super) fn probe_one(&self, config: &Config, body: &[Line], digest: u64) -> bool {
        any_holds(&self.list, config, body, digest)
    }

    pub(super) fn insert_one(
        &mut self,
        config: &Config,
        body: &mut [Line],
        digest: u64,
    ) -> Result<bool, Error> {
        if any_holds(self.full(), config, body, digest) {
            return Ok(false);
        }
        if self.room == 0 {
            self.grow(config)?;
        }
        let (shape, blocks) = self.newest(body);
        let new = kernels::insert_one(config, shape, blocks, digest);
        self.room -= u64::from(new);
        Ok(new)
    }

    pub(super) fn probe_slab(
        &self,
        config: &Config,
        body: &[Line],
        slab: Digests<'_>,
        words: &mut [u64],
    ) {
        find_held(&self.list, config, body, slab, words);
    }

    /// Does what single calls would, up to the first that fails. `new` must be zero.
    pub(super) fn insert_slab(
        &mut self,
        config: &Config,
        body: &mut [Line],
        slab: Digests<'_>,
        new: &mut [u64],
    ) -> Result<(), Error> {
        for (index, new) in new.chunks_mut(RUN / WORD_BITS).enumerate() {
            let run = slab.slice(index * RUN..slab.len().min((index + 1) * RUN));
            if self.room >= run.len() as u64 {
                self.insert_with_room(config, body, run, new);
                continue;
            }
            // The stage may fill up within this run. That is rare, unless the keys are all repeats.
            let mut scratch = SlabWords::new();
            let absent = scratch.zeroed(new.len());
            find_absent(&self.list, config, body, run, absent);
            for row in answers::ones(absent) {
                let is_new = self.insert_one(config, body, run.get(row))?;
                new[row / WORD_BITS] |= u64::from(is_new) << (row % WORD_BITS);
            }
        }
        Ok(())
    }

    /// [`insert_slab`](Self::insert_slab), for a caller that wants no answers.
    pub(super) fn insert_unanswered(
        &mut self,
        config: &Config,
        body: &mut [Line],
        slab: Digests<'_>,
    ) -> Result<(), Error> {
        self.insert_slab(config, body, slab, SlabWords::new().zeroed(words_for(slab.len())))
    }

    /// Inserts a run for all of whose keys the newest stage has room.
    fn insert_with_room(
        &mut self,
        config: &Config,
        body: &mut [Line],
        run: Digests<'_>,
        new: &mut [u64],
    ) {
        let (mut words, mut digests) = (SlabWords::new(), Scratch::<RUN>::new());
        let held = words.zeroed(new.len());
        find_held(self.full(), config, body, run, held);
        let Some(first) =
            (0..run.len()).find(|row| held[row / WORD_BITS] >> (row % WORD_BITS) & 1 == 0)
        else {
            return;
        };
        // Closing up the keys that full stages hold would cost more than inserting. Instead the
        // first key that they lack stands in for them: as a repeat it is not new, and sets no bit.
        let digests = digests.fill(run.iter());
        answers::ones(held).for_each(|row| digests[row] = run.get(first));
        let (shape, blocks) = self.newest(body);
        kernels::test_and_insert_slab(config, shape, blocks, Digests::U64(digests), new);
        // It also stood in for any keys before it, so its own answer is in the first place.
        let first_is_new = new[0] & 1;
        new[0] &= !1;
        new[first / WORD_BITS] |= first_is_new << (first % WORD_BITS);
        self.room -= answers::count_ones(config.engine, new) as u64;
    }
}

/// The keys that are inserted together. Their digests wait on the stack.
const RUN: usize = 2 * slabs::COMPUTED;

/// Whether any of the stages holds the key. The newest come first, since they hold the most.
fn any_holds(stages: &[Stage], config: &Config, body: &[Line], digest: u64) -> bool {
    #[cold]
    #[inline(never)]
    fn confirm(config: &Config, shape: Shape, blocks: &[Line], digest: u64) -> bool {
        kernels::probe_one(config, shape, blocks, digest)
    }
    struct AnyHolds<'a>(&'a [Stage], &'a Config, &'a [Line], u64);
    impl Task for AnyHolds<'_> {
        type Output = bool;
        #[inline(always)]
        fn run<S: Simd>(self, simd: S) -> bool {
            let Self(stages, config, body, digest) = self;
            for Stage { size: StageSize { shape, .. }, part } in stages.iter().rev() {
                // Where every lane is used, the first section has the same pattern in every stage.
                // It rejects nearly all strangers, in so few steps that the next key's loads overlap.
                let [block, positions] = Section::new(config, *shape, 0).locate_eight(digest);
                let blocks = part.contents(body);
                let rejected = shape.uses_every_lane()
                    && !simd.has_all(&blocks[block as usize], positions & POSITION_BITS);
                if !rejected && confirm(config, *shape, blocks, digest) {
                    return true;
                }
            }
            false
        }
    }
    config.engine.run(AnyHolds(stages, config, body, digest))
}

/// Sets the bit of each key that any of the stages holds, and clears all others.
fn find_held(
    stages: &[Stage],
    config: &Config,
    body: &[Line],
    slab: Digests<'_>,
    words: &mut [u64],
) {
    find_absent(stages, config, body, slab, words);
    words.iter_mut().for_each(|word| *word = !*word);
    clear_spare_bits(words, slab.len());
}

/// Sets the bit of each key that none of the stages holds, and clears all others.
fn find_absent(
    stages: &[Stage],
    config: &Config,
    body: &[Line],
    slab: Digests<'_>,
    words: &mut [u64],
) {
    words.fill(u64::MAX);
    clear_spare_bits(words, slab.len());
    for stage in stages.iter().rev() {
        answers::narrow(config.engine, slab, words, |slab, words| {
            kernels::probe_slab(config, stage.size.shape, stage.part.contents(body), slab, words);
            words.iter_mut().for_each(|word| *word = !*word);
        });
    }
}
