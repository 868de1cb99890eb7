//! The filter that a join's build side fills and its probes read.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::thread::{self, ThreadId};

use bloomline::{BloomFilter, Filter, KeyHasher};
use bloomline_arrow::{ArrowKeys, ProbeArrow};
use datafusion::arrow::array::ArrayRef;
use datafusion::error::Result;
use datafusion::execution::memory_pool::{
    MemoryConsumer, MemoryLimit, MemoryPool, MemoryReservation,
};
use tokio::sync::watch;

use super::external;

/// The most that the fastest shape takes. It lets about 0.1% of other keys through.
const BYTES_PER_KEY: usize = 2;

/// About the most that DataFusion's hash table takes.
const HASH_TABLE_BYTES_PER_KEY: usize = 48;

/// What a null in a key means to the join.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Nulls {
    MatchNothing,
    Equal,
    /// `NOT IN`: a probe row with a null may change the result, so it always passes. A build row
    /// with a null makes every probe row matter, so there is then no filter.
    Unknown,
}

impl Nulls {
    fn keys(self, columns: &[ArrayRef]) -> Result<ArrowKeys<'_>> {
        Ok(ArrowKeys::from_columns(columns).map_err(external)?.nulls_equal(self == Self::Equal))
    }
}

/// When a probe may wait for the filter without risk of deadlock.
///
/// A join partition asks for probe rows only once it has all its build rows. Until some partition
/// has, a probe runs only because an exchange started it early, and its waiting holds up nobody.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Waiting {
    /// No join partition can finish its build side before the filter is complete.
    Always,
    /// Each join partition has a task of its own, so all that have started will finish.
    IfAllStarted,
    /// The partitions may be read one after another, each needing its probe rows first.
    UntilOneFinishes,
    Never,
}

/// What planning decides about a filter.
#[derive(Clone, Copy, Debug)]
pub(super) struct Terms {
    /// Names the filter in plans.
    pub id: usize,
    pub nulls: Nulls,
    pub waiting: Waiting,
    /// The partitions whose keys fill it.
    pub partitions: usize,
    /// Whether it holds the probe side's keys, for a join that reads ahead.
    pub is_reverse: bool,
}

/// One execution's filter. Its bits can be reached only once every build partition has finished.
#[derive(Debug)]
pub(super) struct JoinFilter {
    terms: Terms,
    hasher: KeyHasher,
    /// Past this many build rows, the filter is not worth building.
    max_rows: AtomicUsize,
    rows: AtomicUsize,
    /// The probe streams that have yet to end.
    readers: AtomicUsize,
    state: watch::Sender<State>,
    /// See [`Self::renew`].
    successors: Mutex<HashMap<ThreadId, Weak<Self>>>,
}

#[derive(Debug, Default)]
struct State {
    opened: Vec<usize>,
    started: usize,
    finished: usize,
    is_waiting_forbidden: bool,
    parts: Vec<Part>,
    phase: Phase,
}

#[derive(Clone, Debug, Default)]
pub(super) enum Phase {
    #[default]
    Collecting,
    Complete(Arc<Complete>),
    /// Given up, or released after its last use.
    Off,
}

#[derive(Debug)]
pub(super) struct Complete {
    pub bloom: BloomFilter,
    nulls: Nulls,
    _reservation: MemoryReservation,
}

impl Complete {
    /// The rows that may matter to the join, among `candidates` or else among all.
    pub fn survivors(&self, columns: &[ArrayRef], candidates: Option<&[u32]>) -> Result<Vec<u32>> {
        let keys = self.nulls.keys(columns)?;
        let mut rows = candidates.unwrap_or_default().to_vec();
        match candidates {
            None => self.bloom.select_arrow(&keys, &mut rows).map_err(external)?,
            Some(_) => self.bloom.refine_arrow(&keys, &mut rows).map_err(external)?,
        }
        if let (Nulls::Unknown, Some(nulls)) = (self.nulls, keys.unmatchable()) {
            let is_candidate =
                |row: &u32| candidates.is_none_or(|all| all.binary_search(row).is_ok());
            rows.extend((!nulls.inner()).set_indices_u32().filter(is_candidate));
            rows.sort();
        }
        Ok(rows)
    }
}

/// One build partition's keys, kept as digests until their total is known.
#[derive(Debug)]
struct Part {
    digests: Vec<Vec<u64>>,
    reservation: MemoryReservation,
}

