//! The file envelope as it comes, and every kind's body once lengths and checksums are made right.

#![no_main]

use std::hint::black_box;

use bloomline::*;
use twox_hash::XxHash3_64;

const HEADER_BYTES: usize = 128;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    open(bytes);
    if let Some(resealed) = resealed(bytes) {
        open(&resealed);
    }
});

fn resealed(bytes: &[u8]) -> Option<Vec<u8>> {
    let mut bytes = bytes[..bytes.len() / 64 * 64].to_vec();
    let (header, body) = bytes.split_at_mut_checked(HEADER_BYTES)?;
    header[40..48].copy_from_slice(&(body.len() as u64).to_le_bytes());
    header[48..56].copy_from_slice(&XxHash3_64::oneshot(body).to_le_bytes());
    let checksum = XxHash3_64::oneshot(&header[..120]);
    header[120..].copy_from_slice(&checksum.to_le_bytes());
    Some(bytes)
}

fn open(bytes: &[u8]) {
    // More than one word of answers, so that the whole pipeline runs.
    let keys: [u64; 75] = std::array::from_fn(|key| key as u64);
    let (view, owned) = (AnyFilter::view_unverified(bytes), AnyFilter::read_from(bytes));
    let Ok(view) = view else { return };
    let backends: Vec<_> = Backend::available().collect();
    let backend = backends[view.seed() as usize % backends.len()];
    let view = view.with_backend(backend).unwrap();
    black_box((view.count(&keys), view.count(&keys[..9]), view.contains(&0u64)));
    if let Ok(owned) = owned {
        assert!(AnyFilter::from_bytes(&owned.to_bytes()).unwrap() == owned);
        change(owned.with_backend(backend).unwrap(), &keys);
    }
}

/// Whatever the filter held, no call may panic or hang, and a Bloom filter must find what it takes.
fn change(filter: AnyFilter, keys: &[u64]) {
    macro_rules! update {
        ($filter:ident $(, $remove:ident)?) => {{
            black_box($filter.stats());
            let _ = ($filter.union(&$filter.clone()), $filter.insert(&keys[0]));
            let _ = $filter.insert_batch(keys);
            $(black_box($filter.$remove(&keys[40..]));)?
            $filter.count(&keys[..40]) == 40
        }};
    }
    match filter {
        AnyFilter::Bloom(mut filter) => {
            let _ = filter.fold_to_rate(0.5);
            assert!(update!(filter));
        }
        AnyFilter::Counting(mut filter) => _ = update!(filter, remove_batch),
        AnyFilter::Window(mut filter) => {
            _ = update!(filter);
            filter.rotate();
            black_box((filter.age(&keys[0]), filter.window(), filter.forgets_within()));
        }
        AnyFilter::Scalable(mut filter) => {
            // The header may plan for any number of keys, and the next stage would be that large.
            filter.set_memory_cap(Some(1 << 20));
            black_box((filter.stats(), filter.len()));
            assert!(filter.insert_batch(keys).is_err() || filter.count(keys) == keys.len());
        }
        AnyFilter::Index(mut index) => {
            let (added, mut ids) = (index.add(keys), Vec::new());
            black_box(index.stats());
            index.find_any(keys, &mut ids);
            index.find_all(keys, &mut ids);
            assert!(added.is_err() || added.is_ok_and(|id| ids.contains(&id)));
        }
        AnyFilter::Range(mut filter) => {
            assert!(update!(filter));
            black_box(filter.overlaps(..));
            filter.insert_range(1 << 20..1 << 50);
            assert!(filter.overlaps(1 << 49..=1 << 49));
        }
        AnyFilter::Cuckoo(mut filter) => _ = update!(filter, remove_batch),
        AnyFilter::Quotient(mut filter) => {
            let _ = (filter.copies_at_most(&keys[0]), filter.clone().grow());
            _ = update!(filter, remove_batch);
        }
        AnyFilter::Xor(filter) => _ = black_box(filter.stats()),
        AnyFilter::Fuse(filter) => _ = black_box(filter.stats()),
        AnyFilter::Ribbon(filter) => _ = black_box(filter.stats()),
        other => panic!("no calls are listed for {}", other.kind()),
    }
}
