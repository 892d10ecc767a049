//! A role is a file under `agents/`: its tools in TOML front matter, and a prompt for each mode.

use std::collections::HashMap;

use anyhow::{Context, Result};
use serde::Deserialize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Role {
    Executor,
    Debugger,
    Verifier,
}

impl Role {
    pub fn name(self) -> &'static str {
        match self {
            Self::Executor => "executor",
            Self::Debugger => "debugger",
            Self::Verifier => "verifier",
        }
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
}

impl Mode {
    fn heading(self) -> &'static str {
        match self {
            Self::Agent => "agent",
            Self::Direct => "direct",
            Self::Answer => "answer",
            Self::DirectAnswer => "direct-answer",
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FrontMatter {
    tools: Vec<String>,
    writes: bool,
}

pub struct Roles(HashMap<String, (FrontMatter, HashMap<String, String>)>);

impl Roles {
    /// `files` pairs each role's name with the text of its file.
    pub fn parse(files: &[(&str, &str)]) -> Result<Self> {
        let parse = |text: &str| {
            let text = text.replace("\r\n", "\n");
            let (front, body) =
                text.strip_prefix("+++").and_then(|rest| rest.split_once("+++")).context("it has no front matter")?;
            let sections = body.split("\n## ").skip(1).filter_map(|section| section.split_once('\n'));
            anyhow::Ok((
                toml::from_str(front)?,
                sections.map(|(heading, prompt)| (heading.to_owned(), prompt.trim().to_owned())).collect(),
            ))
        };
        let roles = files.iter().map(|(name, text)| {
            Ok((name.to_string(), parse(text).with_context(|| format!("the role {name} is invalid"))?))
        });
        roles.collect::<Result<_>>().map(Self)
    }

    /// Whether the role may change files in this mode.
    pub fn writes(&self, role: Role, mode: Mode) -> bool {
        mode == Mode::Agent && self.0.get(role.name()).is_some_and(|(front, _)| front.writes)
    }

    /// The system prompt and the tools of a role.
    pub(crate) fn cast(&self, role: Role, mode: Mode) -> Result<(String, Vec<String>)> {
        let (front, prompts) = self.0.get(role.name()).with_context(|| format!("there is no role {}", role.name()))?;
        let prompt = prompts
            .get(mode.heading())
            .with_context(|| format!("the role {} has no {} prompt", role.name(), mode.heading()))?;
        let allowed = |tool: &&String| match mode {
            Mode::Direct | Mode::DirectAnswer => false,
            Mode::Agent | Mode::Answer => {
                self.writes(role, mode) || !matches!(tool.as_str(), "edit" | "write" | "ues_code_edit")
            }
        };
        Ok((format!("UES role: {}\n{prompt}", role.name()), front.tools.iter().filter(allowed).cloned().collect()))
    }
}
