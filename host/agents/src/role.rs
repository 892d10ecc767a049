//! A role is a file under `agents/`: its tools and tier in TOML front matter, and a prompt for each mode.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Result, anyhow, ensure};
use serde::{Deserialize, Serialize};
use ues_core::{Problem, text};
use ues_workspace::files;

use crate::routing::Tier;
use crate::worker::TOOLS;

/// Limit: Input | Your override of a role | {bytes} | Refused
const MAX_OVERRIDE_BYTES: u64 = 64 << 10;
const WRITING_TOOLS: [&str; 3] = ["edit", "write", "ues_code_edit"];

macro_rules! roles {
    ($($role:ident $name:literal,)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[serde(rename_all = "kebab-case", try_from = "String")]
        pub enum Role { $($role,)* }

        impl Role {
            pub const ALL: [Self; 12] = [$(Self::$role,)*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$role => $name,)* }
            }
        }
    };
}

roles! {
    Architect "architect",
    CodebaseMapper "codebase-mapper",
    Critic "critic",
    Debugger "debugger",
    Executor "executor",
    IntegrationVerifier "integration-verifier",
    MergeArbiter "merge-arbiter",
    PlanChecker "plan-checker",
    Researcher "researcher",
    Reviewer "reviewer",
    Verifier "verifier",
    VisualVerifier "visual-verifier",
}

impl FromStr for Role {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let name = text.trim().to_lowercase().replace('_', "-");
        let known = Self::ALL.into_iter().find(|role| role.name() == name.trim_start_matches("ues-"));
        known.ok_or_else(|| {
            format!("`{}` is no role; they are {}", text::clip(text, 60), Self::ALL.map(Self::name).join(", "))
        })
    }
}

impl TryFrom<String> for Role {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Agent,
    /// Without tools.
    Direct,
    /// On a question, with the tools that change nothing.
    Answer,
    DirectAnswer,
    /// Without tools, to write a file that does not exist yet.
    DirectNew,
}

impl Mode {
    const ALL: [Self; 5] = [Self::Agent, Self::Direct, Self::Answer, Self::DirectAnswer, Self::DirectNew];

    /// Its own heading, and the one that stands in where a role's file lacks it.
    fn headings(self) -> [&'static str; 2] {
        match self {
            Self::Agent => ["agent"; 2],
            Self::Direct => ["direct"; 2],
            Self::Answer => ["answer", "agent"],
            Self::DirectAnswer => ["direct-answer", "direct"],
            Self::DirectNew => ["direct-new", "direct"],
        }
    }

    pub fn has_tools(self) -> bool {
        matches!(self, Self::Agent | Self::Answer)
    }
}

/// What a file says. A user's may leave out any of it.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Sheet {
    tools: Option<Vec<String>>,
    tier: Option<Tier>,
    #[serde(skip)]
    prompts: HashMap<String, String>,
}

impl Sheet {
    fn parse(text: &str) -> Result<Self> {
        let text = text.replace("\r\n", "\n");
        let parts = text
            .trim_start()
            .strip_prefix("+++")
            .map(|rest| rest.split_once("\n+++").context("its front matter has no closing `+++`"));
        let (front, body) = parts.transpose()?.unwrap_or(("", &text));
        let mut sheet: Self = toml::from_str(front).map_err(|error| anyhow!("{}", error.message()))?;
        let mut heading = "agent";
        for line in body.lines() {
            match Mode::ALL
                .iter()
                .map(|mode| mode.headings()[0])
                .find(|name| line.trim_end().eq_ignore_ascii_case(&format!("## {name}")))
            {
                Some(name) => heading = name,
                None => sheet.prompts.entry(heading.into()).or_default().extend([line, "\n"]),
            }
        }
        sheet.prompts.retain(|_, prompt| !prompt.trim().is_empty());
        let unknown = sheet.tools.iter().flatten().find(|tool| !TOOLS.contains(&tool.as_str()));
        ensure!(
            unknown.is_none(),
            "`{}` is none of the tools {}",
            unknown.map_or("", String::as_str),
            TOOLS.join(", ")
        );
        Ok(sheet)
    }

    fn writes(&self) -> bool {
        self.tools.iter().flatten().any(|tool| WRITING_TOOLS.contains(&tool.as_str()))
    }

    fn overridden_by(&mut self, path: &Path) -> Result<()> {
        let own = Self::parse(&files::read_text(path, MAX_OVERRIDE_BYTES)?)?;
        ensure!(self.writes() || !own.writes(), "this role only reads, so it cannot have a tool that writes");
        (self.tools, self.tier) = (own.tools.or(self.tools.take()), own.tier.or(self.tier));
        self.prompts.extend(own.prompts);
        Ok(())
    }
}

pub struct Roles(HashMap<Role, Sheet>);

impl Roles {
    /// `built_in` pairs each role's name with the text of its file. A file of that name in `folder` overrides it.
    pub fn load(built_in: &[(&str, &str)], folder: &Path) -> Result<Self> {
        let own: Vec<PathBuf> = ues_workspace::files::entries(folder);
        let load = |(name, text): &(&str, &str)| {
            let (role, mut sheet) = (name.parse::<Role>().map_err(anyhow::Error::msg)?, Sheet::parse(text)?);
            let is_its = |path: &&PathBuf| {
                path.extension().is_some_and(|it| it.eq_ignore_ascii_case("md"))
                    && path.file_stem().and_then(|stem| stem.to_str()?.parse().ok()) == Some(role)
            };
            if let Some(path) = own.iter().find(is_its) {
                let invalid = |error| {
                    Problem::new(
                        "bad-config",
                        format!("{} is invalid: {error:#}", path.display()),
                        "correct it, or remove it",
                    )
                };
                sheet.overridden_by(path).map_err(invalid)?;
            }
            Ok((role, sheet))
        };
        built_in.iter().map(load).collect::<Result<_>>().map(Self)
    }

    pub fn tier(&self, role: Role) -> Tier {
        self.0.get(&role).and_then(|sheet| sheet.tier).unwrap_or(Tier::Standard)
    }

    /// Whether the role may change files in this mode.
    pub fn writes(&self, role: Role, mode: Mode) -> bool {
        mode == Mode::Agent && matches!(role, Role::Executor | Role::MergeArbiter)
    }

    /// The system prompt and the tools of a role.
    pub(crate) fn cast(&self, role: Role, mode: Mode) -> Result<(String, Vec<String>)> {
        let sheet = self.0.get(&role).with_context(|| format!("there is no role {}", role.name()))?;
        let prompt = mode.headings().iter().find_map(|heading| sheet.prompts.get(*heading));
        let prompt =
            prompt.with_context(|| format!("the role {} has no {} prompt", role.name(), mode.headings()[0]))?;
        let allowed =
            |tool: &&String| mode.has_tools() && (self.writes(role, mode) || !WRITING_TOOLS.contains(&tool.as_str()));
        Ok((
            format!("UES role: {}\n{}", role.name(), prompt.trim()),
            sheet.tools.iter().flatten().filter(allowed).cloned().collect(),
        ))
    }
}
