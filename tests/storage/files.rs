//! Every way out, and back in.

use std::fs;
use std::io::{self, Read};

use bloomline::*;

use crate::common::*;
use crate::sample;

#[test]
fn bytes_streams_and_files_round_trip() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("filter");
    // The last is large enough for a stream's buffer to grow twice.
    for filter in
        [sample(0), sample(1000), BloomFilter::builder(1).bytes(9 << 20).build_from(&[1]).unwrap()]
    {
        let bytes = filter.to_bytes();
        assert_eq!(bytes.len(), filter.serialized_size());
        let mut streamed = Vec::new();
        filter.write_to(&mut streamed).unwrap();
        filter.save(&path).unwrap();
        assert!(streamed == bytes && fs::read(&path).unwrap() == bytes);
        let opened = [
            BloomFilter::from_bytes(&bytes),
            BloomFilter::read_from(&bytes[..]),
            BloomFilter::load(&path),
        ];
        for copy in opened.map(Result::unwrap) {
            assert!(copy == filter && copy.to_bytes() == bytes);
        }
    }
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn a_stream_may_stutter_and_hold_several_filters() {
    struct Stuttering<'a>(&'a [u8], bool);
    impl Read for Stuttering<'_> {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            self.1 = !self.1;
            if self.1 {
                Err(io::ErrorKind::Interrupted.into())
            } else {
                (&mut self.0).take(7).read(buffer)
            }
        }
    }
    let both = [sample(10).to_bytes(), sample(500).to_bytes()].concat();
    let mut stream = Stuttering(&both, false);
    assert_eq!(BloomFilter::read_from(&mut stream).unwrap(), sample(10));
    assert_eq!(BloomFilter::read_from(&mut stream).unwrap(), sample(500));
    assert!(matches!(sample(10).write_to(&mut [0; 150][..]), Err(Error::Io(_))));
}

#[test]
fn a_stream_that_fails_gives_its_own_error() {
    struct Broken;
    impl Read for Broken {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::Error::other("the cable is cut"))
        }
    }
    let error = BloomFilter::read_from(sample(500).to_bytes()[..200].chain(Broken)).unwrap_err();
    assert!(error.to_string().contains("the cable is cut"), "{error}");
}

/// Beyond the cache, both of the lines that a block then spans are prefetched.
#[test]
fn a_large_view_works_at_an_odd_address() {
    let keys = random_keys(1, 2_000);
    let filter = BloomFilter::builder(1).bytes(6 << 20).k(8).seed(1).build_from(&keys[..1_000]);
    let buffer = [&[0][..], &filter.unwrap().to_bytes()].concat();
    let held: Vec<bool> = (0..2_000).map(|row| row < 1_000).collect();
    assert_answers(&BloomFilter::view(&buffer[1..]).unwrap(), &keys, &held);
}

#[test]
fn views_work_at_every_offset_without_copying() {
    let (filter, keys) = (sample(300), (150..450).collect::<Vec<u64>>());
    let expected: Vec<bool> = keys.iter().map(|key| filter.contains(key)).collect();
    for offset in 0..64 {
        let buffer = [&vec![0; offset][..], &filter.to_bytes(), b"more of the file"].concat();
        let bytes = &buffer[offset..][..filter.serialized_size()];
        assert_eq!(BloomFilter::from_bytes(bytes).unwrap(), filter);
        for backend in Backend::available() {
            let view = BloomFilter::view(bytes).unwrap().with_backend(backend).unwrap();
            assert_eq!(view.as_bytes().as_ptr(), bytes[128..].as_ptr());
            assert_answers(&view, &keys, &expected);
            assert_eq!((view.stats(), &view.to_owned_filter().unwrap()), (filter.stats(), &filter));
        }
    }
}

#[test]
fn only_the_explicit_call_skips_the_checksum() {
    let mut bytes = sample(100).to_bytes();
    bytes[130] ^= 1;
    assert!(BloomFilter::view(&bytes).is_err() && BloomFilter::view_unverified(&bytes).is_ok());
    assert!(BloomFilter::view_unverified(&bytes[..192]).is_err());
}

#[test]
#[cfg(all(feature = "mmap", unix))]
fn a_mapped_file_outlives_its_replacement() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("filter");
    sample(5000).save(&path).unwrap();
    // SAFETY: the file is only ever replaced.
    let mapped = unsafe { [BloomFilter::map(&path), BloomFilter::map_unverified(&path)] };
    sample(1).save(&path).unwrap();
    for mapped in mapped.map(Result::unwrap) {
        assert_eq!(mapped, sample(5000));
        assert!(mapped.as_bytes().as_ptr().addr().is_multiple_of(64));
        assert_answers(&mapped, &(0..5000).collect::<Vec<u32>>(), &[true; 5000]);
    }
}

#[test]
#[cfg(unix)]
fn saving_keeps_permissions_and_links_and_spares_other_things() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = tempfile::tempdir().unwrap();
    let [real, link, plain] = ["real", "link", "plain"].map(|name| folder.path().join(name));
    let mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    symlink("real", &link).unwrap();
    sample(1).save(&link).unwrap();
    fs::write(&plain, "").unwrap();
    assert_eq!(mode(&real), mode(&plain));

    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    sample(100).save(&link).unwrap();
    assert!(link.is_symlink() && mode(&real) == 0o640);
    assert_eq!(BloomFilter::load(&real).unwrap(), sample(100));

    assert!(sample(1).save(&folder).unwrap_err().to_string().contains("not a regular file"));
    assert!(matches!(sample(1).save(folder.path().join("no/such/folder")), Err(Error::Io(_))));
    assert!(matches!(BloomFilter::load(folder.path().join("absent")), Err(Error::Io(_))));
}

#[test]
#[cfg(feature = "serde")]
fn serde_carries_the_stored_form() {
    let json = serde_json::to_string(&sample(100)).unwrap();
    assert_eq!(serde_json::from_str::<BloomFilter>(&json).unwrap(), sample(100));
    let error = serde_json::from_str::<BloomFilter>("[1, 2, 3]").unwrap_err();
    assert!(error.to_string().contains("not a bloomline filter"), "{error}");
}
