//! Looking up bursts of addresses in a list of prefixes, with exact answers.

use std::hash::Hash;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::ops::BitAnd;

use bloomline::{Address, Flow, Prefix, PrefixSet};
use hashbrown::HashSet;
use ip_network_table_deps_treebitmap::IpLookupTable;
use ipnet::{Ipv4Net, Ipv6Net};
use iptrie::{IpPrefix, Ipv4Prefix, set::LCTrieSet};
use poptrie::Poptrie;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::peers::BLOOMLINE;
use crate::race::Race;
use crate::report::Report;

const ENTRIES: usize = 1_000_000;
const BURST: usize = 32;
/// Enough that no contender's share of the table stays in the second-level cache.
const LOOKUPS: usize = 1 << 19;
const LISTED: f64 = 0.01;

/// Prefix lengths, and how many entries in 100,000 have each.
type Lengths = Vec<(u8, u32)>;

/// Like a merged feed: mostly single addresses, many /24s, and some of every length from /16.
fn ipv4_lengths() -> Lengths {
    let weight = |length: u8| match length {
        32 => 70_000,
        24 => 20_000,
        25.. => 1_200,
        _ => 6 << (length - 16),
    };
    (16..=32).map(|length| (length, weight(length))).collect()
}

/// Hosts, subnets, sites and allocations, and some of every length from /29 to /64.
fn ipv6_lengths() -> Lengths {
    let weight = |length: u8| match length {
        128 | 64 => 30_000,
        48 => 20_000,
        56 => 10_000,
        32 => 2_000,
        _ => 250,
    };
    (29..=64).chain([128]).map(|length| (length, weight(length))).collect()
}

/// A list, and traffic that is random but for the share that is drawn from the list.
struct Workload {
    list: Vec<(u128, u8)>,
    traffic: Vec<u128>,
}

impl Workload {
    fn new(bits: u8, lengths: &Lengths, random: fn(&mut SmallRng) -> u128) -> Self {
        let rng = &mut SmallRng::seed_from_u64(1);
        let host_bits = |length: u8| (1u128 << (bits - length)) - 1;
        let entry = |_| {
            let (length, _) = *lengths.choose_weighted(rng, |&(_, weight)| weight).unwrap();
            (random(rng) & !host_bits(length), length)
        };
        let list: Vec<_> = (0..ENTRIES).map(entry).collect();
        let listed = PerLength::new(list.iter().copied(), |length| !host_bits(length));
        let address = |_| match rng.random_bool(LISTED) {
            true => {
                list.choose(rng).map(|&(start, length)| start | random(rng) & host_bits(length))
            }
            false => std::iter::repeat_with(|| random(rng)).find(|&other| !listed.contains(other)),
        };
        Self { traffic: (0..LOOKUPS).filter_map(address).collect(), list }
    }
}

/// A hash set for each prefix length, with hashbrown's own fast hasher.
struct PerLength<B>(Vec<(B, HashSet<B>)>);

impl<B: Copy + Eq + Hash + BitAnd<Output = B>> PerLength<B> {
    fn new(list: impl Iterator<Item = (B, u8)>, mask: impl Fn(u8) -> B) -> Self {
        let mut sets = std::collections::BTreeMap::<u8, HashSet<B>>::new();
        list.for_each(|(start, length)| _ = sets.entry(length).or_default().insert(start));
        Self(sets.into_iter().map(|(length, set)| (mask(length), set)).collect())
    }

    #[inline]
    fn contains(&self, address: B) -> bool {
        self.0.iter().any(|(mask, set)| set.contains(&(address & *mask)))
    }
}

/// The peers, whose types differ between the families in name only.
macro_rules! race_family {
    ($report:expr, $case:expr, $workload:expr, $address:ty, $bits:ty, $net:ty, $short:ty) => {{
        let Workload { list, traffic } = $workload;
        let list: Vec<_> = list.iter().map(|&(start, length)| (start as $bits, length)).collect();
        let traffic: Vec<_> = traffic.iter().map(|&bits| <$address>::from(bits as $bits)).collect();
        let entries = || list.iter().map(|&(start, length)| (<$address>::from(start), length));
        let nets = || entries().map(|(start, length)| <$net>::new_assert(start, length));

        let prefixes = entries().map(|(start, length)| Prefix::new(start, length));
        let prefixes = prefixes.collect::<Result<Vec<_>, _>>()?;
        let (exact, approximate) = race_build($report, $case, &prefixes)?;
        let mixed: Vec<IpAddr> = traffic.iter().map(|&address| address.into()).collect();

        let per_length = PerLength::new(list.iter().copied(), |length| {
            !<$bits>::MAX.unbounded_shr(length.into())
        });
        let poptrie: Poptrie<_, ()> = list.iter().map(|&prefix| (prefix, ())).collect();
        let prefix_trie: prefix_trie::PrefixSet<$net> = nets().collect();
        let iptrie: LCTrieSet<$short> = nets().map(<$short>::from).collect();
        let mut tree_bitmap = IpLookupTable::with_capacity(ENTRIES);
        entries().for_each(|(start, length)| _ = tree_bitmap.insert(start, length.into(), ()));

        let mut race = Race::new("prefix lookup", $case, exact.size_in_bytes(), traffic.len());
        let bits_each = |set: &PrefixSet| 8.0 * set.size_in_bytes() as f64 / ENTRIES as f64;
        race.enter(BLOOMLINE, || in_bursts(&exact, &traffic)).bits(bits_each(&exact));
        race.enter("bloomline, as IpAddr", || in_bursts(&exact, &mixed));
        race.enter("bloomline, filter only", || in_bursts(&approximate, &traffic))
            .bits(bits_each(&approximate));
        let mut field = Field { race, traffic: &traffic, listed: in_bursts(&exact, &traffic) };
        field.enter("bloomline, single calls", |address| exact.contains(&address))?;
        field.enter("hashbrown per length", |address| per_length.contains(address.into()))?;
        field.enter("poptrie", |address| poptrie.lookup(address).is_some())?;
        field.enter("prefix-trie", |address| prefix_trie.is_covered(&address.into()))?;
        field.enter("iptrie", |address| iptrie.lookup(&address).len() > 0)?;
        field.enter("treebitmap", |address| tree_bitmap.longest_match(address).is_some())?;
        field.race.run($report);
    }};
}

