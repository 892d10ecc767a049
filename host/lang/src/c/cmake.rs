//! CMake, CTest and GoogleTest.

use ues_core::{RepoPath, Status, TestId};

use crate::runners::{Format, Place, Report, Set, Tool, files_in};
use crate::stack::Toolchain;
use crate::{CheckKind, Habitat, Language, Project};

const BUILD_FOLDERS: [&str; 5] = ["build", "_build", "out/build", "cmake-build-debug", "cmake-build-release"];

pub(crate) const TOOLCHAIN: Toolchain = Toolchain {
    habitat: Habitat {
        variables: "CC CXX CPP FC AR AS LD NM RANLIB STRIP CFLAGS CXXFLAGS CPPFLAGS FFLAGS LDFLAGS LIBS CPATH C_INCLUDE_PATH \
            CPLUS_INCLUDE_PATH LIBRARY_PATH MAKEFLAGS CMAKE_* PKG_CONFIG* ACLOCAL_PATH CCACHE_* VCPKG_* CONAN_HOME LLVM_* \
            LIBCLANG_PATH OPENSSL_* ASAN_OPTIONS UBSAN_OPTIONS OMP_* CUDA_* SDKROOT DEVELOPER_DIR MACOSX_DEPLOYMENT_TARGET",
        packages: "~/.conan2/p $XDG_CACHE_HOME/vcpkg $XDG_CACHE_HOME/bazel $XDG_CACHE_HOME/bazelisk",
        builds: "$XDG_CACHE_HOME/ccache ~/.ccache $CCACHE_DIR",
        ..Habitat::NONE
    },
    manifests: &["CMakeLists.txt"],
    builds_as_test,
    checks: |project, package, neighbours| {
        let mut lists = project.tree.files().filter(|file| file.name() == "CMakeLists.txt" && file.is_in(&package.dir));
        let tests =
            |text: String| ["enable_testing", "include(ctest"].iter().any(|sign| text.to_lowercase().contains(sign));
        if neighbours.is_nested || !lists.any(|file| project.text(file).is_some_and(tests)) {
            return Vec::new();
        }
        let is_configured =
            |folder: &&str| package.dir.join(folder).join("CMakeCache.txt").under(project.files.root()).exists();
        let (configure, folder) =
            BUILD_FOLDERS.into_iter().find(is_configured).map_or(("cmake -S . -B build && ", "build"), |it| ("", it));
        let line = format!("{configure}cmake --build {folder} && ctest --test-dir {folder} --output-on-failure");
        vec![package.check(CheckKind::Test, &line)]
    },
    tools: &[Tool {
        calls: &["ctest"],
        runs: |language| matches!(language, Language::C | Language::Cpp),
        variables: |place| {
            let reports = format!("xml:{}/", place.reports.join("gtest").display());
            vec![Set::To("CTEST_OUTPUT_ON_FAILURE", "1".into()), Set::To("GTEST_OUTPUT", reports.into())]
        },
        stops: &["gtest_fail_fast"],
        reports: (Format::Junit, |_, place| files_in(&place.reports.join("gtest"), "xml", 0)),
        read,
        ..Tool::PLAIN
    }],
    test_settings: |name, text| {
        let is_about_tests = |command: &&str| command.to_lowercase().contains("test") || command.contains("NDEBUG");
        (name == "CMakeLists.txt").then(|| text.split_inclusive(")\n").map(str::trim).filter(is_about_tests).collect())
    },
    ..Toolchain::PLAIN
};

fn builds_as_test(project: &Project, path: &RepoPath) -> bool {
    // A test's program may be compiled together with the code that it tests.
    path.stem().to_lowercase().contains("test")
        && path.parent().and_above().any(|dir| {
            let lists = project.text(&dir.join("CMakeLists.txt"));
            lists.zip(path.below(&dir)).is_some_and(|(lists, source)| is_only_in_tests(&lists, source))
        })
}

