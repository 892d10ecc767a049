//! Perl, whose tests are programs that print TAP.

use tree_sitter::Node;
use ues_core::{RepoPath, Status, TestId};

use crate::language::{Dialect, Kinds, Support};
use crate::modules::folders_above;
use crate::outline::Role;
use crate::runners::{Format, Place, Report, Set, Tool, files_in};
use crate::source::{named_children, unquote};
use crate::stack::Toolchain;
use crate::{CheckKind, DefinitionKind, Habitat, Import, Language, Modules, Source};

const ASSERTIONS: &str =
    "ok is isnt like unlike is_deeply cmp_ok cmp_deeply isa_ok can_ok throws_ok dies_ok lives_ok fail";

pub(crate) const DIALECT: Dialect =
    Dialect { extensions: &["pl", "pm", "t"], tag: "perl", grammar: || ts_parser_perl::LANGUAGE.into() };

pub(crate) const TOOLCHAIN: Toolchain = Toolchain {
    habitat: Habitat { variables: "PERL*", programs: "~/.plenv ~/.perlbrew", ..Habitat::NONE },
    manifests: &["Makefile.PL", "Build.PL", "cpanfile", "dist.ini"],
    loose: &["t"],
    interpreters: &["perl"],
    modules: &["pm"],
    in_test_folder: |path| path.starts_with("t/"),
    checks: |project, package, _| {
        let has_tests = project.test_files(&package.dir.join("t")).next().is_some();
        Vec::from_iter(has_tests.then(|| package.check(CheckKind::Test, "prove -lr t")))
    },
    missing: &[("you may need to install the ", ' ')],
    tools: &[Tool {
        calls: &["prove"],
        runs: |language| language == Language::Perl,
        // The harness, under `prove` and `make test` alike, keeps each file's TAP there.
        variables: |place| vec![Set::To("PERL_TEST_HARNESS_DUMP_TAP", place.reports.join("tap").into())],
        reports: (Format::Tap, |_, place| files_in(&place.reports.join("tap"), "", 8)),
        read,
        ..Tool::PLAIN
    }],
    test_settings: |name, text| (name == ".proverc").then(|| text.into()),
    ..Toolchain::PLAIN
};

fn read(output: &str, place: &Place) -> Option<Report> {
    let (folder, mut report) = (place.reports.join("tap"), Report::finished());
    for (dump, told) in place.told {
        let name = dump.strip_prefix(&folder).ok()?.to_string_lossy();
        let file = place.file(&name);
        let own = Report::told([told], file.as_ref(), place);
        for case in own.results.cases() {
            // Why an assertion failed goes to the terminal, and not into the TAP.
            let heading = format!("Failed test '{}'", case.id.name);
            let why = output.lines().skip_while(|line| !case.status.is_red() || !line.contains(&heading));
            let why: Vec<&str> = why.take_while(|line| line.trim_start().starts_with('#')).take(30).collect();
            report.results.add(
                case.id.clone(),
                case.status,
                &if why.is_empty() { case.message.clone() } else { why.join("\n") },
            );
        }
        let exits_badly = output.lines().any(|line| {
            line.starts_with(&*name)
                && line.contains("(Wstat: ")
                && line.ends_with("Failed: 0)")
                && !line.contains("Wstat: 0 ")
        });
        if !own.complete || exits_badly {
            let said = output
                .lines()
                .filter(|line| line.contains(" line ") || line.contains(&*name))
                .take(30)
                .collect::<Vec<_>>();
            report.results.add(TestId { file, name: String::new() }, Status::Broken, &said.join("\n"));
        }
    }
    report.complete = !output.contains("Bailout called");
    (!place.told.is_empty()).then_some(report)
}

pub(crate) struct Perl;

impl Support for Perl {
    fn kinds(&self) -> &'static Kinds {
        &Kinds {
            names: &["function", "method", "bareword", "varname"],
            strings: &["interpolated_string_literal"],
            calls: &["function_call_expression", "ambiguous_function_call_expression", "method_call_expression"],
            functions: &["subroutine_declaration_statement", "anonymous_subroutine_expression"],
            branches: &["conditional_statement", "postfix_conditional_expression", "eval_expression"],
            containers: &["list_expression", "anonymous_array_expression"],
            comparisons: &["equality_expression"],
            ..Kinds::USUAL
        }
    }

    fn asserts(&self, callee: &str) -> bool {
        ASSERTIONS.split(' ').any(|name| name == callee)
    }

    fn has_script_tests(&self) -> bool {
        true
    }

    fn is_test_file(&self, path: &str, _: &str) -> bool {
        path.ends_with(".t")
    }

    fn role(&self, source: &Source, node: Node, _: &[Node]) -> Option<(String, Role)> {
        if node.kind() == "subroutine_declaration_statement" {
            return source.named(node, DefinitionKind::Function);
        }
        // A subtest has its name first, and an assertion has it last.
        let callee = source.field(node, "function").filter(|_| node.kind().ends_with("function_call_expression"))?;
        let arguments =
            named_children(node.child_by_field_name("arguments").filter(|it| it.kind() == "list_expression")?);
        let name = match callee {
            "subtest" => arguments.first()?,
            "ok" | "pass" => arguments.get(1)?,
            _ if self.asserts(callee) => arguments.get(2..)?.last()?,
            _ => return None,
        };
        let is_fixed = name.kind().ends_with("string_literal") && !source.of(*name).contains('$');
        is_fixed.then(|| (unquote(source.of(*name)).into(), Role::Defines(DefinitionKind::Test)))
    }

    fn imports(&self, source: &Source) -> Vec<Import> {
        let mut imports = Vec::new();
        source.visit(|node, _| {
            let module = source.field(node, "module").filter(|_| node.kind() == "use_statement");
            imports.extend(module.map(|module| Import::at(node, module, Vec::new(), Vec::new())));
            true
        });
        imports
    }

    fn resolve(&self, modules: &Modules, from: &RepoPath, import: &Import) -> Vec<RepoPath> {
        let file = format!("lib/{}.pm", import.module.replace("::", "/"));
        Vec::from_iter(folders_above(from).find_map(|folder| modules.existing(&folder.join(&file))))
    }

    fn package_of(&self, _: &Modules, import: &Import) -> Option<String> {
        Some(import.module.clone()).filter(|name| name.starts_with(char::is_uppercase))
    }
}
