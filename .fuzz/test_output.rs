#![no_main]

libfuzzer_sys::fuzz_target!(|output: &str| ues_lang::runners::read_in_every_format(output));
