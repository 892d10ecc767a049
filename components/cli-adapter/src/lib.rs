//! Offers the output compactors that people install as programs. Granting one's program is what enables it.

wit_bindgen::generate!({ world: "capability-provider", path: "../../wit/1.0.0" });

use exports::ues::component::provider::{
    Capability, CostClass, Failure, Guest, Health, LatencyClass, Offer, Request, Response,
};
use ues::component::access::Refusal;
use ues::component::programs;

struct Tool {
    id: &'static str,
    quality: u8,
    latency: LatencyClass,
    /// A command that succeeds when the tool is the one that we mean.
    probe: &'static [&'static str],
    /// A command from standard input to standard output.
    compact: &'static [&'static str],
}

const HAS_HEADROOM: &str = "import importlib.util as u; assert u.find_spec('headroom'), 'python3 has no headroom'";
/// Headroom's own command is a proxy, and reads no standard input.
const HEADROOM: &str = "import sys; from headroom.transforms.log_compressor import LogCompressor as C; \
    print(C().compress(sys.stdin.read()).compressed)";

// `-I` keeps the project's own modules out of Python's path.
const TOOLS: [Tool; 3] = [
    // Another program is called rtk too, and has no `pipe`.
    Tool {
        id: "rtk",
        quality: 75,
        latency: LatencyClass::Fast,
        probe: &["rtk", "pipe", "--help"],
        compact: &["rtk", "pipe"],
    },
    Tool {
        id: "caveman",
        quality: 60,
        latency: LatencyClass::Medium,
        probe: &["caveman", "--version"],
        compact: &["caveman", "compress"],
    },
    Tool {
        id: "headroom",
        quality: 60,
        latency: LatencyClass::Slow,
        probe: &["python3", "-I", "-c", HAS_HEADROOM],
        compact: &["python3", "-I", "-c", HEADROOM],
    },
];

fn run(command: &[&str], input: &str) -> Result<String, Failure> {
    let args: Vec<String> = command[1..].iter().map(ToString::to_string).collect();
    let finished = programs::run(command[0], &args, input.as_bytes()).map_err(|refusal| match refusal {
        Refusal::Failed(why) => Failure::Transient(why),
        Refusal::Denied(why) => Failure::Failed(why),
        Refusal::NotFound => Failure::Failed(format!("{} is not installed", command[0])),
    })?;
    if finished.exit_code != 0 {
        let said = String::from_utf8_lossy(&finished.stderr);
        let said = said.lines().rfind(|line| !line.trim().is_empty()).unwrap_or_default();
        return Err(Failure::Failed(format!("{} exited with {}: {said}", command[0], finished.exit_code)));
    }
    Ok(String::from_utf8_lossy(&finished.stdout).trim_end().to_owned())
}

fn tool(id: &str) -> Result<&'static Tool, Failure> {
    TOOLS.iter().find(|tool| tool.id == id).ok_or(Failure::Declined)
}

pub struct Adapter;

impl Guest for Adapter {
    fn offers() -> Vec<Offer> {
        let offer = |tool: &Tool| {
            let mut programs = vec![tool.id.to_owned(), tool.compact[0].to_owned()];
            programs.dedup();
            // Above the host's own, since a user who has granted it wants it used.
            let (capability, priority, cost) = (Capability::OutputCompaction, 70, CostClass::Free);
            Offer {
                id: tool.id.into(),
                capability,
                priority,
                quality: tool.quality,
                cost,
                latency: tool.latency,
                programs,
            }
        };
        TOOLS.iter().map(offer).collect()
    }

    fn probe(id: String) -> Health {
        match tool(&id).and_then(|tool| run(tool.probe, "")) {
            Ok(_) => Health::Healthy,
            Err(Failure::Transient(why) | Failure::Failed(why)) => Health::Unavailable(why),
            Err(Failure::Declined) => Health::Unavailable("there is no such offer".into()),
        }
    }

    fn serve(id: String, request: Request) -> Result<Response, Failure> {
        let Request::Compact(request) = request else { return Err(Failure::Declined) };
        // These tools take no budget, and pass on what they do not know. Cutting that could lose the failure.
        match run(tool(&id)?.compact, &request.text)? {
            text if text.is_empty() || text.len() > request.max_bytes as usize => Err(Failure::Declined),
            text => Ok(Response::Compact(text)),
        }
    }
}

#[cfg(target_arch = "wasm32")]
export!(Adapter);