/// Whether `source` is in some target, and every such target is a program that CTest runs.
fn is_only_in_tests(lists: &str, source: &str) -> bool {
    let code = lists.lines().filter_map(|line| line.split('#').next()).collect::<Vec<_>>().join(" ");
    let calls: Vec<(String, Vec<&str>)> = code
        .split(')')
        .filter_map(|call| call.split_once('('))
        .map(|(name, rest)| {
            (name.trim().to_lowercase(), rest.split_whitespace().map(|it| it.trim_matches('"')).collect())
        })
        .collect();
    let is_run = |target: &str| {
        let is_it = |word: &&str| *word == target || *word == format!("$<TARGET_FILE:{target}>");
        calls.iter().any(|(name, words)| (name == "add_test" || name.ends_with("_tests")) && words.iter().any(is_it))
    };
    let is_source = |word: &&str| *word == source || word.ends_with(&format!("}}/{source}"));
    let mut targets = calls
        .iter()
        .filter(|(name, words)| {
            matches!(name.as_str(), "add_executable" | "add_library") && words.iter().any(is_source)
        })
        .filter_map(|(_, words)| words.first())
        .peekable();
    targets.peek().is_some() && targets.all(|target| is_run(target))
}

/// Of `2/3 Test #2: cart ....***Failed  0.01 sec`: how many tests there are, and this one's name and outcome.
fn ctest_line(line: &str) -> Option<(usize, &str, &str)> {
    let (count, rest) = line.trim_start().split_once(" Test ")?;
    let (name, outcome) = rest.split_once(": ")?.1.split_once(" .")?;
    Some((count.split_once('/')?.1.trim().parse().ok()?, name, outcome.trim_start_matches(['.', ' ', '*'])))
}

fn read(output: &str, place: &Place) -> Option<Report> {
    let of_gtest = place.reported();
    let lines: Vec<&str> = output.lines().collect();
    let sections: Vec<_> = lines
        .chunk_by(|_, next| ctest_line(next).is_none())
        .filter_map(|it| Some((ctest_line(it[0])?, &it[1..])))
        .collect();
    let Some(((total, ..), _)) = sections.first() else { return of_gtest };
    let mut report = of_gtest.unwrap_or_else(Report::finished);
    report.complete &= sections.len() >= *total;
    let inner: Vec<String> = report.results.cases().map(|case| case.id.name.clone()).collect();
    for ((_, name, outcome), rest) in sections {
        let printed =
            rest.iter().take_while(|line| !line.trim_start().starts_with("Start ") && !line.contains("% tests passed"));
        let printed = printed.copied().collect::<Vec<_>>().join("\n");
        let status = match () {
            () if outcome.starts_with("Passed") => Status::Passed,
            () if outcome.starts_with("Skipped") || outcome.contains("Disabled") => Status::Skipped,
            () => Status::Failed,
        };
        // A program that GoogleTest has reported on to its end is no test of its own, and has not failed as one.
        let is_explained = !inner.is_empty() && printed.contains("[  FAILED  ]") && printed.contains(" ran. (");
        if !inner.iter().any(|it| it == name) {
            let status = if is_explained { Status::Passed } else { status };
            report.add(
                TestId { file: None, name: name.into() },
                status,
                &format!("{}\n{printed}", outcome.split("  ").next().unwrap_or_default()),
            );
        }
    }
    Some(report)
}

#[cfg(test)]
mod tests {
    use super::is_only_in_tests;
    use crate::runners::outcomes;

    #[test]
    fn a_source_is_a_test_if_only_programs_that_ctest_runs_are_made_of_it() {
        let lists = "add_library(core latest.c)\nADD_EXECUTABLE (unit \"${SRC}/xmltest.c\" latest.c) # add_test(a demo)\n\
                     add_test(\n  NAME all\n  COMMAND $<TARGET_FILE:unit>\n)\nadd_executable(demo contest.c)\n";
        let found = ["xmltest.c", "latest.c", "contest.c", "test.c"].map(|it| is_only_in_tests(lists, it));
        assert_eq!(found, [true, false, false, false]);
    }

    #[test]
    fn ctest_says_of_each_test_how_it_went_and_how_many_it_has_left_out() {
        let output = "1/4 Test #1: a ....   Passed    0.00 sec\n2/4 Test #2: b ...***Exception: SegFault  0.1 sec\n\
                      3/4 Test #3: c ...***Not Run (Disabled)   0.00 sec\n";
        assert_eq!(outcomes("ctest", output, &[]), "a Passed, b Failed, c Skipped, incomplete");
    }
}
