#![no_main]

use ues_api::plan::workflow::Options;
use ues_api::plan::{Plan, from_reply};
use ues_core::RepoPath;

libfuzzer_sys::fuzz_target!(|text: &str| {
    for plan in [Plan::parse(text), from_reply(text, "goal", &RepoPath::default())].into_iter().flatten() {
        let analysis = plan.analysis();
        assert_eq!(analysis.safe_waves.concat().len(), plan.tasks.len(), "each task is in one wave");
        plan.workflow(Options::DEFAULT);
    }
});
