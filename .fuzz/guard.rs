#![no_main]

use std::path::Path;

use ues_workspace::guard::{Caller, judge};

libfuzzer_sys::fuzz_target!(|command: &str| {
    let root = Path::new("/no/such/project");
    judge(command, &ues_workspace::view::Paths::real(root), root, Caller::Child);
});