impl JoinFilter {
    pub fn new(terms: Terms) -> Arc<Self> {
        Arc::new(Self {
            terms,
            hasher: KeyHasher::new(crate::random_seed(terms.id)),
            max_rows: AtomicUsize::new(0),
            rows: AtomicUsize::new(0),
            readers: AtomicUsize::new(0),
            state: watch::Sender::default(),
            successors: Mutex::default(),
        })
    }

    pub fn id(&self) -> usize {
        self.terms.id
    }

    /// Gives up unless the filter has the build partitions that it was planned for. A later rule
    /// may have changed them, and it would then be complete too early.
    pub fn require_partitions(&self, partitions: usize) {
        if partitions != self.terms.partitions {
            self.switch_off();
        }
    }

    /// Declares that a probe gains from a filter of up to `rows` build rows.
    pub fn allow_rows(&self, rows: usize) {
        self.max_rows.fetch_max(rows, Relaxed);
    }

    /// Declares probe streams. The filter's memory is released when all have ended.
    pub fn add_readers(&self, streams: usize) {
        self.readers.fetch_add(streams, Relaxed);
    }

    pub fn remove_reader(&self) {
        if self.readers.fetch_sub(1, Relaxed) == 1 {
            self.switch_off();
        }
    }

    /// An empty filter for another execution, such as the next step of a recursive query.
    ///
    /// DataFusion resets a plan node by node, a join's build side first. The build node calls
    /// this, and the probes then find the same filter as [`Self::successor`]. The old filter stays
    /// as it is, so copies of a plan can be reset and run side by side.
    pub fn renew(&self) -> Arc<Self> {
        let next = Self::new(self.terms);
        if self.terms.is_reverse {
            // Its probes come earlier in that order, and must never find it.
            return next;
        }
        next.allow_rows(self.max_rows.load(Relaxed));
        let mut successors = self.successors.lock().unwrap_or_else(PoisonError::into_inner);
        successors.retain(|_, filter| filter.strong_count() > 0);
        successors.insert(thread::current().id(), Arc::downgrade(&next));
        next
    }

    /// The filter that this thread last made by [`Self::renew`]; without one, a filter that no
    /// build side will ever fill.
    pub fn successor(&self) -> Arc<Self> {
        let successors = self.successors.lock().unwrap_or_else(PoisonError::into_inner);
        let renewed = successors.get(&thread::current().id()).and_then(Weak::upgrade);
        renewed.unwrap_or_else(|| Self::new(self.terms))
    }

    pub fn phase(&self) -> Phase {
        self.state.borrow().phase.clone()
    }

    pub fn is_collecting(&self) -> bool {
        matches!(self.state.borrow().phase, Phase::Collecting)
    }

    /// Returns once the filter is complete or off.
    pub async fn settled(&self) {
        self.wait_while(|_| true).await;
    }

    /// Returns once the filter is complete or off, or as soon as waiting might never end.
    pub async fn wait(&self) {
        let Terms { waiting, partitions, .. } = self.terms;
        let may_wait = |state: &State| match waiting {
            _ if state.opened.is_empty() || state.is_waiting_forbidden => false,
            Waiting::Never => false,
            Waiting::Always => true,
            Waiting::IfAllStarted => state.finished == 0 || state.started == partitions,
            Waiting::UntilOneFinishes => state.finished == 0,
        };
        self.wait_while(may_wait).await;
    }

    async fn wait_while(&self, may_wait: impl Fn(&State) -> bool) {
        let over = |state: &State| !matches!(state.phase, Phase::Collecting) || !may_wait(state);
        // It fails only without a sender, and `self` is one.
        let _ = self.state.subscribe().wait_for(over).await;
    }

    /// Begins to collect one build partition's keys.
    pub fn collector(self: &Arc<Self>, partition: usize, pool: &Arc<dyn MemoryPool>) -> Collector {
        let mut again = false;
        self.state.send_modify(|state| {
            again = state.opened.contains(&partition);
            state.opened.push(partition);
        });
        if again {
            // The plan is being run twice without a reset, perhaps on other rows.
            self.switch_off();
        }
        let name = format!("BloomBuild#{}[{partition}]", self.terms.id);
        let part =
            Part { digests: Vec::new(), reservation: MemoryConsumer::new(name).register(pool) };
        Collector { filter: Arc::clone(self), pool: Arc::clone(pool), part: Some(part) }
    }

