//! Live files, through several handles in one process.

use std::fs;
use std::os::unix::fs::MetadataExt;

use bloomline::*;

use crate::common::*;

#[test]
fn attachers_share_the_keys_and_take_the_seed() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("live");
    let builder = BloomFilter::builder(100_000).seed(1).key_type(KeyType::Integer);
    let keys = random_keys(1, 1000);
    let first = builder.open_or_create(&path).unwrap();
    let metadata = fs::metadata(&path).unwrap();
    assert!(metadata.blocks() * 512 >= metadata.len(), "the space is reserved");
    first.insert_batch(&keys[..500]);

    let reader = SharedBloomFilter::open_read_only(&path).unwrap();
    let second = builder.clone().seed(2).backend(Backend::Scalar).open_or_create(&path).unwrap();
    assert_eq!((second.seed(), second.backend()), (1, Backend::Scalar));
    second.insert_batch(&keys[500..]);
    second.flush_async().and(second.flush()).unwrap();
    assert_answers(&reader, &keys, &[true; 1000]);
    assert_eq!(reader.snapshot().unwrap(), builder.build_from(&keys).unwrap());

    SharedBloomFilter::open(&path).unwrap().clear();
    assert_eq!(first.count(&keys), 0);
}

#[test]
fn another_shape_or_file_is_an_error_and_is_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let [live, plain, text] = ["live", "plain", "text"].map(|name| folder.path().join(name));
    let builder = BloomFilter::builder(1000).key_type(KeyType::Text);
    let filter = builder.open_or_create(&live).unwrap();
    filter.insert("key");
    filter.save_snapshot(&plain).unwrap();
    assert!(filter.save_snapshot(&live).is_err());
    assert!(BloomFilter::load(&plain).unwrap().contains("key"));
    fs::write(&text, "notes").unwrap();

    for (result, cause) in [
        (SharedBloomFilter::open_or_create(&live, 2000, 0.01), "block count differs"),
        (SharedBloomFilter::open_or_create(&live, 1000, 0.1), "k differs"),
        (builder.clone().key_type(KeyType::Float).open_or_create(&live), "key type differs"),
        (builder.open_or_create(&plain), "of kind bloom, not shared bloom"),
        (builder.open_or_create(&text), "not a bloomline filter"),
        (SharedBloomFilter::open(folder.path().join("absent")), "No such file"),
    ] {
        let error = result.unwrap_err().to_string();
        assert!(error.contains(cause), "{error:?} should say {cause:?}");
    }
    assert!(filter.contains("key") && fs::read(&text).unwrap() == b"notes");

    let bytes = fs::read(&live).unwrap();
    assert!(matches!(BloomFilter::view_unverified(&bytes), Err(Error::WrongKind { .. })));
    fs::write(&text, &bytes[..bytes.len() - 64]).unwrap();
    assert!(matches!(SharedBloomFilter::open(&text), Err(Error::Truncated { .. })));
}

#[test]
fn reset_leaves_old_handles_working_but_stale() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("live");
    let mut resetter = SharedBloomFilter::open_or_create(&path, 1000, 1e-9).unwrap();
    let mut old = SharedBloomFilter::open_read_only(&path).unwrap();
    resetter.insert("before");
    assert!(!old.is_stale().unwrap());

    resetter.reset().unwrap();
    resetter.insert("after");
    assert!(!resetter.is_stale().unwrap() && !resetter.contains("before"));
    assert!(old.is_stale().unwrap() && old.contains("before") && !old.contains("after"));
    assert!(old.save_snapshot(&path).is_err());
    old.reopen().unwrap();
    assert!(!old.is_stale().unwrap() && old.contains("after"));

    fs::remove_file(&path).unwrap();
    assert!(old.is_stale().unwrap() && old.reopen().is_err() && old.contains("after"));

    // A stale handle resets the file that is there now, whatever its shape.
    let larger = SharedBloomFilter::open_or_create(&path, 50_000, 0.01).unwrap();
    resetter.reset().unwrap();
    assert!(larger.is_stale().unwrap() && resetter.size_in_bytes() == larger.size_in_bytes());
}
