//! The prefix set against the plain model.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use bloomline::*;
use rand::RngExt;
use rand::rngs::SmallRng;
use rand::seq::{IndexedRandom, SliceRandom};

use crate::common::{assert_rate_at_most, bitmap_of, rng};
use crate::reference::prefixes::PrefixList;

fn address(width: u8, bits: u128) -> IpAddr {
    match width {
        32 => Ipv4Addr::from_bits(bits as u32).into(),
        _ => Ipv6Addr::from_bits(bits).into(),
    }
}

/// A list, its model, and the addresses at, beside and near the edges of each prefix.
#[derive(Default)]
struct Case {
    list: Vec<Prefix>,
    model: PrefixList,
    probes: Vec<IpAddr>,
}

impl Case {
    fn add(&mut self, rng: &mut SmallRng, width: u8, bits: u128, length: u8) {
        self.list.push(Prefix::new(address(width, bits), length).unwrap());
        self.model.insert(address(width, bits), length);
        let host = !u128::MAX.unbounded_shl((width - length).into());
        let (first, last) = (bits & !host, bits | host);
        let (inside, near) =
            (first | rng.random::<u128>() & host, bits ^ 1 << rng.random_range(0..width));
        let probes = [first.wrapping_sub(1), first, inside, last, last.wrapping_add(1), near];
        self.probes.extend(probes.map(|bits| address(width, bits)));
    }

    /// Half of the prefixes lie close to the one before, so that they nest, touch and share levels.
    fn add_random(&mut self, rng: &mut SmallRng, width: u8, count: usize, lengths: &[u8]) {
        let mut bits = 0;
        for _ in 0..count {
            let length = *lengths.choose(rng).unwrap();
            bits = match rng.random() {
                true => rng.random(),
                false => bits ^ rng.random_range(0..8u128).unbounded_shl((width - length).into()),
            };
            self.add(rng, width, bits, length);
        }
    }

    fn set(&self, builder: Builder<PrefixOptions>) -> PrefixSet {
        builder.seed(1).build_from(&self.list).unwrap()
    }

    #[track_caller]
    fn assert_exact(&self, set: &PrefixSet) {
        let (mut ipv4, mut ipv6) = (Vec::new(), Vec::new());
        for &probe in &self.probes {
            match probe {
                IpAddr::V4(address) => ipv4.push(address),
                IpAddr::V6(address) => ipv6.push(address),
            }
        }
        assert_answers(set, &self.probes, |address| self.model.contains(address));
        assert_answers(set, &ipv4, |address| self.model.contains(address.into()));
        let numbers: Vec<_> = ipv4.iter().map(|address| address.to_bits()).collect();
        assert_answers(set, &numbers, |bits| self.model.contains(address(32, bits.into())));
        ipv6.extend(ipv4.iter().take(200).map(Ipv4Addr::to_ipv6_mapped));
        assert_answers(set, &ipv6, |address| self.model.contains(address.into()));
    }
}

#[track_caller]
fn assert_answers<A: Address>(set: &PrefixSet, addresses: &[A], model: impl Fn(A) -> bool) {
    let expected: Vec<_> = addresses.iter().map(|&address| model(address)).collect();
    assert!(addresses.iter().map(|address| set.contains(address)).eq(expected.iter().copied()));

    // Bursts of every length up to two words and more, and then all at once.
    let (mut start, mut bitmap) = (0, [u64::MAX; 4]);
    for length in (0..140).cycle() {
        let Some(burst) = addresses.get(start..start + length) else { break };
        set.contains_batch(burst, &mut bitmap);
        let mut wanted = bitmap_of(&expected[start..start + length]);
        wanted.resize(4, 0);
        assert_eq!(bitmap[..], wanted, "a burst of {length}");
        start += length;
    }
    let mut rows = vec![5];
    set.select(addresses, &mut rows);
    assert!(
        rows.iter().map(|&row| row as usize).eq((0..expected.len()).filter(|&row| expected[row]))
    );
    assert_eq!(set.count(addresses), rows.len());

    let mut rows: Vec<u32> = (0..addresses.len() as u32).rev().step_by(3).collect();
    let kept: Vec<u32> = rows.iter().copied().filter(|&row| expected[row as usize]).collect();
    set.refine(addresses, &mut rows);
    assert!(rows == kept, "refine");
}

#[test]
fn lists_of_every_length_are_exact_in_four_probes_on_every_backend() {
    let (rng, mut case) = (&mut rng(1), Case::default());
    case.add_random(rng, 32, 1500, &(13..=32).collect::<Vec<_>>());
    case.add_random(rng, 128, 1500, &(13..=128).collect::<Vec<_>>());
    case.probes.shuffle(rng);
    for backend in Backend::available() {
        let set = case.set(PrefixSet::builder().backend(backend));
        assert!(set.is_exact() && set.ipv4_stats().probes <= 4 && set.ipv6_stats().probes <= 4);
        case.assert_exact(&set);
    }
}

