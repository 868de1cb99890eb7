//! What only the cuckoo filter does.

use bloomline::*;

use crate::common::*;
use crate::dynamic::{Copies, Modelled};
use crate::reference::cuckoo::Cuckoo;

impl Modelled for CuckooFilter {
    fn namer(&self) -> Box<dyn Fn(u64) -> u128> {
        let model = Cuckoo::read(&self.to_bytes());
        Box::new(move |key| model.name_of(key))
    }

    fn assert_holds(&self, model: &Copies) {
        assert!(Cuckoo::read(&self.to_bytes()).copies == *model);
    }
}

#[test]
fn a_ninth_copy_is_refused_by_name() {
    let mut filter = CuckooFilter::builder(1_000).seed(1).build().unwrap();
    filter.insert_batch(&random_keys(1, 500)).unwrap();
    let error = filter.insert_batch(&["again"; 300]).unwrap_err();
    assert!(matches!(error, Error::TooManyCopies { accepted: 8, .. }));
    assert!(error.to_string().contains("8 copies"));
    assert_eq!(filter.remove_batch(&["again"; 7]), 7);
    assert_eq!((filter.copies_at_most("again"), filter.count(&random_keys(1, 500))), (1, 500));
}

#[test]
fn any_size_runs_at_a_load_of_95_percent() {
    for count in [50_000, 65_537, 99_999] {
        let filter = CuckooFilter::builder(0).seed(1).build_from(&random_keys(1, count)).unwrap();
        assert!((0.949..=0.95).contains(&filter.stats().load));
    }
}

#[test]
fn a_build_counts_the_keys_before_a_ninth_copy() {
    let keys = [random_keys(1, 20_000), vec![7; 9]].concat();
    let built = CuckooFilter::builder(30_000).seed(1).build_from(&keys);
    assert!(matches!(built, Err(Error::TooManyCopies { accepted: 20_008, .. })));
}

#[test]
fn a_rate_past_the_widest_fingerprint_names_the_lowest() {
    let Err(Error::RateTooLow { floor, .. }) = CuckooFilter::new(1_000, 1e-15) else { panic!() };
    assert!((2e-14..3e-14).contains(&floor) && CuckooFilter::new(1_000, 1.01 * floor).is_ok());
}