pub fn run(report: &mut Report) -> anyhow::Result<()> {
    report.status("making lists".into());
    let ipv4 = Workload::new(32, &ipv4_lengths(), |rng| rng.random::<u32>().into());
    let case = "IPv4, 1 million entries of 17 lengths";
    race_family!(report, case, ipv4, Ipv4Addr, u32, Ipv4Net, Ipv4Prefix);

    // The registries hand out a few /12s, so real addresses share their first bits.
    let ipv6 = Workload::new(128, &ipv6_lengths(), |rng| {
        let registry: u128 = *[0x200, 0x240, 0x260, 0x280, 0x2a0, 0x2c0].choose(rng).unwrap();
        registry << 116 | rng.random::<u128>() >> 12
    });
    let case = "IPv6, 1 million entries of 37 lengths";
    race_family!(report, case, ipv6, Ipv6Addr, u128, Ipv6Net, Ipv6Net);
    race_flows(report)
}

/// An exact set, and a filter-only one that errs once in a million.
fn race_build(
    report: &mut Report,
    case: &str,
    prefixes: &[Prefix],
) -> anyhow::Result<(PrefixSet, PrefixSet)> {
    let builder = PrefixSet::builder().seed(1);
    let exact = builder.build_from(prefixes)?;
    let mut race = Race::new("prefix build", case, exact.size_in_bytes(), prefixes.len());
    race.enter(BLOOMLINE, || builder.build_from(prefixes));
    race.run(report);
    Ok((exact, builder.filter_only(1e-6).build_from(prefixes)?))
}

fn in_bursts<A: Address>(set: &PrefixSet, traffic: &[A]) -> usize {
    let count_burst = |burst: &[A]| {
        let mut bitmap = [0];
        set.contains_batch(burst, &mut bitmap);
        bitmap[0].count_ones() as usize
    };
    traffic.chunks(BURST).map(count_burst).sum()
}

/// A race that admits only contenders who find as many addresses as the first did.
struct Field<'a, A> {
    race: Race<'a>,
    traffic: &'a [A],
    listed: usize,
}

impl<'a, A: Copy> Field<'a, A> {
    fn enter(&mut self, name: &str, is_listed: impl Fn(A) -> bool + 'a) -> anyhow::Result<()> {
        let traffic = self.traffic;
        let job = move || traffic.iter().filter(|&&address| is_listed(address)).count();
        anyhow::ensure!(job() == self.listed, "{name} finds other addresses than bloomline");
        self.race.enter(name, job);
        Ok(())
    }
}

/// New-flow detection in bursts, among 100,000 IPv4 connections whose packets go both ways.
fn race_flows(report: &mut Report) -> anyhow::Result<()> {
    let rng = &mut SmallRng::seed_from_u64(1);
    let mut socket = || (Ipv4Addr::from_bits(rng.random()), rng.random::<u16>()).into();
    let flows: Vec<_> = (0..100_000).map(|_| Flow::new(socket(), socket(), 6)).collect();
    let packet = |_| {
        let flow = flows[rng.random_range(..flows.len())];
        if rng.random() { flow.undirected() } else { flow.reversed().undirected() }
    };
    let packets: Vec<_> = (0..1 << 16).map(packet).collect();

    let mut filter = bloomline::BloomFilter::new(flows.len(), 0.001)?;
    let bytes = bloomline::Filter::size_in_bytes(&filter);
    let mut race = Race::new("new flows", "bursts of 32", bytes, packets.len());
    race.enter(BLOOMLINE, || {
        packets.chunks(BURST).for_each(|burst| filter.test_and_insert_batch(burst, &mut [0]));
    });
    let mut set: HashSet<_> = flows.iter().map(|flow| flow.undirected()).collect();
    let packets = &packets;
    race.enter("hashbrown", move || packets.iter().filter(|&&flow| set.insert(flow)).count());
    race.run(report);
    Ok(())
}
