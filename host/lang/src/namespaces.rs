//! Java and C#, in which a file sees whole namespaces, and their build tools.

use std::collections::BTreeSet;

use tree_sitter::Node;
use ues_core::RepoPath;

use crate::language::{Dialect, Support};
use crate::modules::declared;
use crate::outline::Role;
use crate::shell::quote;
use crate::stack::Toolchain;
use crate::{CheckKind, DefinitionKind, Habitat, Import, Language, Modules, Package, Project, Source, words};

pub(crate) const JAVA: Dialect =
    Dialect { extensions: &["java"], tag: "java", grammar: || tree_sitter_java::LANGUAGE.into() };
pub(crate) const C_SHARP: Dialect =
    Dialect { extensions: &["cs"], tag: "csharp", grammar: || tree_sitter_c_sharp::LANGUAGE.into() };

pub(crate) const MAVEN: Toolchain = Toolchain {
    habitat: Habitat {
        variables: "JAVA_* _JAVA_OPTIONS JDK_* JRE_HOME CLASSPATH MAVEN_* M2_HOME MVNW_* SDKMAN_* KOTLIN_HOME SBT_OPTS",
        programs: "~/.sdkman ~/.jenv ~/.jdks ~/Library/Java",
        packages: "~/.m2 ~/.ivy2 ~/.sbt ~/.konan $XDG_CACHE_HOME/coursier",
        essential: "~/.m2",
        settings: "~/.m2/settings.xml",
        credentials: "~/.m2/settings-security.xml ~/.ivy2/.credentials ~/.sbt/.credentials",
        ..Habitat::NONE
    },
    manifests: &["pom.xml"],
    frameworks: &[("", "java"), ("springframework", "spring")],
    checks: |project, package, neighbours| {
        let line = format!("{} -B test", wrapper(project, package, "mvnw", "mvn"));
        Vec::from_iter((!neighbours.is_nested).then(|| package.junit(&line, "**/surefire-reports/TEST-*.xml")))
    },
    ..Toolchain::PLAIN
};

pub(crate) const GRADLE: Toolchain = Toolchain {
    habitat: Habitat {
        variables: "GRADLE_* ANDROID_*",
        defaults: &[("GRADLE_USER_HOME", "~/.gradle")],
        programs: "~/Library/Android",
        packages: "$GRADLE_USER_HOME",
        essential: "$GRADLE_USER_HOME",
        settings: "$GRADLE_USER_HOME/gradle.properties",
        ..Habitat::NONE
    },
    manifests: &["settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts"],
    checks: |project, package, neighbours| {
        let line = format!("{} --no-daemon cleanTest test", wrapper(project, package, "gradlew", "gradle"));
        Vec::from_iter((!neighbours.is_nested).then(|| package.junit(&line, "**/test-results/**/*.xml")))
    },
    ..MAVEN
};

pub(crate) const DOTNET: Toolchain = Toolchain {
    habitat: Habitat {
        variables: "DOTNET_* MSBUILD* NUGET_PACKAGES ASPNETCORE_ENVIRONMENT",
        packages: "~/.dotnet ~/.nuget $NUGET_PACKAGES",
        settings: "~/.nuget/NuGet/NuGet.Config",
        credentials: "~/.dotnet/corefx/cryptography",
        ..Habitat::NONE
    },
    manifests: &[".sln", ".slnx", ".csproj", ".fsproj"],
    checks: |_, package, neighbours| {
        let check = |(kind, verb)| package.opaque(kind, &format!("dotnet {verb} {}", quote(package.manifest.name())));
        [(CheckKind::Build, "build"), (CheckKind::Test, "test")]
            .into_iter()
            .filter(|_| !neighbours.is_nested)
            .map(check)
            .collect()
    },
    ..Toolchain::PLAIN
};

fn wrapper(project: &Project, package: &Package, script: &str, tool: &str) -> String {
    if project.has(&package.dir, script) { format!("./{script}") } else { tool.to_owned() }
}

