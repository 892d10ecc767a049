#![no_main]

use ues_agents::{blocks, reply, rescue};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let tools = ["read", "bash", "edit", "write"].map(String::from);
    reply::verdict(text);
    reply::without_verdict(text);
    reply::blocked(text);
    blocks::all(text, true);
    blocks::document(text);
    rescue::mended(text, Vec::new(), &tools);
    rescue::looks_like_call(text, &tools);
});