    /// Ends all waiting for the filter, since the build side is about to wait for the probe side.
    pub fn forbid_waiting(&self) {
        self.state.send_modify(|state| state.is_waiting_forbidden = true);
    }

    pub fn switch_off(&self) {
        self.state.send_modify(|state| (state.phase, state.parts) = (Phase::Off, Vec::new()));
    }

    fn build(&self, parts: Vec<Part>, pool: &dyn MemoryPool) -> Option<Complete> {
        let chunks = || parts.iter().flat_map(|part| &part.digests);
        let keys = chunks().map(Vec::len).sum::<usize>().max(1);
        let reservation = parts.first()?.reservation.new_empty();
        // The join has yet to allocate its hash table, which must not fail for our sake.
        has_room(pool, keys * HASH_TABLE_BYTES_PER_KEY).then_some(())?;
        reserve(&reservation, pool, keys * BYTES_PER_KEY)?;
        let builder = BloomFilter::builder(keys).bits_per_key((8 * BYTES_PER_KEY) as f64);
        let mut bloom = builder.seed(self.hasher.seed()).build().ok()?;
        reservation.try_resize(bloom.size_in_bytes()).ok()?;
        chunks().for_each(|digests| bloom.insert_batch(digests));
        Some(Complete { bloom, nulls: self.terms.nulls, _reservation: reservation })
    }
}

/// We take memory only from the first half of a limited pool: the query needs it more.
fn has_room(pool: &dyn MemoryPool, bytes: usize) -> bool {
    match pool.memory_limit() {
        MemoryLimit::Finite(limit) => pool.reserved() + bytes <= limit / 2,
        MemoryLimit::Infinite | MemoryLimit::Unknown => true,
    }
}

fn reserve(reservation: &MemoryReservation, pool: &dyn MemoryPool, bytes: usize) -> Option<()> {
    has_room(pool, bytes).then(|| reservation.try_grow(bytes).ok())?
}

/// One build partition's way into the filter. Dropping it unfinished switches the filter off.
pub(super) struct Collector {
    filter: Arc<JoinFilter>,
    pool: Arc<dyn MemoryPool>,
    /// Absent once handed over or given up.
    part: Option<Part>,
}

impl Collector {
    /// Notes that the partition is being polled.
    pub fn start(&self) {
        self.filter.state.send_modify(|state| state.started += 1);
    }

    pub fn is_collecting(&self) -> bool {
        self.part.is_some()
    }

    pub fn add(&mut self, columns: &[ArrayRef]) -> Result<()> {
        let (filter, Some(part)) = (&self.filter, &mut self.part) else { return Ok(()) };
        let keys = filter.terms.nulls.keys(columns)?;
        let rows = filter.rows.fetch_add(keys.len(), Relaxed) + keys.len();
        if rows <= filter.max_rows.load(Relaxed)
            && filter.is_collecting()
            && (filter.terms.nulls != Nulls::Unknown || keys.unmatchable().is_none())
            && reserve(&part.reservation, &*self.pool, keys.len() * size_of::<u64>()).is_some()
        {
            part.digests.push(keys.digests(&filter.hasher));
        } else {
            self.give_up();
        }
        Ok(())
    }

    /// Hands the keys over. The last partition to do so builds the filter, and gets it back.
    pub fn finish(&mut self) -> Option<Arc<Complete>> {
        let (filter, part) = (&self.filter, self.part.take()?);
        let mut all_parts = None;
        filter.state.send_modify(|state| {
            state.finished += 1;
            if matches!(state.phase, Phase::Collecting) {
                state.parts.push(part);
                if state.finished == filter.terms.partitions {
                    all_parts = Some(std::mem::take(&mut state.parts));
                }
            }
        });
        let complete = filter.build(all_parts?, &*self.pool).map(Arc::new);
        filter.state.send_modify(|state| {
            if matches!(state.phase, Phase::Collecting) {
                state.phase = complete.clone().map_or(Phase::Off, Phase::Complete);
            }
        });
        complete
    }

    pub fn give_up(&mut self) {
        if self.part.take().is_some() {
            self.filter.switch_off();
        }
    }
}

impl Drop for Collector {
    fn drop(&mut self) {
        self.give_up();
    }
}
