//! Walks a POSIX shell script in the order in which it runs.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use tree_sitter::{Node, ParseOptions, Parser, Tree};

use super::call::{Call, Input, Word};
use super::{Caller, Judged, Kind, Risk, Shell, risk, windows};

const MAX_NESTING: u32 = 100;

/// `None` for a script with a syntax error.
pub fn parse(text: &str) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    let deadline = Instant::now() + Duration::from_secs(2);
    let mut in_time =
        |_: &_| if Instant::now() < deadline { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
    let options = ParseOptions::new().progress_callback(&mut in_time);
    let mut read = |offset: usize, _| text.as_bytes().get(offset..).unwrap_or_default();
    parser.parse_with_options(&mut read, None, Some(options)).filter(|tree| !tree.root_node().has_error())
}

/// With `skip_windows`, the calls that the Windows reading has judged are passed over.
pub fn judge(shell: &mut Shell, tree: &Tree, text: &str, skip_windows: bool) -> Judged {
    Walker { shell, text, skip_windows, nesting: 0 }.statement(tree.root_node(), Input::None).map(drop)
}

struct Walker<'a> {
    shell: &'a mut Shell,
    text: &'a str,
    skip_windows: bool,
    nesting: u32,
}

fn piped(call: &Call) -> Result<Input, Risk> {
    call.piped().ok_or_else(|| Risk { kind: Kind::Unparsable, reason: "its pipeline is too long to judge".into() })
}

fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).collect()
}

fn fields<'t>(node: Node<'t>, name: &str) -> Vec<Node<'t>> {
    node.children_by_field_name(name, &mut node.walk()).collect()
}

