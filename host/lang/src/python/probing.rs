//! Probes for Python.

use std::path::Path;

use serde_json::json;
use tree_sitter::Node;
use ues_core::RepoPath;

use super::Python;
use crate::probes::{CheapEdit, Function, Outcome, Probing, Spelling, Statement};
use crate::source::{lines, named_children};
use crate::{Project, Source};

const SPELLING: Spelling = Spelling { null: "None", truths: ["False", "True"], raises: "raises", has_floats: true };

/// Python makes no step for these.
const DECLARATIONS: [&str; 4] = ["comment", "global_statement", "nonlocal_statement", "pass_statement"];

fn function(source: &Source, node: Node, ancestors: &[Node]) -> Option<Function> {
    let around: Vec<&Node> = ancestors.iter().filter(|it| matches!(it.kind(), "class_definition")).collect();
    let (body, mut statements, mut pauses) = (node.child_by_field_name("body")?, Vec::new(), false);
    let mut pending = vec![body];
    while let Some(inner) = pending.pop() {
        pauses |= matches!(inner.kind(), "yield" | "await");
        let children = named_children(inner);
        let steps = children.iter().filter(|it| !DECLARATIONS.contains(&it.kind()) && !source.is_docstring(**it));
        for step in steps.filter(|_| inner.kind() == "block") {
            let first_inner = named_children(*step).into_iter().find(|it| it.kind() == "block");
            let (start, end) = (lines(*step).start, first_inner.map_or(lines(*step).end, |it| lines(it).start));
            statements.push(Statement { lines: start..end.max(start + 1), start: step.start_byte() });
        }
        pending.extend(children);
    }
    let obstacle = match () {
        () if pauses || source.of(node).starts_with("async") => Some("it is a generator or a coroutine"),
        () => (around.len() > 1).then_some("its class is inside another"),
    };
    Some(Function {
        name: source.field(node, "name")?.into(),
        owner: around.last().and_then(|class| source.field(**class, "name")).map(String::from),
        lines: lines(node),
        bytes: node.byte_range(),
        body: body.byte_range(),
        statements,
        obstacle,
        parameters: Vec::new(),
    })
}

impl Probing for Python {
    fn spelling(&self) -> &'static Spelling {
        &SPELLING
    }

    fn shim(&self) -> (&'static str, &'static str) {
        ("ues_probe.py", include_str!("../../shims/ues_probe.py"))
    }

    fn interpreter(&self, project: &Project, dir: &RepoPath) -> String {
        super::checks::interpreter(project, dir)
    }

    fn functions(&self, source: &Source) -> Vec<Function> {
        let mut found = Vec::new();
        source.visit(|node, ancestors| {
            let is_function = node.kind() == "function_definition";
            found.extend(is_function.then(|| function(source, node, ancestors)).flatten());
            !is_function && source.can_hold_statements(node)
        });
        found
    }

    /// One more line at the end starts a tracer, so that every other line keeps its number and its meaning.
    fn recording(&self, source: &Source, functions: &[&Function], shim: &Path, log: &Path) -> String {
        let watched = |it: &&Function| {
            json!([it.name, it.lines.end, if it.obstacle.is_none() { it.qualified_name() } else { String::new() }])
        };
        let (watched, [shim, log]) =
            (Vec::from_iter(functions.iter().map(watched)), [shim, log].map(|it| json!(it.to_string_lossy())));
        format!("{}\n__import__('runpy').run_path({shim})['record']({log}, {})\n", source.text, json!(watched))
    }

    fn definition(&self, function: &Function, source: &Source, text: &str) -> String {
        let indent = source.text[..function.bytes.start].rsplit('\n').next().unwrap_or_default();
        match &function.owner {
            // Private names are spelled by the class that they are used in.
            Some(owner) => format!("class {owner}:\n{indent}{text}\n"),
            None if indent.is_empty() => format!("{text}\n"),
            None => format!("if True:\n{indent}{text}\n"),
        }
    }

    fn worker(&self) -> (&'static str, &'static str) {
        ("ues_screen.py", include_str!("../../shims/ues_screen.py"))
    }

    fn variant(&self, function: &Function, source: &Source, edit: &CheapEdit) -> String {
        self.definition(function, source, &edit.within(&source.text, function.bytes.clone()))
    }

    fn assertion(&self, call: &str, outcome: &Outcome) -> Option<String> {
        match outcome {
            Outcome::Returns(value, _) if value.is_plain() => {
                Some(format!("        self.assertEqual({call}, {})\n", value.written(&SPELLING)))
            }
            Outcome::Raises(error) | Outcome::Crashes(error) => Some(format!(
                "        with self.assertRaises(Exception) as raised:\n            {call}\n        \
                 self.assertEqual(type(raised.exception).__name__, {})\n",
                json!(error)
            )),
            _ => None,
        }
    }
}
