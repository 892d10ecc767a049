use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::text::clip;
use crate::{Digest, Problem};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct EvidenceRef(pub Digest);

impl fmt::Display for EvidenceRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "evidence:sha256:{}", self.0)
    }
}

impl FromStr for EvidenceRef {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        let lower = text.trim().to_ascii_lowercase();
        lower.trim_start_matches("evidence:").trim_start_matches("sha256:").parse().map(Self).map_err(|_| {
            let message = format!("`{}` is not an evidence ref", clip(text, 100));
            Problem::new("bad-ref", message, "a ref is `evidence:sha256:` and 64 hex digits")
        })
    }
}

impl From<EvidenceRef> for String {
    fn from(evidence: EvidenceRef) -> Self {
        evidence.to_string()
    }
}

impl TryFrom<String> for EvidenceRef {
    type Error = Problem;

    fn try_from(text: String) -> Result<Self, Problem> {
        text.parse()
    }
}