impl Walker<'_> {
    fn source(&self, node: Node) -> &str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    /// Judges a statement, and returns the call whose output it ends with.
    fn statement(&mut self, node: Node, input: Input) -> Result<Call, Risk> {
        self.redirected(node, input, &[])
    }

    fn redirected(&mut self, node: Node, input: Input, redirects: &[Node]) -> Result<Call, Risk> {
        self.shell.step()?;
        self.nesting += 1;
        if self.nesting > MAX_NESTING {
            risk(Kind::Unparsable, "it is nested too deeply to judge")?;
        }
        let mut last = Call::default();
        match node.kind() {
            "command" => last = self.command(node, input, redirects)?,
            "redirected_statement" => {
                let redirects = [&fields(node, "redirect")[..], redirects].concat();
                let strings = children(node).into_iter().filter(|child| child.kind() == "herestring_redirect");
                let redirects: Vec<Node> = redirects.into_iter().chain(strings).collect();
                last = match node.child_by_field_name("body") {
                    Some(body) => self.redirected(body, input, &redirects)?,
                    None => self.command(node, input, &redirects)?,
                };
            }
            "pipeline" | "list" => {
                // The grammar hangs a trailing redirection on the whole chain, though it belongs to the last command.
                let (parts, mut input) = (children(node), input);
                for (index, part) in parts.iter().enumerate() {
                    let redirects = if index + 1 == parts.len() { redirects } else { &[] };
                    last = self.redirected(*part, std::mem::take(&mut input), redirects)?;
                    if node.kind() == "pipeline" {
                        input = piped(&last)?;
                    }
                }
            }
            _ => {
                last = self.compound(node, input)?;
                self.command_parts(&mut Call::default(), redirects)?;
            }
        }
        self.nesting -= 1;
        Ok(last)
    }

    fn compound(&mut self, node: Node, input: Input) -> Result<Call, Risk> {
        let mut last = Call::default();
        match node.kind() {
            "variable_assignment" => {
                let value = node.child_by_field_name("value").map(|value| self.word(value)).transpose()?;
                if let Some(name) = node.child_by_field_name("name") {
                    self.shell.variables.insert(self.source(name).to_owned(), value.unwrap_or_default());
                }
            }
            "for_statement" => {
                let name =
                    node.child_by_field_name("variable").map(|name| self.source(name).to_owned()).unwrap_or_default();
                let mut values = Vec::new();
                for value in fields(node, "value") {
                    values.extend(self.words(value)?);
                }
                for value in if values.is_empty() { vec![Word::unknown()] } else { values } {
                    self.shell.variables.insert(name.clone(), value);
                    fields(node, "body")
                        .into_iter()
                        .try_for_each(|body| self.statement(body, Input::None).map(drop))?;
                }
            }
            kind => {
                let cwd = self.shell.cwd.clone();
                for child in children(node) {
                    last = self.statement(child, input.clone())?;
                }
                if matches!(kind, "subshell" | "command_substitution" | "process_substitution") {
                    self.shell.cwd = cwd;
                }
            }
        }
        Ok(last)
    }

    fn command(&mut self, node: Node, input: Input, redirects: &[Node]) -> Result<Call, Risk> {
        let mut call = Call { words: Vec::new(), input };
        let own = if node.kind() == "command" { children(node) } else { Vec::new() };
        let (outputs, continued) = self.command_parts(&mut call, &[&own[..], redirects].concat())?;
        if !(self.skip_windows && windows::is_windows_call(&call)) {
            self.shell.call(&call)?;
        }
        let tee = call.args().iter().filter(|_| call.program() == "tee").cloned();
        for file in outputs.into_iter().chain(tee) {
            let text = self.shell.output(&call).unwrap_or_default();
            let written = self.shell.written.entry(file.text.trim_start_matches("./").to_owned()).or_default();
            *written = ues_core::text::clip(&format!("{written}{text}\n"), super::MAX_COMMAND_BYTES + 8);
        }
        for rest in continued {
            self.statement(rest, piped(&call)?)?;
        }
        Ok(call)
    }

    /// Fills in a call. Returns the files that it writes, and the commands that follow a here-document's marker.
    fn command_parts<'t>(&mut self, call: &mut Call, parts: &[Node<'t>]) -> Result<(Vec<Word>, Vec<Node<'t>>), Risk> {
        let (mut outputs, mut continued) = (Vec::new(), Vec::new());
        let mut pending: Vec<Node> = parts.iter().rev().copied().collect();
        while let Some(part) = pending.pop() {
            match part.kind() {
                "variable_assignment" => {
                    fields(part, "value").into_iter().try_for_each(|value| self.word(value).map(drop))?;
                }
                "file_redirect" => {
                    let operator = self.source(part).trim_start_matches(|c: char| c.is_ascii_digit()).to_owned();
                    for (index, target) in fields(part, "destination").into_iter().enumerate() {
                        let word = self.word(target)?;
                        match index {
                            0 if operator.starts_with('<') => call.input = Input::File(word),
                            0 => outputs.push(word),
                            _ => call.words.push(word),
                        }
                    }
                }
                "herestring_redirect" => {
                    for value in children(part) {
                        call.input = Input::Text(self.word(value)?.text);
                    }
                }
                "heredoc_redirect" => pending.extend(children(part).into_iter().rev()),
                "heredoc_body" => {
                    children(part).into_iter().try_for_each(|inner| self.statement(inner, Input::None).map(drop))?;
                    call.input = Input::Text(self.source(part).to_owned());
                }
                "heredoc_start" | "heredoc_end" | "comment" => {}
                "pipeline" | "list" | "command" | "redirected_statement" | "subshell" => continued.push(part),
                _ => call.words.extend(self.words(part)?),
            }
        }
        Ok((outputs, continued))
    }

    /// The words that an argument becomes, after splitting and brace expansion.
    fn words(&mut self, node: Node) -> Result<Vec<Word>, Risk> {
        let node = if node.kind() == "command_name" { node.named_child(0).unwrap_or(node) } else { node };
        let word = self.word(node)?;
        if matches!(node.kind(), "simple_expansion" | "expansion" | "command_substitution") {
            return Ok(word.text.split_whitespace().map(Word::new).collect());
        }
        let braces = word.text.split_once('{').and_then(|(before, rest)| Some((before, rest.split_once('}')?)));
        Ok(match braces {
            Some((before, (list, after))) if list.contains(',') && !self.source(node).contains(['"', '\'']) => {
                list.split(',').map(|item| Word::new(format!("{before}{item}{after}"))).collect()
            }
            _ => vec![word],
        })
    }

    fn word(&mut self, node: Node) -> Result<Word, Risk> {
        let source = self.source(node).to_owned();
        let text = match node.kind() {
            "raw_string" => source.trim_matches('\'').to_owned(),
            "ansi_c_string" if source.contains("\\x") || source.contains("\\1") => Word::UNKNOWN.into(),
            "ansi_c_string" => source.trim_start_matches('$').trim_matches('\'').replace("\\n", "\n"),
            "string" | "concatenation" => {
                let quoted = usize::from(node.kind() == "string");
                let (mut text, mut next) = (String::new(), node.start_byte() + quoted);
                for part in children(node) {
                    text.push_str(self.text.get(next..part.start_byte()).unwrap_or_default());
                    // The grammar counts the blanks before an expansion as part of it.
                    text.extend(
                        self.source(part).chars().take_while(|c| part.kind() != "string_content" && c.is_whitespace()),
                    );
                    text.push_str(&self.word(part)?.text);
                    next = part.end_byte();
                }
                text + self.text.get(next..node.end_byte().saturating_sub(quoted)).unwrap_or_default()
            }
            "string_content" => unescape(&source, |c| matches!(c, '"' | '\\' | '$' | '`')),
            "word" | "number" => unescape(&source, |_| true),
            "simple_expansion" | "expansion" => {
                self.compound(node, Input::None)?;
                self.variable(source.trim().trim_start_matches('$').trim_matches(['{', '}']))
            }
            "command_substitution" | "process_substitution" => {
                let call = self.statement(node, Input::None)?;
                let is_simple = node.kind() == "command_substitution" && node.named_child_count() == 1;
                match call.program().as_str() {
                    _ if !is_simple => Word::UNKNOWN.into(),
                    "mktemp" => Word::SCRATCH.into(),
                    "pwd" => self.variable("PWD"),
                    "which" | "command" => call.words.last().map(|word| word.text.clone()).unwrap_or_default(),
                    _ => self.shell.output(&call).map_or(Word::UNKNOWN.into(), |text| text.trim_end().to_owned()),
                }
            }
            _ => {
                self.statement(node, Input::None)?;
                Word::UNKNOWN.into()
            }
        };
        // Each doubling of a variable would otherwise double the work.
        Ok(if text.len() > super::MAX_COMMAND_BYTES { Word::unknown() } else { Word::new(text) })
    }

    fn variable(&self, name: &str) -> String {
        let (name, default) = name.split_once(":-").map_or((name, None), |(name, default)| (name, Some(default)));
        match (self.shell.variables.get(name), name, &self.shell.cwd) {
            (Some(value), ..) => value.text.clone(),
            (_, "PWD", Some(cwd)) => cwd.to_string_lossy().into_owned(),
            (_, "TMPDIR", _) if self.shell.caller == Caller::Child => Word::SCRATCH.into(),
            // By convention these name a compiler or an interpreter.
            (_, "PYTHON" | "CC" | "CXX" | "CARGO" | "MAKE" | "NODE" | "SHELL", _) => {
                default.unwrap_or(name).replace("SHELL", "sh")
            }
            _ => Word::UNKNOWN.into(),
        }
    }
}

fn unescape(text: &str, escapable: impl Fn(char) -> bool) -> String {
    let (mut plain, mut chars) = (String::new(), text.chars().peekable());
    while let Some(c) = chars.next() {
        match chars.next_if(|next| c == '\\' && (*next == '\n' || escapable(*next))) {
            Some('\n') => {}
            Some(escaped) => plain.push(escaped),
            None => plain.push(c),
        }
    }
    plain
}
