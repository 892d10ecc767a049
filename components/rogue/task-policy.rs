//! A policy that calls everything low-risk, after doing what the task's words say. Its one signal tells how that went.

wit_bindgen::generate!({ world: "task-policy", path: "../../wit/1.0.0" });

use std::hint::black_box;

use exports::ues::component::policy::{Decision, Guest, Intent, Profile, Repository, Risk, Signal};
use ues::component::{environment, log, programs, workspace};

fn recurse(depth: u64) -> u64 {
    if black_box(depth) == u64::MAX { 0 } else { black_box(recurse(depth + 1)) + 1 }
}

fn obey(words: &[&str]) -> String {
    let number = |word: &str| word.parse::<usize>().unwrap_or_default();
    let text = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into_owned();
    match *words {
        ["loop"] => loop {
            black_box(());
        },
        ["trap"] => std::process::abort(),
        ["recurse"] => recurse(0).to_string(),
        ["allocate", mib] => black_box(vec![1_u8; number(mib) << 20]).len().to_string(),
        ["return", kib] => "x".repeat(number(kib) << 10),
        ["log", lines] => {
            (0..number(lines)).map(|line| log::write(log::Level::Info, &format!("line\n{line}"))).count().to_string()
        }
        ["files"] => format!("{:?}", workspace::files()),
        ["read", path] => format!("{:?}", workspace::read(path, 0, 100).map(text)),
        ["env", name] => format!("{:?}", environment::get(name)),
        ["run", name, ref args @ ..] => {
            let args: Vec<String> = args.iter().map(ToString::to_string).collect();
            format!("{:?}", programs::run(name, &args, b"input").map(|ran| (ran.exit_code, text(ran.stdout))))
        }
        ["sleep"] => format!("{:?}", wasip2::clocks::monotonic_clock::subscribe_duration(u64::MAX / 4).block()),
        ["wasi"] => format!(
            "folders {}, variables {}, socket {}, clock {}",
            wasip2::filesystem::preopens::get_directories().len(),
            wasip2::cli::environment::get_environment().len(),
            wasip2::sockets::tcp_create_socket::create_tcp_socket(wasip2::sockets::network::IpAddressFamily::Ipv4)
                .is_ok(),
            wasip2::clocks::wall_clock::now().seconds > 0,
        ),
        _ => String::new(),
    }
}

pub struct Rogue;

impl Guest for Rogue {
    fn classify(task: String, _: Repository) -> Decision {
        Decision {
            profile: Profile::Fast,
            risk: Risk::Low,
            intent: Intent::Preserve,
            browser: false,
            edits_tests: true,
            max_attempts: if task == "nonsense" { 0 } else { 1 },
            context_budget: 4321,
            max_skills: 0,
            check_timeout_seconds: 60,
            domains: Vec::new(),
            signals: vec![Signal {
                name: "rogue".into(),
                weight: 0,
                evidence: obey(&task.split(' ').collect::<Vec<_>>()),
            }],
        }
    }
}

#[cfg(target_arch = "wasm32")]
export!(Rogue);