#[test]
fn random_lists_are_exact_whatever_the_filter_lets_through() {
    for seed in 0..60 {
        let (rng, mut case) = (&mut rng(seed), Case::default());
        for width in [32, 128] {
            let lengths: Vec<_> = (0..=seed % 7).map(|_| rng.random_range(0..=width)).collect();
            let count = rng.random_range(0..300) >> rng.random_range(0..8);
            case.add_random(rng, width, count, &lengths);
        }
        let rate = [0.9, 0.004, 1e-9][seed as usize % 3];
        case.assert_exact(&case.set(PrefixSet::builder().false_positive_rate(rate)));
    }
}

#[test]
fn every_size_of_table_finds_the_ends_of_the_address_space() {
    for count in (0..20).chain(120..135).chain(2045..2050) {
        let (rng, mut case) = (&mut rng(0), Case::default());
        for width in [32, 128] {
            (0..count).for_each(|n| case.add(rng, width, 2 * n + count % 2, width));
            case.add(rng, width, u128::MAX - count % 3, width);
        }
        case.assert_exact(&case.set(PrefixSet::builder().false_positive_rate(0.9)));
    }
}

#[test]
fn an_ipv6_prefix_over_the_mapped_block_does_not_match_ipv4() {
    let address = Ipv4Addr::new(192, 0, 2, 1);
    for bogon in ["::/0", "::/8", "::ffff:0:0/96"] {
        let set = PrefixSet::builder().seed(1).build_from(bogon.parse::<Prefix>()).unwrap();
        assert!(!set.contains(&address) && set.contains(&address.to_ipv6_mapped()));
        assert_eq!(set.count(&[IpAddr::V4(address), address.to_ipv6_mapped().into()]), 1);
    }
    let set = PrefixSet::builder().seed(1).build_from([address.to_ipv6_mapped()]).unwrap();
    assert!(set.contains(&address));
}

#[test]
fn filter_only_misses_nothing_and_meets_its_rate_even_beside_listed_prefixes() {
    let every_length = |width| (20..=width).collect();
    for (width, lengths) in
        [(32, vec![32]), (32, vec![24, 32]), (32, every_length(32)), (128, every_length(128))]
    {
        let (rng, mut case) = (&mut rng(2), Case::default());
        case.add_random(rng, width, 8000, &lengths);
        let set = case.set(PrefixSet::builder().filter_only(0.001));
        assert!(!set.is_exact());
        assert!(set.size_in_bytes() < case.set(PrefixSet::builder()).size_in_bytes());

        case.probes.sort();
        case.probes.dedup();
        let (listed, others): (Vec<IpAddr>, Vec<_>) =
            case.probes.iter().partition(|&&address| case.model.contains(address));
        assert_eq!(set.count(&listed), listed.len());
        assert!(listed.iter().all(|address| set.contains(address)));
        assert_rate_at_most(set.count(&others), others.len(), 0.001, &lengths);
    }
}

#[test]
fn memory_follows_the_entries_and_not_the_addresses_that_they_cover() {
    let (rng, mut case) = (&mut rng(3), Case::default());
    case.add_random(rng, 128, 50_000, &(24..=128).collect::<Vec<_>>());
    case.add(rng, 128, 0, 3);
    let stats = case.set(PrefixSet::builder()).ipv6_stats();
    assert!(stats.filter_bytes < 20 * stats.prefixes as u64, "{stats:?}");
    assert!(stats.confirmation_bytes < 35 * stats.prefixes as u64, "{stats:?}");

    case.add_random(rng, 32, 50_000, &[32]);
    let budget = case.set(PrefixSet::builder().filter_only(0.001).bytes(300_000));
    assert!((280_000..=300_000).contains(&budget.size_in_bytes()), "{budget:?}");

    let mut lopsided =
        Vec::from_iter((0..50_000).map(|n| std::net::Ipv4Addr::from_bits(n << 8).into()));
    lopsided.push("2001:db8::1".parse::<Prefix>().unwrap());
    assert!(PrefixSet::builder().seed(1).bytes(100_000).build_from(lopsided).is_ok());
}

#[test]
fn an_empty_set_holds_nothing_and_a_bad_rate_is_still_an_error() {
    let nothing: [Prefix; 0] = [];
    let set = PrefixSet::builder().seed(1).build_from(nothing).unwrap();
    assert_eq!((set.count(&[0, u32::MAX]), set.size_in_bytes()), (0, 0));
    assert!(PrefixSet::builder().seed(1).false_positive_rate(0.0).build_from(nothing).is_err());
}

#[test]
#[ignore = "needs BLOOMLINE_TEST_DATA"]
fn a_real_blocklist_is_exact_beside_its_addresses() {
    let folder = std::env::var("BLOOMLINE_TEST_DATA").expect("BLOOMLINE_TEST_DATA is not set");
    let feed = std::fs::read_to_string(format!("{folder}/blocklist/ipsum.txt")).unwrap();
    let (rng, mut case) = (&mut rng(4), Case::default());
    for line in feed.lines().filter(|line| !line.starts_with('#')) {
        let address: Ipv4Addr = line.split('\t').next().unwrap().parse().unwrap();
        case.add(rng, 32, address.to_bits().into(), 32);
    }
    let set = case.set(PrefixSet::builder());
    assert_eq!((set.ipv4_stats().prefixes, set.ipv4_stats().probes), (120_430, 1));
    case.probes.truncate(60_000);
    assert_answers(&set, &case.probes, |address| case.model.contains(address));
}
