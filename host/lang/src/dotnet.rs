//! .NET's build tool, and its TRX reports. `namespaces` reads C#.

use roxmltree::{Document, Node};
use ues_core::{Status, TestId};

use crate::language::Dialect;
use crate::runners::{Place, Report, Set, Tool, files_in, quote};
use crate::stack::Toolchain;
use crate::{CheckKind, Habitat, Language};

pub(crate) const DIALECT: Dialect =
    Dialect { extensions: &["cs"], tag: "csharp", grammar: || tree_sitter_c_sharp::LANGUAGE.into() };

const MANAGED: [&str; 3] = [".csproj", ".fsproj", ".vbproj"];

pub(crate) const TOOLCHAIN: Toolchain = Toolchain {
    habitat: Habitat {
        variables: "DOTNET_* MSBUILD* NUGET_PACKAGES ASPNETCORE_ENVIRONMENT",
        packages: "~/.dotnet ~/.nuget $NUGET_PACKAGES",
        settings: "~/.nuget/NuGet/NuGet.Config",
        credentials: "~/.dotnet/corefx/cryptography",
        // The user's build servers are out of reach.
        offline: &[("UseSharedCompilation", "false"), ("MSBUILDDISABLENODEREUSE", "1"), ("NuGetAudit", "false")],
        ..Habitat::NONE
    },
    manifests: &[".sln", ".slnx", ".csproj", ".fsproj"],
    in_test_folder: |path| path.contains(".Tests/"),
    checks: |project, package, neighbours| {
        // Visual Studio keeps C++ projects in solutions too.
        let is_managed = !package.manifest.extension().starts_with("sln")
            || project.text(&package.manifest).is_some_and(|text| MANAGED.iter().any(|it| text.contains(it)));
        let check = |(kind, verb)| package.check(kind, &format!("dotnet {verb} {}", quote(package.manifest.name())));
        [(CheckKind::Build, "build"), (CheckKind::Test, "test")]
            .into_iter()
            .filter(|_| is_managed && !neighbours.is_nested)
            .map(check)
            .collect()
    },
    tools: &[Tool {
        calls: &["dotnet test"],
        runs: |language| language == Language::CSharp,
        // MSBuild takes each variable for a property.
        variables: |place| {
            vec![Set::To("VSTestLogger", "trx".into()), Set::To("VSTestResultsDirectory", place.reports.into())]
        },
        read,
        ..Tool::PLAIN
    }],
    test_settings: |name, text| {
        let is_about_tests = |line: &&str| {
            ["IsTestProject", "VSTest", "Compile Remove", "RunSettings"].iter().any(|it| line.contains(it))
        };
        match name.rsplit('.').next()? {
            "runsettings" => Some(text.into()),
            "csproj" | "props" => Some(text.lines().filter(is_about_tests).collect()),
            _ => None,
        }
    },
    ..Toolchain::PLAIN
};

fn below<'a, 'b>(node: Node<'a, 'b>, name: &'static str) -> impl Iterator<Item = Node<'a, 'b>> {
    node.descendants().filter(move |node| node.tag_name().name() == name)
}

fn read(output: &str, place: &Place) -> Option<Report> {
    let (files, mut report) = (files_in(place.reports, "trx", 0), Report::finished());
    for text in files.iter().map(|file| ues_core::text::decode(&std::fs::read(file).unwrap_or_default())) {
        let Ok(document) = Document::parse(&text) else { return Some(Report::default()) };
        let class_of = |id| {
            let test = below(document.root(), "UnitTest").find(|test| test.attribute("id") == id)?;
            below(test, "TestMethod").next()?.attribute("className")?.split(',').next()
        };
        for result in below(document.root(), "UnitTestResult") {
            let (class, title) = (
                class_of(result.attribute("testId")).unwrap_or_default(),
                result.attribute("testName").unwrap_or_default(),
            );
            let (test, arguments) =
                title.split_once('(').map_or((title, None), |(test, rest)| (test, rest.strip_suffix(')')));
            let arguments = arguments.map(|it| format!("[{it}]")).unwrap_or_default();
            let name = format!("{class}.{}{arguments}", test.trim().trim_start_matches(class).trim_start_matches('.'));
            let status = match result.attribute("outcome") {
                Some("Passed") => Status::Passed,
                Some("NotExecuted" | "Inconclusive") => Status::Skipped,
                _ => Status::Failed,
            };
            let message: Vec<&str> =
                below(result, "Message").chain(below(result, "StackTrace")).filter_map(|it| it.text()).collect();
            report.add(TestId { file: place.file_of_class(class), name }, status, &message.join("\n"));
        }
    }
    report.broken = place.check.command.contains("dotnet") && output.contains(": error CS");
    report.complete = !report.broken && !output.contains("Test Run Aborted");
    (!files.is_empty() || report.broken).then_some(report)
}

#[cfg(test)]
mod tests {
    use crate::runners::outcomes;

    #[test]
    fn each_result_of_a_trx_file_is_read_with_its_class() {
        let trx = r#"<TestRun xmlns="http://microsoft.com/schemas/VisualStudio/TeamTest/2010"><Results>
            <UnitTestResult testId="1" testName="Shop.CartTests.Adds(n: 2)" outcome="Failed"/>
            <UnitTestResult testId="1" testName="Counts" outcome="Passed"/>
            <UnitTestResult testId="1" testName="Later" outcome="NotExecuted"/></Results>
            <TestDefinitions><UnitTest id="1"><TestMethod className="Shop.CartTests"/></UnitTest></TestDefinitions></TestRun>"#;
        let read = |output| outcomes("dotnet test", output, &[("a.trx", trx)]);
        assert_eq!(
            read(""),
            "Shop.CartTests.Adds[n: 2] Failed, Shop.CartTests.Counts Passed, Shop.CartTests.Later Skipped, complete"
        );
        assert!(read("Test Run Aborted.").ends_with("incomplete"));
    }
}