pub(crate) struct Namespaced;

impl Support for Namespaced {
    fn has_facts(&self) -> bool {
        false
    }

    fn is_test_file(&self, _: &str, stem: &str) -> bool {
        stem.ends_with("Test") || stem.ends_with("Tests")
    }

    fn role(&self, source: &Source, node: Node, _: &[Node]) -> Option<(String, Role)> {
        match node.kind() {
            "method_declaration" | "constructor_declaration" => {
                let head = &source.text[node.start_byte()..node.child_by_field_name("name")?.start_byte()];
                let is_test =
                    ["@Test", "@ParameterizedTest", "[Fact", "[Theory", "[Test"].iter().any(|mark| head.contains(mark));
                source.named(node, DefinitionKind::test_if(is_test))
            }
            "class_declaration"
            | "interface_declaration"
            | "enum_declaration"
            | "record_declaration"
            | "struct_declaration" => source.named(node, DefinitionKind::Class),
            "property_declaration" => source.named(node, DefinitionKind::Value),
            _ => None,
        }
    }

    /// Each import's members are the types that the file may take from it, and only one that is written as an import
    /// has a local. The first stands for the file's own namespace.
    fn imports(&self, source: &Source) -> Vec<Import> {
        let types: BTreeSet<&str> =
            words::identifiers(&source.text).filter(|word| word.starts_with(char::is_uppercase)).collect();
        let types: Vec<String> = types.into_iter().map(String::from).collect();
        let mut imports = vec![Import { module: String::new(), members: types.clone(), locals: Vec::new(), line: 0 }];
        source.visit(|node, ancestors| {
            let is_import = matches!(node.kind(), "import_declaration" | "using_directive");
            if !is_import
                && !matches!(
                    node.kind(),
                    "package_declaration" | "namespace_declaration" | "file_scoped_namespace_declaration"
                )
            {
                return ancestors.is_empty() || node.kind() == "declaration_list" && ancestors.len() < 3;
            }
            let written = source.field(node, "name").filter(|_| !is_import).unwrap_or(source.of(node));
            let name =
                written.trim_end_matches(';').split_whitespace().last().unwrap_or_default().trim_end_matches(".*");
            let class = name
                .match_indices('.')
                .find(|(at, _)| source.language == Language::Java && name[at + 1..].starts_with(char::is_uppercase));
            let (module, members) = match class {
                Some((at, _)) => (&name[..at], name[at + 1..].split('.').take(1).map(String::from).collect()),
                None => (name, types.clone()),
            };
            let import = Import {
                module: module.into(),
                members,
                locals: Vec::from_iter(is_import.then(|| name.into())),
                line: node.start_position().row,
            };
            if is_import {
                imports.push(import)
            } else {
                imports[0] = import
            }
            !is_import
        });
        imports
    }

    fn steers_imports(&self, path: &RepoPath) -> bool {
        matches!(path.extension(), "java" | "cs")
    }

    fn survey(&self, modules: &mut Modules, path: &RepoPath, text: &dyn Fn() -> String) {
        if self.steers_imports(path) {
            let text = text();
            let name = declared(&text, if path.extension() == "cs" { "namespace " } else { "package " });
            modules.namespaces.entry(name.unwrap_or_default().into()).or_default().push(path.clone());
        }
    }

    fn resolve(&self, modules: &Modules, _: &RepoPath, import: &Import) -> Vec<RepoPath> {
        let files = modules.namespaces.get(&import.module).into_iter().flatten();
        files.filter(|file| import.members.iter().any(|used| used == file.stem())).cloned().collect()
    }

    fn package_of(&self, modules: &Modules, import: &Import) -> Option<String> {
        Some(import.start(".", 2))
            .filter(|_| !import.locals.is_empty() && !modules.namespaces.contains_key(&import.module))
    }
}
