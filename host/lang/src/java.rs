//! Java's build tools. `namespaces` reads its code.

use crate::language::Dialect;
use crate::runners::{Place, Report, Set, Tool, junit};
use crate::stack::{Toolchain, blocks};
use crate::{Check, CheckKind, Habitat, Package, Project};

pub(crate) const DIALECT: Dialect =
    Dialect { extensions: &["java"], tag: "java", grammar: || tree_sitter_java::LANGUAGE.into() };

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
        Vec::from_iter((!neighbours.is_nested).then(|| check(project, package, "mvn", "-B test")))
    },
    tools: &[Tool {
        calls: &["mvn", "mvnw"],
        // A module's failed test would otherwise keep the later modules from running.
        variables: |_| vec![Set::Adding("MAVEN_OPTS", "-Dmaven.test.failure.ignore=true".into())],
        read: read_maven,
        ..Tool::PLAIN
    }],
    test_settings: |name, text| {
        let is_about_tests = |part: &&str| ["surefire", "failsafe"].iter().any(|sign| part.contains(sign));
        let plugins =
            text.split("<plugin>").skip(1).filter_map(|rest| rest.split("</plugin>").next()).filter(is_about_tests);
        let others = text.lines().filter(|line| {
            ["skipTests", "maven.test.", "<module>", "testSourceDirectory"].iter().any(|it| line.contains(it))
        });
        match name {
            "pom.xml" => Some(plugins.chain(others).collect()),
            _ => (name == "maven.config").then(|| text.into()),
        }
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
        Vec::from_iter(
            (!neighbours.is_nested).then(|| check(project, package, "gradle", "--no-daemon --continue cleanTest test")),
        )
    },
    tools: &[Tool {
        calls: &["gradle", "gradlew"],
        variables: |_| vec![Set::Adding("GRADLE_OPTS", "-Dorg.gradle.continue=true -Dorg.gradle.daemon=false".into())],
        stops: &["--fail-fast"],
        read: read_gradle,
        ..Tool::PLAIN
    }],
    test_settings: |name, text| {
        let opens = |line: &str| line.to_lowercase().contains("test") && line.contains('{');
        name.starts_with("build.gradle").then(|| blocks(text, opens, |line| line.starts_with([' ', '\t', '}'])))
    },
    ..MAVEN
};

/// With the project's own wrapper, if it has one.
fn check(project: &Project, package: &Package, program: &str, arguments: &str) -> Check {
    let program =
        if project.has(&package.dir, &format!("{program}w")) { format!("./{program}w") } else { program.into() };
    package.check(CheckKind::Test, &format!("{program} {arguments}"))
}

fn calls(place: &Place, program: &str) -> bool {
    place.check.runner.steps.iter().any(|step| step.contains(program))
}

/// What has stopped the build counts even where no test has run.
fn unless_stopped(report: Option<Report>, is_broken: bool, is_stopped: bool) -> Option<Report> {
    let mut report = report.or_else(|| is_broken.then(Report::default))?;
    (report.complete, report.broken) = (report.complete && !is_broken && !is_stopped, is_broken);
    Some(report)
}

fn read_maven(output: &str, place: &Place) -> Option<Report> {
    (calls(place, "mvn") || output.contains("[INFO] BUILD ")).then_some(())?;
    let is_stopped =
        output.lines().any(|line| line.ends_with(". SKIPPED")) || output.contains("The forked VM terminated");
    let report = junit::in_project("**/{surefire,failsafe}-reports/TEST-*.xml", place);
    unless_stopped(report, output.contains("COMPILATION ERROR"), is_stopped)
}

fn read_gradle(output: &str, place: &Place) -> Option<Report> {
    (calls(place, "gradle") || output.contains(" actionable task")).then_some(())?;
    let is_stopped = output.contains("finished with non-zero exit value");
    unless_stopped(
        junit::in_project("**/test-results/**/*.xml", place),
        output.contains("Compilation failed"),
        is_stopped,
    )
}

#[cfg(test)]
mod tests {
    use crate::runners::outcomes;

    #[test]
    fn gradles_reports_are_read_and_a_module_that_did_not_run_leaves_them_incomplete() {
        let xml = r#"<testsuite><testcase classname="A" name="adds()"/><testcase classname="A" name="each(int)[1]"><failure/></testcase>
            <testcase classname="B" name="initializationError"><failure/></testcase></testsuite>"#;
        let read = outcomes("./gradlew test", "", &[("app/build/test-results/test/TEST-A.xml", xml)]);
        assert_eq!(read, "A.adds Passed, A.each[1] Failed, B (set-up) Failed, complete");
        let skipped =
            outcomes("mvn test", "[INFO] b ....... SKIPPED", &[("a/target/surefire-reports/TEST-A.xml", xml)]);
        assert!(skipped.ends_with("incomplete"));
    }
}
