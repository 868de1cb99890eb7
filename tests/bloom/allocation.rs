//! Batch calls and the planner allocate nothing.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use bloomline::*;

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: it only counts, and leaves the work to the system allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn batch_calls_and_plans_do_not_allocate() {
    let numbers: Vec<u64> = (0..40_000).collect();
    let texts: Vec<String> = numbers.iter().map(u64::to_string).collect();
    let (mut bitmap, mut rows) = (vec![0; 625], Vec::with_capacity(numbers.len()));
    for rate in [0.01, 1e-7] {
        let before_building = ALLOCATIONS.get();
        let mut filter = BloomFilter::new(100_000, rate).unwrap();
        let before = ALLOCATIONS.get();
        assert!(before > before_building);

        filter.insert_batch(&numbers);
        filter.contains_batch(&texts, &mut bitmap);
        filter.test_and_insert_batch(&texts, &mut bitmap);
        filter.extend(&texts);
        filter.select(&numbers, &mut rows);
        filter.refine(&texts, &mut rows);
        assert_eq!(filter.count(&texts), rows.len());
        assert!(Planner::new().keys(1 << 33).false_positive_rate(rate).plan().is_ok());
        assert_eq!(ALLOCATIONS.get(), before);
    }
}

#[test]
fn bursts_of_packets_and_parquet_batches_do_not_allocate() {
    use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

    let address = |n: u32| match n % 2 {
        0 => IpAddr::from(Ipv4Addr::from_bits(n)),
        _ => Ipv6Addr::from_bits(n.into()).into(),
    };
    let addresses: Vec<_> = (0..1000).map(address).collect();
    let flow =
        |&address: &IpAddr| Flow::new((address, 1).into(), (address, 2).into(), 6).undirected();
    let list = PrefixSet::from_prefixes(&addresses[..100]).unwrap();
    let (mut flows, mut column) =
        (BloomFilter::new(1000, 0.01).unwrap(), ParquetFilter::new(1000, 0.01).unwrap());
    let (mut bitmap, mut rows) = ([0; 16], Vec::with_capacity(addresses.len()));

    let before = ALLOCATIONS.get();
    list.contains_batch(&addresses, &mut bitmap);
    list.select(&addresses, &mut rows);
    flows.test_and_insert_batch(&KeysBy::new(&addresses, flow), &mut bitmap);
    column.insert_batch(&rows);
    assert_eq!(column.count(&rows), 100);
    assert_eq!(ALLOCATIONS.get(), before);
}
