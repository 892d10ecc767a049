//! Java's build tools. `namespaces` reads its code.

use crate::language::Dialect;
use crate::runners::{Format, Place, Report, Set, Tool};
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
        reports: (Format::Junit, |output, place| match is_maven(output, place) {
            true => place.written("**/{surefire,failsafe}-reports/TEST-*.xml"),
            false => Vec::new(),
        }),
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
        reports: (Format::Junit, |output, place| match is_gradle(output, place) {
            true => place.written("**/test-results/**/*.xml"),
            false => Vec::new(),
        }),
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

fn is_maven(output: &str, place: &Place) -> bool {
    calls(place, "mvn") || output.contains("[INFO] BUILD ")
}

fn is_gradle(output: &str, place: &Place) -> bool {
    calls(place, "gradle") || output.contains(" actionable task")
}

/// What has stopped the build counts even where no test has run.
fn unless_stopped(report: Option<Report>, is_broken: bool, is_stopped: bool) -> Option<Report> {
    let mut report = report.or_else(|| is_broken.then(Report::default))?;
    (report.complete, report.broken) = (report.complete && !is_broken && !is_stopped, is_broken);
    Some(report)
}

fn read_maven(output: &str, place: &Place) -> Option<Report> {
    is_maven(output, place).then_some(())?;
    let is_stopped =
        output.lines().any(|line| line.ends_with(". SKIPPED")) || output.contains("The forked VM terminated");
    let report = place.reported();
    unless_stopped(report, output.contains("COMPILATION ERROR"), is_stopped)
}

fn read_gradle(output: &str, place: &Place) -> Option<Report> {
    is_gradle(output, place).then_some(())?;
    let is_stopped = output.contains("finished with non-zero exit value");
    unless_stopped(place.reported(), output.contains("Compilation failed"), is_stopped)
}

#[cfg(test)]
mod tests {
    use crate::runners::outcomes;

    #[test]
    fn gradles_reports_are_found_and_a_module_that_did_not_run_leaves_mavens_incomplete() {
        assert_eq!(outcomes("./gradlew test", "", &[("app/build/test-results/test/TEST-A.xml", "")]), "complete");
        let skipped = outcomes("mvn test", "[INFO] b ....... SKIPPED", &[("a/target/surefire-reports/TEST-A.xml", "")]);
        assert_eq!(skipped, "incomplete");
    }
}
